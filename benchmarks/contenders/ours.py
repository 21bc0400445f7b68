"""An agent with its role and a moving alias, on this library."""

from prompted_agent import KnowledgeBase, LambdaTools, Memory, PromptedAgent


def smallest(stack, id, prompts):
    PromptedAgent(stack, id, prompts=prompts, model="us.amazon.nova-pro-v1:0")


def harness(stack, id, prompts):
    from prompted_agent import PromptedHarness

    PromptedHarness(stack, id, prompts=prompts, model="us.amazon.nova-pro-v1:0")


def support(stack, id, prompts, function, order_status, help_pages, guardrail):
    PromptedAgent(
        stack,
        id,
        prompts=prompts,
        model="us.amazon.nova-pro-v1:0",
        tools=[LambdaTools(function, functions=[order_status])],
        knowledge_bases=[KnowledgeBase(help_pages, description="Rules on delivery and returns.")],
        guardrail=guardrail,
        memory=Memory(),
    )

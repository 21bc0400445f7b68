"""Deploys the example agents in prompts/.

`-c service=harness` puts them on AgentCore Harness, and `-c gate=true` has the keywords agent pass its cases.
"""

import sys

from aws_cdk import App, CfnOutput, RemovalPolicy, Stack
from examples import support_resources
from examples.support_tools.orders import order_status

import prompted_agent
from prompted_agent import Gate, LambdaTools, Memory


def examples_stack(app: App, service: str) -> Stack:
    stack = Stack(app, "PromptedAgentExamples")
    on_harness = service == "harness"
    Agent = prompted_agent.PromptedHarness if on_harness else prompted_agent.PromptedAgent

    gate = Gate() if app.node.try_get_context("gate") in (True, "true") else None
    keywords = Agent(stack, "Keywords", prompts="prompts/keywords", gate=gate)
    weather = Agent(stack, "Weather", prompts="prompts/weather")
    support = Agent(
        stack,
        "Support",
        prompts="prompts/support",
        tools=[LambdaTools(support_resources.orders_function(stack), functions=[order_status])],
        guardrail=support_resources.guardrail(stack),
        memory=Memory(),
        removal_policy=RemovalPolicy.DESTROY,  # an example's memory need not outlast its stack
        **({"skills": ["skills/returns"]} if on_harness else {}),
    )

    # The README's example has a whole template, which a harness does not take.
    desk = [] if on_harness else [prompted_agent.PromptedAgent(stack, "Desk", prompts="prompts/desk")]

    for agent in (keywords, weather, support, *desk):
        CfnOutput(
            stack, f"{agent.node.id}Arn", value=agent.invoke_arn, description="For `prompted-agent ask`"
        )
    return stack


if __name__ == "__main__":
    app = App()
    service = app.node.try_get_context("service") or "agent"
    if service not in ("agent", "harness"):
        sys.exit(f"The context value service is {service!r}. Give -c service=agent or -c service=harness.")
    examples_stack(app, service)
    app.synth()

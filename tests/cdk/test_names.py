"""A name that holds a token is judged by what is known of it."""

import pytest
from aws_cdk import Aws

from prompted_agent import PromptedAgent, PromptedHarness
from synthesis import Synthesized, errors_of, new_stack


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (PromptedHarness, f"{Aws.STACK_NAME}-x"),
        (PromptedHarness, f"1{Aws.REGION}"),
        (PromptedAgent, f"{Aws.REGION} x"),
    ],
    ids=range(3),
)
def test_the_text_around_a_token_in_a_name_is_judged(agent, stack, kind, name):
    agent(kind=kind, agent_name=name)
    assert errors_of(stack) == ["name-invalid"]


@pytest.mark.parametrize(("stack_name", "warnings"), [("my-shop", ["name-invalid"]), ("Shop", [])])
def test_the_stacks_name_inside_an_agents_name_is_judged(agent, stack_name, warnings):
    stack = new_stack(name=stack_name)
    agent(scope=stack, kind=PromptedHarness, agent_name=f"{Aws.STACK_NAME}_x")
    assert Synthesized(stack).warnings == warnings

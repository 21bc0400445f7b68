"""What an aspect does to a construct counts."""

import jsii
import pytest
from aws_cdk import App, Aspects, IAspect

from prompted_agent import LambdaTools, PromptedAgent, PromptedHarness
from synthesis import Synthesized, bundles_of, get_weather, new_function, new_stack

BOTH = pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
VARIANT = {"variants/role/staff.md": "Give 5% off."}


@BOTH
@pytest.mark.parametrize("stabilizes", [True, False])
@pytest.mark.parametrize("has_layer", [True, False])
def test_an_aspect_can_connect(agent, kind, stabilizes, has_layer):
    stack = new_stack(app=App(context={"@aws-cdk/core:aspectStabilization": stabilizes}))
    if has_layer:
        agent(
            id="First",
            scope=stack,
            tools=[LambdaTools(new_function(stack, "Tool"), functions=[get_weather])],
        )
    made = agent(VARIANT, scope=stack, kind=kind)
    function = new_function(stack, "Caller")

    @jsii.implements(IAspect)
    class Connect:
        def visit(self, node):
            if node is function:
                made.connect(node)

    Aspects.of(stack).add(Connect())
    result = Synthesized(stack)
    assert list(bundles_of(result)) == [
        result.all("Function")[-1]["Environment"]["Variables"]["PROMPTED_AGENT_BUNDLE"]
    ]

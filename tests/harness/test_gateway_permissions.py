"""A gateway's target is made only once the gateway may call it."""

import pytest

from prompted_agent import LambdaTools
from synthesis import ACCOUNT, FUNCTION_ARN, Synthesized, get_weather, lint, new_function, new_stack


@pytest.mark.parametrize(
    ("function", "is_permitted"),
    [
        (new_function, True),
        (lambda stack: new_function(stack).add_alias("live"), True),
        (lambda stack: new_function(new_stack("us-east-1", "Other", stack.node.root)), True),
        (lambda stack: FUNCTION_ARN, True),
        (lambda stack: FUNCTION_ARN.replace(ACCOUNT, "210987654321"), False),
    ],
)
def test_a_target_waits_for_a_permission_where_one_can_be_added(harness, function, is_permitted):
    stack = new_stack("us-east-1")
    harness(scope=stack, tools=[LambdaTools(function(stack), functions=[get_weather])])
    result = Synthesized(stack)
    waits_for = [result.resources[id] for id in result.resources[result.id_of("GatewayTarget")]["DependsOn"]]
    principals = [
        each["Properties"]["Principal"] for each in waits_for if each["Type"].endswith("Permission")
    ]
    assert principals == ([result.one("Gateway")["RoleArn"]] if is_permitted else [])
    assert [line for line in lint(result.template) if line.startswith("[E")] == []

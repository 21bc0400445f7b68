"""A gateway takes five operations on its targets at a time."""

from graphlib import TopologicalSorter

import pytest
from aws_cdk import aws_bedrockagentcore as agentcore

from prompted_agent import KnowledgeBase
from synthesis import Synthesized, new_function


def count_waves(result):
    """How many targets CloudFormation can start together, wave by wave."""
    targets = {id: each for id, each in result.resources.items() if each["Type"].endswith("::GatewayTarget")}
    order = TopologicalSorter(
        {id: targets.keys() & each.get("DependsOn", []) for id, each in targets.items()}
    )
    order.prepare()
    while wave := order.get_ready():
        yield len(wave)
        order.done(*wave)


@pytest.mark.parametrize(("ours", "theirs", "waves"), [(5, 0, [5]), (8, 0, [5, 3]), (4, 7, [5, 5, 1])])
def test_at_most_five_targets_are_created_at_once(harness, stack, ours, theirs, waves):
    made = harness(
        knowledge_bases=[KnowledgeBase(f"KB1234567{n}", "Rules.", managed=True) for n in range(ours)]
    )
    schema = agentcore.SchemaDefinition(type=agentcore.SchemaDefinitionType.OBJECT)
    tool = agentcore.ToolDefinition(name="renew", description="Renew.", input_schema=schema)
    for number in range(theirs):
        agentcore.GatewayTarget.for_lambda(
            stack,
            f"Own{number}",
            gateway=made.gateway,
            gateway_target_name=f"own{number}",
            lambda_function=new_function(stack, f"Fn{number}"),
            tool_schema=agentcore.ToolSchema.from_inline([tool]),
        )
    assert list(count_waves(Synthesized(stack))) == waves

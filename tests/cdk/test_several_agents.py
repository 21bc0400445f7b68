"""Each of a stack's agents has its own errors and its own digest."""

import re

import jsii
import pytest
from aws_cdk import Aspects, IAspect, NestedStack
from aws_cdk import aws_iam as iam
from aws_cdk.assertions import Template
from constructs import Node

from helpers import INSTRUCTION
from prompted_agent import PromptedAgent, PromptedHarness
from synthesis import Synthesized, new_stack


def digests(stack):
    aliases = Synthesized(stack).all("AgentAlias")
    assert all(re.fullmatch("prompted-agent [0-9a-f]{32}", alias["Description"]) for alias in aliases)
    return [alias["Description"] for alias in aliases]


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
def test_an_error_is_reported_once_under_its_agents_path(agent, stack, kind):
    agents = [
        agent(id=id, kind=kind, agent_name=name) for id, name in zip("ABC", ("a", "b b", "c c"), strict=True)
    ]
    assert [len(each.node.validate()) for each in agents[:2]] == [0, 1]
    for _ in range(2):
        with pytest.raises(RuntimeError) as failure:
            Synthesized(stack)
        assert re.findall(r"\[(Shop[/\w]*)\] ", str(failure.value)) == ["Shop/B", "Shop/C"]


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
def test_a_construct_gives_its_own_errors_without_its_stacks_validation(agent, stack, kind):
    [error] = Node.of(agent(kind=kind, agent_name="b b")).validate()
    assert "error[name-invalid]" in error
    assert Node.of(stack).validate() == []


def test_an_agent_that_was_removed_fails_nothing(agent, stack):
    agent(id="A")
    agent(id="B", agent_name="b b")
    stack.node.try_remove_child("B")
    assert len(digests(stack)) == 1


@pytest.mark.parametrize("edited", range(3))
def test_a_second_synthesis_moves_only_the_agent_that_was_edited(agent, stack, edited):
    agents = [agent(id=id) for id in "ABC"]
    stack.resolve(agents[1].alias.cfn_alias.description)  # before any synthesis
    agents[edited].cfn_agent.description = "First"
    before = digests(stack)
    agents[edited].cfn_agent.description = "Second"
    assert [old != new for old, new in zip(before, digests(stack), strict=True)] == [
        number == edited for number in range(3)
    ]


def test_neighbours_do_not_change_a_digest(agent, stack):
    alone = new_stack()
    agent(id="B", scope=alone)
    for id in "ABC":
        agent(id=id)
    assert digests(stack)[1:2] == digests(alone)


def test_an_aspect_that_replaces_the_role_moves_live(agent):
    @jsii.implements(IAspect)
    class Path:
        def visit(self, node):
            if isinstance(node, iam.CfnRole) and node.node.path.startswith("Shop/B"):
                node.path = "/agents/"

    plain, changed = new_stack(), new_stack()
    Aspects.of(changed).add(Path())
    for stack in (plain, changed):
        agent(id="A", scope=stack)
        agent(id="B", scope=stack)
    assert [old == new for old, new in zip(digests(plain), digests(changed), strict=True)] == [True, False]


def test_digests_need_no_validation_and_reach_nested_stacks(agent, stack):
    nested = NestedStack(stack, "Inner")
    for id, scope in (("A", nested), ("B", nested), ("C", stack), ("D", stack)):
        agent({"instruction.md": f"{INSTRUCTION} {id}"}, id=id, scope=scope)
    stack.node.root.synth(skip_validation=True)
    texts = re.findall(
        r"prompted-agent ([0-9a-f]{32})",
        str([Template.from_stack(each).to_json() for each in (nested, stack)]),
    )
    assert len(set(texts)) == 4


def test_one_agent_may_hold_anothers_digest(agent, stack):
    first, second = agent(id="A"), agent(id="B")
    first.cfn_agent.description = second.alias.cfn_alias.description
    assert Synthesized(stack).all("Agent")[0]["Description"] == digests(stack)[1]

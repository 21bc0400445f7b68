"""What holds users' words outlasts the stack. What gives access never does."""

import pytest
from aws_cdk import RemovalPolicies, RemovalPolicy
from aws_cdk import aws_bedrockagentcore as agentcore

from helpers import NOVA
from prompted_agent import Gate, KnowledgeBase, LambdaTools, Memory, PromptedAgent, PromptedHarness
from prompted_agent.cli import main
from synthesis import Synthesized, get_weather, new_function, new_stack

CASES = {"cases.yaml": "cases:\n  - {ask: Hi, contains: Hello}"}
KINDS = {PromptedAgent: ["Agent", "AgentAlias", "AgentAlias"], PromptedHarness: ["Harness"]}
BOTH = pytest.mark.parametrize("kind", KINDS)


def list_retained(stack):
    """The type of each resource that either policy keeps, with both policies."""
    return sorted(
        (each["Type"].rpartition("::")[2], each.get("DeletionPolicy"), each.get("UpdateReplacePolicy"))
        for each in Synthesized(stack).resources.values()
        if "Retain" in f"{each.get('DeletionPolicy')} {each.get('UpdateReplacePolicy')}"
    )


def add_another(made):
    return (made.add_alias if isinstance(made, PromptedAgent) else made.add_endpoint)("beta")


@BOTH
def test_memory_outlasts_a_replacement_and_the_stack_but_not_a_failed_creation(agent, stack, kind):
    add_another(agent(kind=kind, memory=Memory(), agent_name="desk"))
    assert list_retained(stack) == [(name, "RetainExceptOnCreate", "Retain") for name in KINDS[kind]]


@BOTH
@pytest.mark.parametrize("how", ["no memory", "keyword", "method", "stack"])
def test_nothing_is_retained_without_memory_or_where_its_owner_says_so(agent, stack, kind, how):
    options = {"removal_policy": RemovalPolicy.DESTROY} if how == "keyword" else {}
    made = agent(kind=kind, memory=None if how == "no memory" else Memory(), **options)
    if how == "method":
        made.apply_removal_policy(RemovalPolicy.DESTROY)
    elif how == "stack":
        RemovalPolicies.of(stack).destroy()
    add_another(made)
    assert list_retained(stack) == []


def test_a_harness_with_a_memory_of_your_own_is_not_retained(agent, stack):
    agent(kind=PromptedHarness, memory="arn:aws:bedrock-agentcore:us-east-1:123456789012:memory/a-abcde12345")
    assert list_retained(stack) == []


@pytest.mark.parametrize("for_the_stack", [False, True])
@pytest.mark.parametrize(
    ("kind", "kept"),
    [
        (PromptedAgent, ["Agent", "AgentAlias", "LogGroup", "Role"]),
        (
            PromptedHarness,
            ["Gateway", "Harness", "HarnessEndpoint", "LogGroup", "LogGroup", "Policy", "Role", "Role"],
        ),
    ],
)
def test_tools_the_gate_and_its_policy_go_whatever_is_retained(agent, kind, kept, for_the_stack):
    others = new_stack("us-east-1", "Others")
    stack, options = new_stack("us-east-1", app=others.node.root), {}
    if kind is PromptedHarness:  # whose one Policy that stays lets the gateway use the engine
        options["policy_engine"] = agentcore.PolicyEngine(others, "Engine", policy_engine_name="shop")
    made = agent(
        CASES,
        scope=stack,
        kind=kind,
        gate=Gate(),
        knowledge_bases=[KnowledgeBase("KB12345678", "Rules.", managed=False)],
        removal_policy=None if for_the_stack else RemovalPolicy.RETAIN,
        **options,
    )
    made.add_tools(LambdaTools(new_function(others), functions=[get_weather]))
    if for_the_stack:
        RemovalPolicies.of(stack).retain()
    assert list_retained(stack) == [(name, "Retain", "Retain") for name in kept]


@BOTH
def test_without_a_gate_a_retained_agent_keeps_the_right_to_its_model(agent, stack, kind):
    agent(kind=kind, model=NOVA, removal_policy=RemovalPolicy.RETAIN)
    assert ("Policy", "Retain", "Retain") in list_retained(stack)


@pytest.mark.parametrize("after", [{"id": "Other"}, {"agent_name": "other"}, None])
@pytest.mark.parametrize(
    ("policy", "said"), [(None, "is retained with its memory"), (RemovalPolicy.DESTROY, "is lost")]
)
def test_diff_says_what_becomes_of_the_memory(agent, capsys, after, policy, said):
    def synthesize(options):
        stack = new_stack()
        if options is not None:
            agent(scope=stack, kind=PromptedHarness, memory=Memory(), removal_policy=policy, **options)
        new_function(stack)
        return str(Synthesized(stack).directory)

    main(["diff", synthesize({}), synthesize(after)])
    assert said in capsys.readouterr().out


def test_diff_shows_that_memory_is_no_longer_protected(agent, capsys):
    stacks = {policy: new_stack() for policy in (None, RemovalPolicy.DESTROY)}
    for policy, stack in stacks.items():
        agent(scope=stack, memory=Memory(), removal_policy=policy)
    assert main(["diff", *(str(Synthesized(stack).directory) for stack in stacks.values())]) == 1
    assert "DeletionPolicy: " in capsys.readouterr().out

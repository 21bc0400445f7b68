"""The names by which a harness's model sees its tools and knowledge bases."""

import pytest
from aws_cdk import CfnParameter
from aws_cdk import aws_bedrock as bedrock
from constructs import Construct

from helpers import NOVA, SONNET
from prompted_agent import ClientTools, KnowledgeBase, LambdaTools, PromptedAgent, PromptedHarness, ToolSpec
from synthesis import ACCOUNT, FUNCTION_ARN, Synthesized, errors_of, get_weather, new_stack


def client_tool(name):
    return ClientTools(functions=[ToolSpec(name, "Does it.")])


@pytest.mark.parametrize("name", ["web_fetch", "write", "subagent"])
def test_no_tool_switches_a_built_in_on(harness, stack, name):
    harness(tools=[client_tool(name)])
    result = Synthesized(stack)
    assert result.one("Harness")["AllowedTools"] == ["@builtin/retrieve_context", f"@{name}"]
    assert result.warnings == ["harness-unsupported"]


def test_a_tool_named_builtin_is_refused(harness, stack):
    harness(tools=[client_tool("builtin")])
    assert errors_of(stack) == ["harness-unsupported"]


def managed_base(scope):
    options = {
        "role_arn": f"arn:aws:iam::{ACCOUNT}:role/kb",
        "knowledge_base_configuration": {"type": "MANAGED"},
    }
    return bedrock.CfnKnowledgeBase(scope, "Kb", name="kb", **options)


def targets_of(stack):
    resources = Synthesized(stack).resources.items()
    return {
        id: each["Properties"]["Name"] for id, each in resources if each["Type"].endswith("GatewayTarget")
    }


def test_no_hyphen_of_ours_reaches_nova_and_logical_ids_stay(harness):
    targets = {}
    for model in (SONNET, NOVA):
        stack = new_stack()
        bases = [KnowledgeBase(managed_base(stack), "Rules.")]
        harness(
            scope=stack,
            model=model,
            tools=[LambdaTools(FUNCTION_ARN, functions=[get_weather])],
            knowledge_bases=bases,
        )
        targets[model] = targets_of(stack)
    assert targets[SONNET].keys() == targets[NOVA].keys()
    assert [sorted(each.values()) for each in targets.values()] == [
        ["get-weather", "kb-Kb"],
        ["getWeather", "kbKb"],
    ]


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
def test_a_hyphen_in_the_authors_tool_name_is_warned_of_on_nova(agent, stack, kind):
    agent(kind=kind, model=NOVA, tools=[client_tool("get-weather")])
    assert Synthesized(stack).warnings == ["tool-name"]


def test_knowledge_bases_with_one_id_need_names(harness):
    def synthesize(name):
        stack = new_stack()
        one, two = (managed_base(Construct(stack, id)) for id in "XY")
        harness(
            scope=stack, knowledge_bases=[KnowledgeBase(one, "One."), KnowledgeBase(two, "Two.", name=name)]
        )
        return stack

    with pytest.raises(RuntimeError, match=r"tool-duplicate.*name="):
        Synthesized(synthesize(None))
    assert sorted(targets_of(synthesize("recipes")).values()) == ["kb-Kb", "recipes"]


@pytest.mark.parametrize(("names", "count"), [((None, None), 2), (("one", "two"), 0), ((None,), 0)])
def test_knowledge_bases_that_only_their_place_tells_apart_need_names(harness, stack, names, count):
    ids = [CfnParameter(stack, f"Base{n}").value_as_string for n in range(len(names))]
    harness(
        knowledge_bases=[KnowledgeBase(id, "Rules.", name=name) for id, name in zip(ids, names, strict=True)]
    )
    assert ("knowledge-base-unnamed" in Synthesized(stack).warnings) == bool(count)

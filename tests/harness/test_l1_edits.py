"""What is set through `cfn_harness` works beside what the construct sets."""

import json
from itertools import product
from random import Random

import botocore
import botocore.session
import jsii
import pytest
from aws_cdk import (
    App,
    AspectPriority,
    Aspects,
    CfnCondition,
    Duration,
    Fn,
    IAnyProducer,
    IAspect,
    Lazy,
    Tags,
)
from aws_cdk.aws_bedrockagentcore import CfnHarness

from helpers import INSTRUCTION
from prompted_agent import ClientTools, McpServer, ToolSpec
from prompted_agent.cdk._internals import RecordsOverrides, apply_overrides
from prompted_agent.targets.harness._deployed import UNIONS
from synthesis import Synthesized, errors_of, new_function, new_stack

DOCS = {"type": "remote_mcp", "name": "docs", "config": {"remoteMcp": {"url": "https://example.com/mcp"}}}
VARIANT = {"variants/role/staff.md": "Be brief."}
SIGNED = McpServer("signed", "https://a.example", iam_service="lambda")


def client_tool(name):
    return ClientTools(functions=[ToolSpec(name, "Does it.")])


@jsii.implements(IAspect)
class EditHarness:
    def __init__(self, edit):
        self.edit = edit

    def visit(self, node):
        if isinstance(node, CfnHarness):
            self.edit(node)


@jsii.implements(IAnyProducer)
class Later:
    def __init__(self, value):
        self.value = value

    def produce(self, context):
        return self.value


def put_docs_first(resource):
    resource.tools = [CfnHarness.HarnessToolProperty(**DOCS), *resource.tools]


@pytest.mark.parametrize("stabilizes", [True, False])
@pytest.mark.parametrize("priority", [AspectPriority.MUTATING, AspectPriority.READONLY])
def test_an_aspects_edits_are_followed_whatever_its_priority(harness, stabilizes, priority):
    def edit(resource):
        put_docs_first(resource)
        resource.add_property_override("SystemPrompt.1.Text", "Be kind.")

    stack = new_stack(app=App(context={"@aws-cdk/core:aspectStabilization": stabilizes}))
    harness(VARIANT, scope=stack).connect(new_function(stack, timeout=Duration.minutes(1)))
    Aspects.of(stack).add(EditHarness(edit), priority=priority)
    result = Synthesized(stack)
    [bundle] = result.directory.glob("asset.*/python/prompted_agent_bundles/*.json")
    assert json.loads(bundle.read_bytes())["system"] == [f"{INSTRUCTION}\n\nBe kind."]
    assert ("@docs" in result.one("Harness")["AllowedTools"], result.warnings) == (True, [])


def test_following_edits_does_not_keep_an_aspect_from_adding_another(harness):
    @jsii.implements(IAspect)
    class TagStack:
        def visit(self, node):
            if node is function:
                Tags.of(stack).add("team", "mail", priority=100)

    context = {"@aws-cdk/core:aspectStabilization": True, "@aws-cdk/core:aspectPrioritiesMutating": True}
    stack = new_stack(app=App(context=context))
    harness(scope=stack)
    function = new_function(stack)
    Aspects.of(stack).add(TagStack(), priority=AspectPriority.MUTATING)
    assert Synthesized(stack).one("Harness")["Tags"] == [{"Key": "team", "Value": "mail"}]


def test_an_edit_is_followed_without_validation(harness, stack):
    put_docs_first(harness().cfn_harness)
    template = stack.node.root.synth(skip_validation=True).get_stack_by_name("Shop").template
    assert "@docs" in template["Resources"]["AgentHarnessE0DB7751"]["Properties"]["AllowedTools"]


def test_a_prompt_edited_too_late_for_connected_functions_is_refused(harness, stack):
    @jsii.implements(IAspect)
    class EditFromAfar:
        def visit(self, node):
            made.cfn_harness.add_property_override("SystemPrompt.1.Text", "Be kind.")
            put_docs_first(made.cfn_harness)

    made, function = harness(VARIANT), new_function(stack, timeout=Duration.minutes(1))
    made.connect(function)
    Aspects.of(function.node.default_child).add(EditFromAfar())
    with pytest.raises(RuntimeError, match=r"error\[l1-edit\].*too late for connect to follow.*To accept it"):
        Synthesized(stack)
    assert "@docs" in made.cfn_harness.allowed_tools


def test_a_servers_signing_follows_it_to_its_new_place(harness, stack):
    made = harness(tools=[SIGNED])
    made.add_tools(client_tool("early"))
    put_docs_first(made.cfn_harness)
    result = Synthesized(stack)
    assert [
        (tool["Name"], tool["Config"].get("RemoteMcp", {}).get("OutboundAuth"))
        for tool in result.one("Harness")["Tools"]
    ] == [("docs", None), ("early", None), ("signed", {"AwsIam": {"Service": "lambda"}})]
    assert result.warnings == []


def test_tools_are_deployed_by_name_whatever_the_order_of_adding(harness, stack):
    made = harness(tools=[client_tool("b")])
    assert made.cfn_harness.tools[0].name == "b"  # reading changes how a value comes back from Node
    made.add_tools(client_tool("c"))
    made.add_tools(client_tool("a"))
    assert [tool["Name"] for tool in Synthesized(stack).one("Harness")["Tools"]] == ["a", "b", "c"]


def test_tokens_among_the_users_tools_survive_add_tools(harness, stack):
    condition = CfnCondition(stack, "Wanted", expression=Fn.condition_equals("a", "a"))
    made = harness()
    made.cfn_harness.tools = [
        CfnHarness.HarnessToolProperty(**DOCS | {"config": Lazy.uncached_any(Later(DOCS["config"]))}),
        Fn.condition_if(condition.logical_id, {"Type": "agentcore_browser"}, {"Type": "agentcore_browser"}),
        Lazy.uncached_any(Later(DOCS | {"name": "lazy"})),
    ]
    made.add_tools(client_tool("later"))
    docs, conditional, lazy, later = Synthesized(stack).one("Harness")["Tools"]
    assert docs["Config"] == lazy["Config"] == {"RemoteMcp": {"Url": "https://example.com/mcp"}}
    assert (conditional["Fn::If"][0], later["Name"]) == ("Wanted", "later")


PROPERTIES = {"a": {"a": 1, "b": {}}, "b": [{"a": "x"}, {"b": "y"}], "c": {"Fn::ImportValue": "old"}}
PATHS = ["a", "a.a", "a.b", "a.b.c", "b", "b.0", "b.1.a", "b.0.a", "c", "c.a", "d", "d.a"]
VALUES = [None, 7, {}, {"z": 1}, {"z": {}}, {"a": None}, [{"z": 2}], {"Fn::ImportValue": "new"}]


def without_gaps(value):
    """The CDK leaves a null where an item of a list was deleted."""
    if isinstance(value, list):
        return [without_gaps(item) for item in value if item is not None]
    return {key: without_gaps(item) for key, item in value.items()} if isinstance(value, dict) else value


def test_overrides_merge_as_in_the_cdks_template(stack):
    singles = list(product(PATHS, VALUES))
    edits = [(each,) for each in singles] + Random(0).sample(list(product(singles, singles)), 350)
    merged = {}
    for number, overrides in enumerate(edits):
        resource = RecordsOverrides(stack, f"R{number}", type="Custom::Thing", properties=PROPERTIES)
        for path, value in overrides:
            resource.add_override(f"Properties.{path}", value)
        merged[repr(overrides)] = apply_overrides(PROPERTIES, resource.overrides)
    deployed = [without_gaps(each["Properties"]) for each in Synthesized(stack).resources.values()]
    for (overrides, ours), theirs in zip(merged.items(), deployed, strict=True):
        assert json.loads(json.dumps(ours).lower()) == json.loads(json.dumps(theirs).lower()), overrides


RAW_DOCS = {"Type": "remote_mcp", "Name": "docs", "Config": {"RemoteMcp": {"Url": "https://example.com/mcp"}}}


def set_tools(resource):
    resource.tools = [*resource.tools, CfnHarness.HarnessToolProperty(**DOCS)]


@pytest.mark.parametrize("is_last", [True, False])
def test_a_tool_that_is_set_through_the_l1_survives_and_is_allowed(harness, stack, is_last):
    made = harness(tools=[client_tool("first")])
    steps = [lambda: set_tools(made.cfn_harness), lambda: made.add_tools(client_tool("later"))]
    for step in steps[:: -1 if is_last else 1]:
        step()
    result = Synthesized(stack)
    assert sorted(each["Name"] for each in result.one("Harness")["Tools"]) == ["docs", "first", "later"]
    assert result.one("Harness")["AllowedTools"] == [
        "@builtin/retrieve_context",
        "@docs",
        "@docs/*",
        "@first",
        "@later",
    ]
    assert result.warnings == []


def test_a_tool_from_an_override_is_allowed_and_one_that_it_displaces_is_named(harness, stack):
    made = harness()
    made.cfn_harness.add_property_override("Tools", [RAW_DOCS])
    result = Synthesized(stack)
    assert ("@docs" in result.one("Harness")["AllowedTools"], result.warnings) == (True, [])
    made.add_tools(client_tool("later"))
    assert Synthesized(stack).warnings == ["l1-edit"]


def test_an_allow_list_of_the_users_stays_and_what_it_hides_is_named(harness, stack):
    made = harness()
    made.cfn_harness.allowed_tools = ["todo_write"]
    set_tools(made.cfn_harness)
    made.add_tools(client_tool("later"))
    result = Synthesized(stack)
    assert (result.one("Harness")["AllowedTools"], result.warnings) == (["todo_write", "@later"], ["l1-edit"])
    assert "hides the tool docs" in " ".join(result.messages)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("Memory.ManagedMemoryConfiguration", {"EventExpiryDuration": 5}),
        ("Model", {"LiteLlmModelConfig": {"ModelId": "a/b"}}),
        ("Truncation.Config.Summarization.SummaryRatio", 0.5),
        ("Tools.0.Config.RemoteMcp.Url", "https://example.com"),
    ],
)
def test_two_members_of_a_union_are_an_error(harness, stack, path, value):
    harness(tools=[client_tool("first")]).cfn_harness.add_property_override(path, value)
    assert errors_of(stack) == ["l1-edit"]


def test_replacing_the_member_of_a_union_is_no_error(harness, stack):
    resource = harness().cfn_harness
    resource.add_property_override("Memory.ManagedMemoryConfiguration.EventExpiryDuration", 5)
    resource.add_property_deletion_override("Memory.Disabled")
    assert Synthesized(stack).one("Harness")["Memory"] == {
        "ManagedMemoryConfiguration": {"EventExpiryDuration": 5}
    }


def test_the_unions_are_botocores():
    def find(shape, path):
        if shape.type_name == "list":
            yield from find(shape.member, path)
        elif shape.type_name == "structure":
            yield from [".".join(path)] if shape.is_tagged_union else []
            for name, member in shape.members.items():
                yield from find(member, (*path, name.lower()))

    model = botocore.session.Session().get_service_model("bedrock-agentcore-control")
    assert set(find(model.operation_model("CreateHarness").input_shape, ())) == set(UNIONS.lower().split())

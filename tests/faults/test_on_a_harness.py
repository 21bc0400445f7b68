"""What a harness is given works there, also when it is given through the L1."""

import gzip
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import botocore
import botocore.session
import pytest
from aws_cdk import CfnParameter, Token
from aws_cdk import aws_bedrock as bedrock
from aws_cdk.aws_bedrockagentcore import CfnHarness
from constructs import Construct

from helpers import INSTRUCTION, NOVA, SONNET
from prompted_agent import (
    ClientTools,
    KnowledgeBase,
    LambdaTools,
    Memory,
    PromptedAgent,
    PromptedHarness,
    ToolSpec,
)
from prompted_agent.targets.harness._deployed import UNIONS
from runtime_support import Harness
from synthesis import (
    ACCOUNT,
    FUNCTION_ARN,
    Synthesized,
    errors_of,
    get_weather,
    lint,
    new_function,
    new_stack,
)

DOCS = {"type": "remote_mcp", "name": "docs", "config": {"remoteMcp": {"url": "https://example.com/mcp"}}}
RAW_DOCS = {"Type": "remote_mcp", "Name": "docs", "Config": {"RemoteMcp": {"Url": "https://example.com/mcp"}}}
VARIANT = {"variants/role/staff.md": "Be brief."}


@pytest.fixture
def harness(agent):
    return partial(agent, kind=PromptedHarness)


def client_tool(name):
    return ClientTools(functions=[ToolSpec(name, "Does it.")])


def test_memory_keeps_facts_across_sessions(harness, stack):
    harness(memory=Memory())
    assert Synthesized(stack).one("Harness")["Memory"]["ManagedMemoryConfiguration"]["Strategies"] == [
        "SEMANTIC",
        "SUMMARIZATION",
    ]


@pytest.mark.parametrize("name", ["web_fetch", "write", "subagent"])
def test_no_tool_switches_a_built_in_on(harness, stack, name):
    harness(tools=[client_tool(name)])
    result = Synthesized(stack)
    assert result.one("Harness")["AllowedTools"] == ["@builtin/retrieve_context", f"@{name}"]
    assert result.warnings == ["harness-unsupported"]


def test_nor_all_of_them(harness, stack):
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
def test_a_hyphen_of_the_authors_is_named(agent, stack, kind):
    agent(kind=kind, model=NOVA, tools=[client_tool("get-weather")])
    assert Synthesized(stack).warnings == ["tool-name"]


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


def test_so_does_one_from_an_override_unless_it_takes_anothers_place(harness, stack):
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


def test_replacing_the_member_is_not(harness, stack):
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


def append_block(resource, text):
    resource.system_prompt = [
        *resource.system_prompt,
        CfnHarness.HarnessSystemContentBlockProperty(text=text),
    ]


def ask_from_the_layer(result, server, **more):
    """Runs a client in a clean interpreter that has only the layer, boto3 and the function's environment."""
    variables = result.one("Function")["Environment"]["Variables"]
    environment = {name: value if isinstance(value, str) else "SLOT" for name, value in variables.items()}
    layer = result.asset(result.one("LayerVersion")["Content"]["S3Key"]) / "python"
    path = os.pathsep.join(map(str, (layer, Path(botocore.__file__).parents[1])))
    environment = os.environ | environment | {"PROMPTED_AGENT_ARN": Harness.arn, "PYTHONPATH": path} | more
    server.queue(Harness.says("Hi"))
    script = (
        "from prompted_agent.runtime import *; print(AgentClient.from_env().ask('?', "
        "context={'role': 'staff'}).text)"
    )
    assert (
        subprocess.check_output([sys.executable, "-S", "-B", "-c", script], env=environment, text=True)
        == "Hi\n"
    )
    return Harness.prompt(server.requests[0])


@pytest.mark.parametrize(
    "edit", [append_block, lambda l1, text: l1.add_property_override("SystemPrompt.1.Text", text)]
)
@pytest.mark.parametrize("connects_first", [True, False])
def test_a_variant_adds_to_the_prompt_that_is_deployed(harness, stack, server, edit, connects_first):
    made, text = harness(VARIANT), f"Serve {CfnParameter(stack, 'Shop').value_as_string}."
    steps = [lambda: made.connect(new_function(stack)), lambda: edit(made.cfn_harness, text)]
    for step in steps[:: 1 if connects_first else -1]:
        step()
    result = Synthesized(stack)
    assert ask_from_the_layer(result, server) == f"{INSTRUCTION}\n\nServe SLOT.\n\nBe brief."
    assert result.warnings == []


def test_a_prompt_that_cannot_be_followed_is_named(harness, stack):
    made = harness(VARIANT)
    made.connect(new_function(stack))
    made.cfn_harness.system_prompt = Token.as_any([{"text": "Another."}])
    assert Synthesized(stack).warnings == ["l1-edit"]


def test_the_layer_serves_a_boto3_that_lacks_the_call(harness, stack, server, tmp_path):
    [source] = Path(botocore.__file__).parent.glob("data/bedrock-agentcore/*/service-2.json.gz")
    model = json.loads(gzip.decompress(source.read_bytes()))
    del model["operations"]["InvokeHarness"]
    old = tmp_path / "old/bedrock-agentcore" / source.parent.name / "service-2.json"
    old.parent.mkdir(parents=True)
    old.write_text(json.dumps(model))
    harness(VARIANT).connect(new_function(stack))
    assert ask_from_the_layer(Synthesized(stack), server, AWS_DATA_PATH=str(tmp_path / "old")).endswith(
        "Be brief."
    )


@pytest.mark.parametrize("model", ["openai.gpt-5.4", "openai.gpt-5.9-next"])
def test_gpt_5_gets_the_format_and_rights_that_serve_it(harness, stack, model):
    harness(model=model)
    result = Synthesized(stack)
    assert result.one("Harness")["Model"]["BedrockModelConfig"] == {
        "ModelId": model,
        "ApiFormat": "responses",
    }
    assert result.grants()["bedrock-mantle:CreateInference"] == [
        "arn:<Partition>:bedrock-mantle:<Region>:<AccountId>:*"
    ]
    assert result.grants()["bedrock-mantle:CallWithBearerToken"] == ["*"]
    harness(id="Guarded", model=model, guardrail="abc123")
    assert errors_of(stack) == ["harness-unsupported"]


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
def test_so_do_those_that_are_told_apart_by_their_place(harness, stack, names, count):
    ids = [CfnParameter(stack, f"Base{n}").value_as_string for n in range(len(names))]
    harness(
        knowledge_bases=[KnowledgeBase(id, "Rules.", name=name) for id, name in zip(ids, names, strict=True)]
    )
    assert ("knowledge-base-unnamed" in Synthesized(stack).warnings) == bool(count)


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

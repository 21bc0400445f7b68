import re
from typing import Annotated, Literal

import boto3
import pytest
from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from botocore.validate import ParamValidator

from helpers import INSTRUCTION, NOVA, SONNET
from prompted_agent import ClientTools, Inference, LambdaTools, Memory, PromptedAgent, PromptedHarness
from synthesis import FUNCTION_ARN, Synthesized, errors_of, get_weather, lint, new_stack


def pick(unit: Annotated[Literal["C", "F"], "Unit."], Days: Annotated[list[int], "Days."] = ()):
    """Pick."""


def everything(stack):
    return {
        "tools": [LambdaTools(FUNCTION_ARN, functions=[get_weather]), ClientTools(functions=[pick])],
        "guardrail": "abc123",
        "memory": Memory(retention=Duration.days(7)),
        "encryption_key": kms.Key(stack, "Key"),
        "code_interpreter": True,
        "user_input": True,
        "idle_session_ttl": Duration.minutes(5),
        "description": "Sorts mail",
    }


def test_defaults_are_safe_and_stated(agent, stack):
    made = agent(kind=PromptedHarness)
    result = Synthesized(stack)
    harness = result.one("Harness")
    assert (harness["Tools"], harness["AllowedTools"], harness["Memory"]) == (
        [],
        ["@no_tools"],
        {"Disabled": {}},
    )
    assert [harness[key] for key in ("MaxIterations", "MaxTokens", "TimeoutSeconds")] == [20, 32_000, 300]
    assert harness["SystemPrompt"] == [{"Text": INSTRUCTION}]
    assert result.one("HarnessEndpoint")["TargetVersion"] == {
        "Fn::GetAtt": [result.id_of("Harness"), "Version"]
    }
    assert result.resources[result.id_of("Harness")]["DependsOn"] == [result.id_of("Policy")]
    assert made.node.default_child is made.cfn_harness
    assert (result.warnings, lint(result.template)) == ([], [])


def test_the_shell_is_there_only_when_asked_for(agent, stack):
    agent(kind=PromptedHarness, shell=True, removal_policy=RemovalPolicy.RETAIN)
    result = Synthesized(stack)
    assert result.one("Harness")["AllowedTools"] == ["@builtin/retrieve_context", "shell"]
    assert {resource["DeletionPolicy"] for resource in result.resources.values()} == {"Retain"}


@pytest.mark.parametrize(
    ("model", "fields", "warnings"),
    [
        (SONNET, {"top_k": 5, "stop_sequences": ["END"]}, ["harness-unverified"] * 2),
        (NOVA, {"inferenceConfig": {"topK": 5}}, ["harness-unverified"]),
    ],
)
def test_inference_carries_over_less_the_parsers_stop_sequences(agent, stack, model, fields, warnings):
    inference = Inference(temperature=0, max_tokens=9, top_k=5, stop_sequences=["</answer>", "END"])
    agent(settings='ignore = ["harness-dropped"]', kind=PromptedHarness, model=model, inference=inference)
    result = Synthesized(stack)
    assert result.one("Harness")["Model"]["BedrockModelConfig"] == {
        "ModelId": model,
        "ApiFormat": "converse_stream",
        "Temperature": 0,
        "MaxTokens": 9,
        "AdditionalParams": {"additionalModelRequestFields": fields},
    }
    assert result.warnings == warnings


def as_request(value, shape):
    """CloudFormation's spelling as the API's. References become an ARN."""
    if shape.type_name == "structure" and not shape.is_document_type:
        names = {key: key[0].lower() + key[1:] for key in value}
        return {name: as_request(value[key], shape.members[name]) for key, name in names.items()}
    if shape.type_name == "list":
        return [as_request(item, shape.member) for item in value]
    return (
        "arn:aws:iam::123456789012:role/resolved"
        if shape.type_name == "string" and isinstance(value, dict)
        else value
    )


@pytest.mark.parametrize("options", [lambda stack: {}, everything])
def test_the_properties_are_a_valid_create_harness_request(agent, stack, options):
    agent(settings='strategy = "react"', kind=PromptedHarness, **options(stack))
    result = Synthesized(stack)
    service = boto3.client("bedrock-agentcore-control", endpoint_url="http://127.0.0.1:1").meta.service_model
    shape = service.operation_model("CreateHarness").input_shape
    assert ParamValidator().validate(as_request(result.one("Harness"), shape), shape).generate_report() == ""
    assert (result.warnings, lint(result.template)) == ([], [])
    assert not re.search(r"\$\w+\$|<answer>|<thinking>", result.one("Harness")["SystemPrompt"][0]["Text"])


def test_tools_memory_and_guardrail_are_wired(agent, stack):
    agent(kind=PromptedHarness, **everything(stack)).grant_invoke(iam.User(stack, "User"))
    result = Synthesized(stack)
    harness = result.one("Harness")
    assert harness["AllowedTools"] == [
        "@builtin/retrieve_context",
        "@code_interpreter",
        "@gateway",
        "@gateway/*",
        "@pick",
        "code_interpreter",
    ]
    assert harness["Tools"][2]["Config"]["InlineFunction"]["InputSchema"] == {
        "type": "object",
        "properties": {
            "unit": {"type": "string", "description": 'Unit. One of: "C", "F".', "enum": ["C", "F"]},
            "Days": {
                "type": "array",
                "description": "Days. A list of integers.",
                "items": {"type": "integer"},
            },
        },
        "required": ["unit"],
    }
    assert (
        harness["Model"]["BedrockModelConfig"]["AdditionalParams"]["guardrailConfig"]["guardrailIdentifier"]
        == "abc123"
    )
    assert harness["Memory"]["ManagedMemoryConfiguration"]["EventExpiryDuration"] == 7
    assert result.one("Gateway")["AuthorizerType"] == "AWS_IAM"
    assert result.grants("AgentGatewayPolicy") == {"lambda:InvokeFunction": [FUNCTION_ARN]}
    assert {"bedrock-agentcore:InvokeGateway", "bedrock:ApplyGuardrail"} <= set(result.grants())
    assert "bedrock-agentcore:CreateEvent" in result.grants("AgentMemoryPolicy")
    assert set(result.grants("UserDefault")) == {
        "bedrock-agentcore:GetHarness",
        "bedrock-agentcore:GetHarnessEndpoint",
        "bedrock-agentcore:InvokeHarness",
        "bedrock-agentcore:InvokeAgentRuntime",
    }


def test_swapping_the_class_changes_no_logical_ids_type(agent):
    types = []
    for kind in (PromptedAgent, PromptedHarness):
        stack = new_stack()
        agent(scope=stack, kind=kind, **everything(stack))
        types.append({id: resource["Type"] for id, resource in Synthesized(stack).resources.items()})
    common = types[0].keys() & types[1].keys()
    assert len(common) == 3
    assert all(types[0][id] == types[1][id] for id in common)


def test_what_a_harness_leaves_out_is_said(agent, stack):
    agent(kind=PromptedHarness, memory=Memory(max_sessions=3))
    agent(id="Keyed", kind=PromptedHarness, encryption_key=kms.Key(stack, "Key"))
    assert Synthesized(stack).warnings == ["harness-dropped"] * 2


def test_what_it_cannot_do_without_is_an_error(agent, stack):
    def shell():
        """Run."""

    tools = [
        ClientTools(functions=[shell]),
        ClientTools(functions=[get_weather], confirm=["get_weather"]),
        LambdaTools(FUNCTION_ARN, openapi={"openapi": "3.0.0", "paths": {}}),
    ]
    agent(kind=PromptedHarness, tools=tools, agent_name="a-b", max_iterations=-1)
    assert errors_of(stack) == ["harness-unsupported"] * 3 + ["name-invalid", "value-range"]


@pytest.mark.parametrize("id", ["受付", "a-b c", "x" * 100])
def test_the_default_name_is_valid(agent, id):
    stack = new_stack(name="my-shop-1")
    made = agent(scope=stack, id=id, kind=PromptedHarness)
    assert re.fullmatch("[a-zA-Z][a-zA-Z0-9_]{0,39}", made.cfn_harness.harness_name)

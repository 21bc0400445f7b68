import json
import re

import pytest
from aws_cdk import CfnParameter, Duration
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_bedrock_alpha as alpha

from helpers import CLAUDE_3_5, NOVA, SONNET, template
from prompted_agent import (
    ClientTools,
    Collaborator,
    KnowledgeBase,
    Memory,
    PromptedAgent,
    PromptedHarness,
    Step,
)
from prompted_agent.prompts._layers import STRATEGIES
from synthesis import (
    ACCOUNT,
    ALIAS_ARN,
    FUNCTION_ARN,
    Synthesized,
    deployed,
    errors_of,
    get_weather,
    lint,
    new_function,
    new_stack,
)

BASE = KnowledgeBase("KB12345678", description="Help pages.")
BASE_ARN = f"arn:aws:bedrock:us-east-1:{ACCOUNT}:knowledge-base/KB12345678"
TOOLS = ClientTools(functions=[get_weather])


def l1_guardrail(stack):
    return bedrock.CfnGuardrail(
        stack, "G", name="g", blocked_input_messaging="No", blocked_outputs_messaging="No"
    )


def l1_base(stack, kind="VECTOR"):
    return bedrock.CfnKnowledgeBase(
        stack,
        "K",
        name="k",
        role_arn=f"arn:aws:iam::{ACCOUNT}:role/k",
        knowledge_base_configuration={"type": kind},
    )


@pytest.mark.parametrize(
    ("base", "id", "arn"),
    [
        (
            lambda stack: "KB12345678",
            "KB12345678",
            "arn:<Partition>:bedrock:<Region>:<AccountId>:knowledge-base/KB12345678",
        ),
        (lambda stack: BASE_ARN, "KB12345678", BASE_ARN),
        (l1_base, "<K>", BASE_ARN),
        (lambda stack: l1_base(stack).attr_knowledge_base_arn, "KB12345678", BASE_ARN),
        (
            lambda stack: bedrock.CfnKnowledgeBase.from_knowledge_base_arn(stack, "K", BASE_ARN),
            "KB12345678",
            BASE_ARN,
        ),
        (
            lambda stack: alpha.KnowledgeBase.from_knowledge_base_arn(stack, "K", BASE_ARN),
            "KB12345678",
            BASE_ARN,
        ),
    ],
)
def test_a_knowledge_base_in_any_form(agent, stack, base, id, arn):
    agent(knowledge_bases=[KnowledgeBase(base(stack), description="Help pages.")], user_input=True)
    result = Synthesized(stack)
    [entry] = result.one("Agent")["KnowledgeBases"]
    assert deployed(entry["KnowledgeBaseId"], **{"K.KnowledgeBaseArn": BASE_ARN}) == id
    assert result.grants()["bedrock:Retrieve"] in ([arn], ["<K.KnowledgeBaseArn>"])


def test_a_guardrail_by_id_covers_a_bare_template(agent, stack):
    agent({"ORCHESTRATION.json": template("$instruction$")}, guardrail="abc123", guardrail_version=2)
    result = Synthesized(stack)
    assert result.one("Agent")["GuardrailConfiguration"] == {
        "GuardrailIdentifier": "abc123",
        "GuardrailVersion": "2",
    }
    assert result.grants()["bedrock:ApplyGuardrail"][0].endswith("<AccountId>:guardrail/abc123")
    assert result.warnings == []


def test_edits_to_a_guardrail_reach_the_draft(agent, stack):
    agent(guardrail=l1_guardrail(stack))
    result = Synthesized(stack)
    assert result.one("Agent")["GuardrailConfiguration"]["GuardrailVersion"] == "DRAFT"
    assert (result.grants()["bedrock:ApplyGuardrail"], result.warnings) == (["<G.GuardrailArn>"], [])


def test_a_new_guardrail_version_moves_live_and_a_pinned_one_is_named(agent, stack):
    guardrail = l1_guardrail(stack)
    version = bedrock.CfnGuardrailVersion(stack, "V", guardrail_identifier=guardrail.attr_guardrail_id)
    agent(guardrail=guardrail, guardrail_version=version)
    result = Synthesized(stack)
    assert deployed(result.one("AgentAlias")["Description"]).endswith(" guardrail <V.Version>")
    assert result.warnings == ["guardrail-pinned"]


def test_an_alpha_guardrail_brings_its_version_and_key(agent, stack):
    from aws_cdk.aws_kms import Key

    guardrail = alpha.Guardrail(stack, "G", guardrail_name="g", kms_key=Key(stack, "Key"))
    guardrail.create_version()
    agent(guardrail=guardrail)
    result = Synthesized(stack)
    assert f"<{result.id_of('GuardrailVersion')}.Version>" in deployed(
        result.one("AgentAlias")["Description"]
    )
    assert (result.grants()["kms:Decrypt"], result.warnings) == ([f"<{result.id_of('Key')}.Arn>"], [])


def test_memory_parser_orchestration_and_built_in_groups(agent, stack):
    agent(
        {"POST_PROCESSING/prefix.md": "Be kind."},
        steps={"POST_PROCESSING": Step(custom_parser=True)},
        parser=new_function(stack),
        custom_orchestration=FUNCTION_ARN,
        memory=Memory(retention=Duration.days(7), max_sessions=10),
        user_input=True,
        code_interpreter=True,
        skip_resource_in_use_check_on_delete=True,
    )
    result = Synthesized(stack)
    made = result.one("Agent")
    assert made["MemoryConfiguration"] == {
        "EnabledMemoryTypes": ["SESSION_SUMMARY"],
        "StorageDays": 7,
        "SessionSummaryConfiguration": {"MaxRecentSessions": 10},
    }
    assert (made["OrchestrationType"], made["CustomOrchestration"]) == (
        "CUSTOM_ORCHESTRATION",
        {"Executor": {"Lambda": FUNCTION_ARN}},
    )
    assert [group["ParentActionGroupSignature"] for group in made["ActionGroups"]] == [
        "AMAZON.CodeInterpreter",
        "AMAZON.UserInput",
    ]
    parser = made["PromptOverrideConfiguration"]["OverrideLambda"]
    assert [permission["FunctionName"] for permission in result.all("Permission")] == [parser, FUNCTION_ARN]
    assert result.steps["POST_PROCESSING"]["ParserMode"] == "OVERRIDDEN"
    assert made["SkipResourceInUseCheckOnDelete"] is True


@pytest.mark.parametrize("model", [SONNET, CLAUDE_3_5])
def test_a_supervisor_calls_its_model_and_each_collaborators_alias(agent, stack, model):
    team = [
        Collaborator(agent(id="Clerk"), instruction="Filing.", relay_conversation_history=True),
        Collaborator(PromptedAgent.from_alias_arn(stack, "Theirs", ALIAS_ARN), instruction="Billing."),
        Collaborator(ALIAS_ARN.replace("ALIAS", "OTHER"), instruction="Legal."),
    ]
    agent(
        {"ROUTING_CLASSIFIER/prefix.md": "Route."},
        'strategy = "react"',
        model=model,
        collaborators=team,
        agent_collaboration="SUPERVISOR_ROUTER",
    )
    result = Synthesized(stack)
    entries = result.all("Agent")[1]["AgentCollaborators"]
    assert [entry["CollaboratorName"] for entry in entries] == ["Clerk", "Theirs", "AGENT12345_OTHER12345"]
    assert entries[0]["RelayConversationHistory"] == "TO_COLLABORATOR"
    assert result.grants()["bedrock:InvokeAgent"] == [
        deployed(e["AgentDescriptor"]["AliasArn"]) for e in entries
    ]
    assert "bedrock:InvokeModel" in result.grants()
    assert set(result.warnings) <= {"model-retired"}
    assert lint(result.template) == []


def test_mistakes_in_features_fail_the_synthesis(agent, stack):
    agent(
        id="A",
        agent_collaboration="SUPERVISOR",
        parser=FUNCTION_ARN,
        memory=Memory(retention=Duration.days(400)),
    )
    agent(id="B", guardrail="My Guardrail", knowledge_bases=[KnowledgeBase("short", description="")])
    agent(
        id="C",
        settings='strategy = "react"\nsteps.ORCHESTRATION.custom_parser = true',
        collaborators=[Collaborator(ALIAS_ARN, "x")] * 2,
    )
    assert errors_of(stack) == [
        *["collaboration"] * 2,
        *["name-invalid"] * 2,
        *["parser-mismatch"] * 2,
        *["value-range"] * 2,
    ]


def test_a_template_that_loses_what_is_attached(agent, stack):
    options = {"memory": Memory(), "user_input": True, "code_interpreter": True, "knowledge_bases": [BASE]}
    made = agent(
        {"ORCHESTRATION.json": template(last="")}, collaborators=[Collaborator(ALIAS_ARN, "x")], **options
    )
    made.add_tools(TOOLS)
    lost = re.findall(
        r"error\[feature-not-carried\] The template has no \$(\w+)", " ".join(made.node.validate())
    )
    assert lost == ["agent_scratchpad", "memory_content", "agent_collaborators"]
    lifted = new_stack()
    agent({"ORCHESTRATION.json": template()}, 'ignore = ["feature-not-carried"]', scope=lifted, **options)
    deployed = Synthesized(lifted).steps["ORCHESTRATION"]["BasePromptTemplate"]
    assert json.loads(deployed) == json.loads(template())


@pytest.mark.parametrize(
    ("model", "options", "count"),
    [
        (SONNET, {"user_input": True, "code_interpreter": True, "knowledge_bases": [BASE]}, 3),
        ("us.meta.llama3-3-70b-instruct-v1:0", {"memory": Memory()}, 1),
    ],
)
def test_a_placeholder_that_is_not_certain_gets_a_warning(agent, stack, model, options, count):
    agent({"ORCHESTRATION.json": template()}, model=model, **options)
    assert Synthesized(stack).warnings.count("feature-not-carried") == count


@pytest.mark.parametrize(
    ("files", "settings", "options", "expected"),
    [
        ({}, "", {"knowledge_bases": [BASE], "model": NOVA}, []),
        ({}, "", {"knowledge_bases": [BASE], "model": "us.amazon.nova-lite-v1:0"}, []),
        ({}, "user_input = true", {"knowledge_bases": [BASE]}, []),
        ({}, "", {"knowledge_bases": [BASE], "tools": [TOOLS]}, []),
        ({}, 'strategy = "docstore"', {"tools": [TOOLS]}, ["strategy-needs-search"]),
        ({}, 'strategy = "self-ask"', {}, ["strategy-needs-search"]),
        ({"MEMORY_SUMMARIZATION/prefix.md": "Be brief."}, "", {}, ["step-unused"]),
        ({}, "steps.ORCHESTRATION.enabled = false", {"tools": [TOOLS]}, ["step-unused"]),
        ({}, "", {"knowledge_bases": [KnowledgeBase(f"KB1234567{n}", "x") for n in range(3)]}, ["quota"]),
    ],
)
def test_what_only_the_prompts_and_the_agent_together_show(agent, stack, files, settings, options, expected):
    agent(files, settings, **options)
    assert Synthesized(stack).warnings == expected


def test_variants_make_the_instruction_point_to_them(agent, stack):
    agent({"variants/role/expert.md": "Be exact."}, description=CfnParameter(stack, "About").value_as_string)
    assert "request_instructions" in Synthesized(stack).one("Agent")["Instruction"]


FAMILIES = {
    SONNET: [],
    NOVA: [],
    "mistral.mistral-large-2407-v1:0": [],
    "us.anthropic.claude-3-5-haiku-20241022-v1:0": ["model-retired"],
    "us.anthropic.claude-3-opus-20240229-v1:0": [],
    "us.meta.llama3-1-70b-instruct-v1:0": ["model-retired"],  # no model of this family is still offered
}


@pytest.mark.parametrize(("model", "expected"), FAMILIES.items())
def test_every_strategy_is_clean_on_every_family(agent, stack, model, expected):
    needs = {"docstore": {"knowledge_bases": [BASE]}, "self-ask": {"tools": [TOOLS]}}
    everything = {
        "tools": [TOOLS],
        "knowledge_bases": [BASE],
        "memory": Memory(),
        "user_input": True,
        "code_interpreter": True,
    }
    for strategy in STRATEGIES:
        for size, options in (("Least", needs.get(strategy, {})), ("Most", everything)):
            agent(settings=f'strategy = "{strategy}"', id=f"{size}{strategy}", model=model, **options)
    result = Synthesized(stack)
    assert result.warnings == expected * 10
    assert lint(result.template) == []


@pytest.mark.parametrize(("kind", "expected"), [("MANAGED", []), (None, ["harness-knowledge-base"])])
def test_a_harness_searches_a_managed_knowledge_base(agent, stack, kind, expected):
    base = KnowledgeBase(l1_base(stack, kind), "Help.") if kind else BASE
    agent(kind=PromptedHarness, knowledge_bases=[base])
    result = Synthesized(stack)
    assert result.one("GatewayTarget")["TargetConfiguration"]["Mcp"]["Connector"]["Enabled"] == ["Retrieve"]
    assert set(result.grants("AgentGatewayPolicy")) == {"bedrock:GetKnowledgeBase", "bedrock:Retrieve"}
    assert result.warnings == expected


def test_a_harness_searches_another_kind_through_a_function(agent, stack):
    agent(kind=PromptedHarness, knowledge_bases=[KnowledgeBase(l1_base(stack), "Help.")])
    result = Synthesized(stack)
    [tool] = result.one("GatewayTarget")["TargetConfiguration"]["Mcp"]["Lambda"]["ToolSchema"][
        "InlinePayload"
    ]
    assert (tool["Name"], tool["Description"], tool["InputSchema"]["Required"]) == (
        "Retrieve",
        "Help.",
        ["query"],
    )
    assert result.grants("AgentGatewayAdapter")["bedrock:Retrieve"] == [
        f"<{result.id_of('KnowledgeBase')}.KnowledgeBaseArn>"
    ]
    assert result.warnings == []


def test_a_memory_shows_at_least_one_session(agent, stack):
    from prompted_agent import Memory

    agent(memory=Memory(max_sessions=0))
    assert errors_of(stack) == ["value-range"]

import inspect
import json
import re

import jsii
import pytest
from aws_cdk import (
    Acknowledgment,
    Annotations,
    App,
    CfnParameter,
    Duration,
    IStableStringProducer,
    Lazy,
    NestedStack,
    RemovalPolicy,
    SecretValue,
    Stage,
    Tags,
    Validations,
)
from aws_cdk.assertions import Template
from aws_cdk.aws_bedrock import CfnAgent

import prompted_agent
from helpers import CLAUDE_3_5, INSTRUCTION, NOVA, SONNET, agent_files, template
from prompted_agent import Finding, Inference, LambdaTools, PromptedAgent, PromptError, Step
from prompted_agent.testing import readable_template
from synthesis import FUNCTION_ARN, Synthesized, deployed, errors_of, lint, new_stack

BARE = {
    "anthropic_version": "bedrock-2023-05-31",
    "system": "$instruction$",
    "messages": [
        {"role": role, "content": [{"type": "text", "text": text}]}
        for role, text in (("user", "$question$"), ("assistant", "$agent_scratchpad$"))
    ],
}


@jsii.implements(IStableStringProducer)
class Later:
    def __init__(self, text):
        self.text = text

    def produce(self):
        return self.text


def test_an_instruction_and_a_template_give_claude_3_5s_own_settings(folder, stack):
    instruction = (
        "届いた手紙の内容を読み、担当する窓口の名前だけを答えてください。\n説明は付けないでください。"
    )
    path = folder({"instruction.txt": instruction + "\n", "ORCHESTRATION.json": json.dumps(BARE, indent=2)})
    PromptedAgent(stack, "Agent", prompts=path, model=CLAUDE_3_5)
    result = Synthesized(stack)
    step = result.steps["ORCHESTRATION"]
    assert json.loads(step.pop("BasePromptTemplate")) == BARE
    assert result.steps == {
        "ORCHESTRATION": {
            "PromptType": "ORCHESTRATION",
            "PromptCreationMode": "OVERRIDDEN",
            "PromptState": "ENABLED",
            "InferenceConfiguration": {
                "MaximumLength": 2048,
                "StopSequences": ["</invoke>", "</answer>", "</error>"],
                "Temperature": 0,
                "TopK": 250,
                "TopP": 1,
            },
        }
    }
    assert (result.one("Agent")["Instruction"], result.one("Agent")["AutoPrepare"]) == (instruction, True)
    assert result.warnings == ["model-retired", "safety-dropped"]


def test_an_instruction_alone_leaves_the_services_prompts(agent, stack):
    made = agent(description="Sorts mail", idle_session_ttl=Duration.minutes(90), agent_name="mail")
    properties = Synthesized(stack).one("Agent")
    assert "PromptOverrideConfiguration" not in properties
    assert [properties[key] for key in ("AgentName", "Description", "IdleSessionTTLInSeconds")] == [
        "mail",
        "Sorts mail",
        5400,
    ]
    assert (made.prompts.instruction, dict(made.prompts.templates)) == (INSTRUCTION, {})
    assert made.node.default_child is made.cfn_agent
    assert stack.resolve(made.agent_ref.agent_arn) == stack.resolve(made.agent_arn)


def test_code_overrides_single_values_of_each_step(agent, stack):
    fields = {"reasoning_config": {"type": "enabled", "budget_tokens": 1024}}
    agent(
        {"POST_PROCESSING/prefix.md": "Be kind."},
        'strategy = "react"\n[inference]\ntemperature = 0.5\nmax_tokens = 9',
        inference=Inference(temperature=0, unset=["stop_sequences"]),
        steps={
            "POST_PROCESSING": Step(inference=Inference(max_tokens=512), model=NOVA, request_fields=fields),
            "PRE_PROCESSING": Step(enabled=False),
        },
    )
    result = Synthesized(stack)
    post = result.steps["POST_PROCESSING"]
    assert result.steps["ORCHESTRATION"]["InferenceConfiguration"] == {"Temperature": 0, "MaximumLength": 9}
    assert (post["InferenceConfiguration"], post["FoundationModel"]) == ({"MaximumLength": 512}, NOVA)
    assert post["AdditionalModelRequestFields"] == fields
    assert result.steps["PRE_PROCESSING"]["PromptState"] == "DISABLED"
    assert any("nova-pro" in arn for arn in result.grants()["bedrock:InvokeModel"])
    assert lint(result.template) == []


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({"instruction.md": None}, {}, r"Agent: error\[instruction-missing\].*Fix: Add instruction.md"),
        ({"agent.toml": ""}, {}, r"error\[model-missing\].*Fix: Put model ="),
        ({"ORCHESTRATION.json": '{\n"a": 1,}'}, {}, r"ORCHESTRATION.json:2:7: error\[json-syntax\]"),
        ({"instruction.md": "${Token[X.999999]}"}, {}, r"instruction.md:1:1: error\[text-expanded\]"),
        ({}, {"steps": {"POST": Step()}}, r"conftest.py:\d+: error\[setting-unknown\]"),
        ({}, {"inference": {"temperature": 0}}, r"Give Inference\(...\)"),
        ({}, {"idle_session_ttl": 600}, "Give a Duration"),
        ({}, {"role": "arn:aws:iam::123456789012:role/mine"}, "Role.from_role_arn"),
        ({}, {"encryption_key": "alias/mine"}, "Key.from_key_arn"),
        ({}, {"agent_name": 5}, "agent_name is 5"),
        ({}, {"description": ("Sorts mail",)}, "description is a tuple"),
        ({}, {"steps": [Step()]}, "Give a dict"),
        ({"instruction.md": "-1.8881545897087626e+289"}, {}, "pasted CDK token"),
        ({}, {"model": 3}, "Give an id"),
        ({}, {"tools": [len]}, "LambdaTools"),
    ],
)
def test_what_cannot_be_read_raises_at_once(agent, files, options, said):
    with pytest.raises(PromptError, match=said):
        agent(files, **options)


def test_one_synthesis_reports_every_error_of_every_agent(agent, stack):
    agent({"instruction.md": "short"}, agent_name="a--b", description="x" * 201)
    agent({"ORCHESTRATION.json": template(user="Hi")}, id="Other", idle_session_ttl=Duration.seconds(59))
    assert errors_of(stack) == sorted(
        ["instruction-length", "name-invalid", "question-missing", *["value-range"] * 2]
    )


def test_warnings_can_be_acknowledged_and_teams_add_rules(agent, stack):
    def names_the_company(prompts):
        if "Example" not in prompts.instruction:
            yield Finding("company", "warning", None, None, "No company.", "Name it.")

    files = {"ORCHESTRATION.json": template("$instruction$ {input}")}
    made = agent(files, 'ignore = ["placeholder-foreign"]', checks=[names_the_company])
    Annotations.of(made).acknowledge_warning("prompted-agent:safety-dropped")
    assert Synthesized(stack).warnings == ["company"]


def test_the_id_that_the_cdk_prints_acknowledges_a_warning(agent, stack):
    agent({"ORCHESTRATION.json": template("$instruction$ {input}")})
    Validations.of(stack).acknowledge(
        Acknowledgment(id="Annotation::prompted-agent:safety-dropped", reason="Internal")
    )
    assert Synthesized(stack).warnings == ["placeholder-foreign"]


def test_two_agents_cannot_share_a_name(agent, stack):
    agent(id="A", agent_name="mail")
    agent(id="B", agent_name="mail")
    assert errors_of(stack) == ["name-invalid"]


def test_the_stacks_region_is_checked(agent):
    stack = new_stack("eu-west-1")
    agent(scope=stack)
    assert errors_of(stack) == ["model-region"]


def test_the_stack_limit_counts_bytes(agent, stack):
    # 360,000 characters, which is far from the limit, but three bytes each.
    for id in "ABC":
        agent({"ORCHESTRATION/prefix.md": "あ" * 90_000}, id=id)
    assert Synthesized(stack).warnings == []
    agent({"ORCHESTRATION/prefix.md": "あ" * 90_000}, id="D")
    assert errors_of(stack) == ["stack-size"]


@pytest.mark.parametrize("value", ["7", 'a "b" \\n \\" 語\r\n\t\\', ""])
def test_a_token_stays_text_in_a_json_template_and_in_a_schema(agent, stack, value):
    given = CfnParameter(stack, "Days", type="Number")
    variables = {
        "lazy": Lazy.string(Later('a "b" \\ 語\n')),
        "days": given.value_as_number,
        "region": stack.region,
    }
    operation = {
        "operationId": "due",
        "description": f"In {given.value_as_number}.",
        "responses": {"200": {}},
    }
    agent(
        {"ORCHESTRATION/prefix.md.j2": '"{{ lazy }}" {{ days }} {{ region }}'},
        variables=variables,
        tools=[
            LambdaTools(FUNCTION_ARN, openapi={"openapi": "3.0.0", "paths": {"/due": {"get": operation}}})
        ],
    )
    result = Synthesized(stack)
    built = json.loads(deployed(result.steps["ORCHESTRATION"]["BasePromptTemplate"], Days=value))
    assert built["system"].startswith(f'"a "b" \\ 語\n" {value} <Region>')
    schema = json.loads(deployed(result.one("Agent")["ActionGroups"][0]["ApiSchema"]["Payload"], Days=value))
    assert schema["paths"]["/due"]["get"]["description"] == f"In {value}."
    assert (result.warnings, lint(result.template)) == ([], [])
    assert "${Days} ${AWS::Region}" in str(readable_template(stack))


def test_a_dynamic_reference_cannot_be_escaped(agent, stack):
    agent({"ORCHESTRATION/prefix.md.j2": "{{ a }}"}, variables={"a": SecretValue.ssm_secure("x")})
    result = Synthesized(stack)
    assert result.warnings == ["deploy-time-value"]
    assert "no quote or backslash" in " ".join(result.messages)


def test_numbers_and_secrets_may_be_tokens(agent, stack):
    number = CfnParameter(stack, "N", type="Number").value_as_number
    variables = {"a": f"{number} days", "b": SecretValue.ssm_secure("x")}
    made = agent(
        {"instruction.md.j2": "{{ a }} {{ b }}"},
        variables=variables,
        guardrail="abc",
        guardrail_version=number,
    )
    made.add_alias("prod", version=number)
    made.keep_access(model=SONNET)
    result = Synthesized(stack)
    assert deployed(result.one("Agent")["Instruction"]) == "<N> days {{resolve:ssm-secure:x}}"
    assert result.one("Agent")["GuardrailConfiguration"]["GuardrailVersion"] == {"Ref": "N"}
    assert result.all("AgentAlias")[1]["RoutingConfiguration"] == [{"AgentVersion": {"Ref": "N"}}]
    assert result.warnings == ["deploy-time-value"]
    with pytest.raises(PromptError, match="one of its attributes"):
        agent(id="Other", variables={"a": made})


def test_a_lazy_value_cannot_smuggle_a_placeholder(agent, stack):
    agent({"ORCHESTRATION/prefix.md.j2": "{{ v }}"}, variables={"v": Lazy.string(Later("$question$"))})
    assert errors_of(stack) == ["variable-value"]


def test_default_names_are_valid_and_distinct_wherever_the_agent_is(folder):
    app, path = App(), folder(agent_files())
    one, two = new_stack(app=app, name="One"), new_stack(app=app, name="Two")
    scopes = [one, two, NestedStack(one, "Inner"), new_stack(app=Stage(app, "Prod"), name="One")]
    for scope in scopes:
        for id in ("Agent", "A-gent", "受付", "案内", "x" * 200):
            PromptedAgent(scope, id, prompts=path)
    resources = [r for scope in scopes for r in Template.from_stack(scope).to_json()["Resources"].values()]
    names = [r["Properties"]["AgentName"] for r in resources if r["Type"] == "AWS::Bedrock::Agent"]
    assert len(set(names)) == 20
    assert all(re.fullmatch("([0-9a-zA-Z][_-]?){1,100}", name) for name in names)
    assert (
        sum(
            bool(re.fullmatch("prompted-agent [0-9a-f]{32}", r["Properties"].get("Description", "")))
            for r in resources
        )
        == 20
    )


def test_tags_and_the_removal_policy_reach_everything(agent, stack):
    made = agent()
    made.apply_removal_policy(RemovalPolicy.RETAIN)
    made.add_alias("later")
    Tags.of(stack).add("team", "mail")
    result = Synthesized(stack)
    assert [resource["DeletionPolicy"] for resource in result.resources.values()] == ["Retain"] * 5
    assert [properties["Tags"] for properties in (result.one("Agent"), *result.all("AgentAlias"))] == [
        {"team": "mail"}
    ] * 3


def test_a_folder_that_agents_share_is_read_once_and_an_edit_is_seen(folder, stack, monkeypatch):
    from prompted_agent.files import _text

    path, reads, read = folder(agent_files()), [], _text._read_bytes
    monkeypatch.setattr(
        _text, "_read_bytes", lambda file, limit: reads.append(file.name) or read(file, limit)
    )
    PromptedAgent(stack, "A", prompts=path)
    PromptedAgent(new_stack(app=stack.node.root, name="Other"), "B", prompts=path)
    assert sorted(reads) == ["agent.toml", "instruction.md"]
    (path / "instruction.md").write_text(INSTRUCTION + "!")
    assert PromptedAgent(stack, "C", prompts=path).prompts.instruction.endswith("!")


def test_metrics_are_those_of_the_live_alias(agent):
    made = agent()
    total = made.metric_total_time(period=Duration.minutes(1))
    assert (total.namespace, total.metric_name, total.statistic) == (
        "AWS/Bedrock/Agents",
        "TotalTime",
        "Average",
    )
    assert total.dimensions == {
        "Operation": "InvokeAgent",
        "AgentAliasArn": made.alias.alias_arn,
        "ModelId": made.prompts.model,
    }


@pytest.mark.parametrize("name", ["PromptedAgent", "PromptedHarness"])
def test_the_constructor_calls_no_method_of_a_subclass(agent, stack, name):
    called = []

    class Watched(getattr(prompted_agent, name)):
        def add_tools(self, *arguments):
            called.append(arguments)

        add_alias = apply_removal_policy = add_tools

    agent(kind=Watched, removal_policy=RemovalPolicy.RETAIN)
    assert (called, len(Synthesized(stack).resources)) == ([], 4)


def keywords(function):
    return {name for name, p in inspect.signature(function).parameters.items() if p.kind is p.KEYWORD_ONLY}


def test_every_property_of_cfn_agent_is_offered_or_listed():
    offered_as = {
        "action_groups": "tools",
        "agent_collaborators": "collaborators",
        "agent_resource_role_arn": "role",
        "customer_encryption_key_arn": "encryption_key",
        "foundation_model": "model",
        "guardrail_configuration": "guardrail",
        "idle_session_ttl_in_seconds": "idle_session_ttl",
        "instruction": "prompts",
        "memory_configuration": "memory",
        "orchestration_type": "custom_orchestration",
        "prompt_override_configuration": "steps",
    }
    left_out = {"auto_prepare": "always on", "tags": "Tags.of(agent)"}
    wanted = {offered_as.get(name, name) for name in keywords(CfnAgent.__init__) - left_out.keys()}
    assert wanted - keywords(PromptedAgent.__init__) == set()


@pytest.mark.parametrize("name", ["PromptedAgent", "PromptedHarness"])
def test_the_options_type_lists_every_optional_keyword(name):
    options = getattr(prompted_agent, f"{name}Options")
    assert options.__optional_keys__ == keywords(getattr(prompted_agent, name).__init__) - {"prompts"}

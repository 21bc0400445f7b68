"""An edit to the agent, or to what it refers to, moves `live`."""

import re

import pytest
from aws_cdk import Aws, CfnMapping, CfnParameter, CfnResource, Fn, NestedStack, Token
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_ssm as ssm
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import INSTRUCTION, agent_files, spec_of, system_of
from prompted_agent import (
    ClientTools,
    Collaborator,
    Gate,
    KnowledgeBase,
    LambdaTools,
    PromptedAgent,
    PromptedHarness,
    ToolSpec,
)
from prompted_agent.cli import main
from prompted_agent.cloudformation._replacement import CREATE_ONLY
from synthesis import ACCOUNT, Synthesized, deployed, get_weather, new_function, new_stack

ROLE_ARN = f"arn:aws:iam::{ACCOUNT}:role/kb"


def new_base(scope, model="a", description=None, index="first"):
    vectors = {"embeddingModelArn": f"arn:aws:bedrock:us-east-1::foundation-model/amazon.embed-{model}"}
    store = CfnResource(scope, "Index", type="AWS::S3Vectors::Index", properties={"IndexName": index})
    return bedrock.CfnKnowledgeBase(
        scope,
        "Base",
        name="base",
        description=description,
        role_arn=ROLE_ARN,
        knowledge_base_configuration={"type": "VECTOR", "vectorKnowledgeBaseConfiguration": vectors},
        storage_configuration={"type": "S3_VECTORS", "s3VectorsConfiguration": {"indexArn": store.ref}},
    )


def new_guardrail(scope, **options):
    return bedrock.CfnGuardrail(
        scope, "G", name="g", blocked_input_messaging="No", blocked_outputs_messaging="No", **options
    )


def tool(function):
    return {"tools": [LambdaTools(function, functions=[get_weather], layer=False)]}


def profile(scope, name):
    source = {"copyFrom": "arn:aws:bedrock:us-east-1::foundation-model/amazon.nova-pro-v1:0"}
    return bedrock.CfnApplicationInferenceProfile(
        scope, "P", inference_profile_name=name, model_source=source
    )


def renamed(function, id):
    function.node.default_child.override_logical_id(f"Function{id}")
    return function


def bedrock_role(scope, name):
    return iam.Role(scope, "Own", role_name=name, assumed_by=iam.ServicePrincipal("bedrock.amazonaws.com"))


# Each makes keywords from a scope for resources, and a value that either replaces one of them or does not.
REPLACING = {
    "function name": lambda scope, v: tool(new_function(scope, function_name=v)),
    "function's logical id": lambda scope, v: tool(renamed(new_function(scope), v)),
    "function alias": lambda scope, v: tool(new_function(scope).add_alias(v)),
    "function behind an alias": lambda scope, v: tool(new_function(scope, function_name=v).add_alias("x")),
    "orchestrator": lambda scope, v: {"custom_orchestration": new_function(scope, function_name=v)},
    "embedding model": lambda scope, v: {"knowledge_bases": [KnowledgeBase(new_base(scope, v), "Rules.")]},
    "vector index": lambda scope, v: {"knowledge_bases": [KnowledgeBase(new_base(scope, index=v), "Rules.")]},
    "profile": lambda scope, v: {"model": profile(scope, v)},
    "role": lambda scope, v: {"role": bedrock_role(scope, v)},
    "bucket in a prompt": lambda scope, v: {
        "variables": {"v": s3.Bucket(scope, "B", bucket_name=v * 3).bucket_name}
    },
    "stored text": lambda scope, v: {
        "variables": {"v": ssm.StringParameter(scope, "T", string_value=v).string_value}
    },
}
HARMLESS = {
    "function code": lambda scope, v: tool(new_function(scope, description=v, environment={"V1": v})),
    "base's description": lambda scope, v: {
        "knowledge_bases": [KnowledgeBase(new_base(scope, "a", v), "Rules.")]
    },
    "draft guardrail": lambda scope, v: {"guardrail": new_guardrail(scope, description=v)},
}
UNKNOWABLE = {
    "parameter": lambda scope, v: {"model": CfnParameter(scope, "M", default=f"us.acme.{v}").value_as_string},
    "parameter in a name": lambda scope, v: tool(
        new_function(scope, function_name=CfnParameter(scope, "N", default=v).value_as_string)
    ),
    "mapping": lambda scope, v: {
        "guardrail": CfnMapping(scope, "Map", mapping={"us-east-1": {"id": v}}).find_in_map(Aws.REGION, "id")
    },
}
OWN = {
    "description": lambda scope, v: {"description": v},
    "variable": lambda scope, v: {"variables": {"v": v}},
}
CHANGES = REPLACING | HARMLESS | UNKNOWABLE | OWN
PLACES = {
    "same": lambda stack: stack,
    "nested": lambda stack: NestedStack(stack, "Inner"),
    "other": lambda stack: new_stack(name="Other", app=stack.node.root),
}


@pytest.fixture
def deploy(folder):
    path = folder(agent_files({"instruction.md.j2": INSTRUCTION + "{{ v }}"}, '[variables]\nv = ""'))

    def synthesize(change, place, value):
        stack = new_stack()
        PromptedAgent(
            stack, "Agent", prompts=path, user_input=True, **CHANGES[change](PLACES[place](stack), value)
        )
        result = Synthesized(stack)
        result.live = result.one("AgentAlias")["Description"]
        return result

    return synthesize


@pytest.mark.parametrize("change", REPLACING)
def test_replacing_what_a_version_refers_to_moves_live(deploy, change):
    before, after = (deploy(change, "same", value) for value in "ab")
    assert (before.live != after.live, after.warnings) == (True, [])


@pytest.mark.parametrize("change", HARMLESS)
def test_an_update_in_place_does_not_move_live(deploy, change):
    assert deploy(change, "same", "a").live == deploy(change, "same", "b").live


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(sorted(CHANGES.keys() - HARMLESS.keys())),
    st.sampled_from(sorted(PLACES)),
    st.sampled_from(["ab", "ba", "bc", "aa"]),
)
def test_whatever_differs_moves_live_and_diff_reports_it(deploy, change, place, values):
    if change in UNKNOWABLE and change != "parameter in a name":
        place = "same"  # the CDK cannot share a parameter or a mapping as it is
    before, after = (deploy(change, place, value) for value in values)
    differs = values[0] != values[1]
    assert after.warnings == []
    assert (before.live != after.live, "UpdatedAt" in str(after.live)) == (
        differs and change not in UNKNOWABLE,
        change in UNKNOWABLE,
    )
    assert main(["diff", str(before.directory), str(after.directory)]) == int(differs)


def test_an_agent_in_a_nested_stack_follows_its_parents_function(folder):
    def live(name):
        from aws_cdk.assertions import Template

        inner = NestedStack(new_stack(), "Inner")
        PromptedAgent(
            inner,
            "A",
            prompts=folder(agent_files()),
            **tool(new_function(inner.node.scope, function_name=name)),
        )
        return Template.from_stack(inner).find_resources("AWS::Bedrock::AgentAlias")

    assert live("a") != live("b")


def test_a_replaced_collaborator_moves_its_supervisor(agent):
    def live(id):
        stack = new_stack()
        member = agent(scope=stack, id="Member")
        member.cfn_agent.override_logical_id(id)
        agent(scope=stack, collaborators=[Collaborator(member, "Bills.")])
        return Synthesized(stack).all("AgentAlias")[1]["Description"]

    assert live("One") != live("Two")


@pytest.mark.parametrize(
    ("value", "follows"), [({"Fn::ImportValue": "Shared"}, True), ({"Ref": "Old"}, True), (None, False)]
)
def test_live_follows_what_cloudformation_notices_and_the_rest_is_warned_of(agent, stack, value, follows):
    agent(guardrail=Token.as_string(value or {"Fn::Join": ["", ["{{resolve:ssm:id}}"]]}))
    result = Synthesized(stack)
    assert deployed(result.one("AgentAlias")["Description"]).endswith(".UpdatedAt>") is follows
    assert result.warnings == ([] if follows else ["deploy-time-value"])


def test_diff_and_import_see_a_parameter_in_a_template(agent, capsys, tmp_path):
    def synthesize(default):
        branch = CfnParameter(stack := new_stack(), "Branch", default=default).value_as_string
        agent({"ORCHESTRATION/prefix.md.j2": "At {{ branch }}."}, scope=stack, variables={"branch": branch})
        return str(Synthesized(stack).directory)

    main(["diff", synthesize("North"), quoted := synthesize('"South"')])
    assert re.search('live will move to a new version(?s:.*)At .*"South"', capsys.readouterr().out)
    main(["import", quoted, str(tmp_path / "imported")])
    assert system_of(spec_of(tmp_path / "imported")).startswith('At "South".')


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
@pytest.mark.parametrize("keyword", ["model", "guardrail"])
def test_under_a_gate_a_parameter_may_not_decide_a_right(agent, kind, keyword):
    def deploy(make_value, settings=""):
        stack, files = new_stack(), {"cases.yaml": "cases:\n  - {ask: Hi, contains: Hello}"}
        made = agent(files, settings, scope=stack, kind=kind, gate=Gate(), **{keyword: make_value(stack)})
        return re.findall(r"error\[([\w-]+)", "".join(made.node.validate()))

    def parameter(stack):
        return CfnParameter(stack, "Given").value_as_string

    assert deploy(parameter) == ["gate-parameter"]
    assert deploy(parameter, 'ignore = ["gate-parameter"]') == []
    assert deploy(lambda stack: Fn.import_value("Shared")) == []


def test_the_create_only_table_is_cloudformations():
    from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

    for type, names in CREATE_ONLY.items():
        schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", type).schema
        paths = schema.get("createOnlyProperties", []) + schema.get("conditionalCreateOnlyProperties", [])
        assert {path.split("/")[2] for path in paths} == set(names), type


def test_reordering_functions_moves_live_and_reordering_groups_does_not(agent):
    one, two = ToolSpec("one", "One."), ToolSpec("two", "Two.")

    def live(*groups):
        stack = new_stack()
        agent(scope=stack, tools=[ClientTools(functions=group) for group in groups])
        return Synthesized(stack).one("AgentAlias")

    assert live([one, two]) != live([two, one])
    assert live([one], [two]) == live([two], [one])

"""A pinned version keeps the rights and the variants that it needs."""

import pytest
from aws_cdk import Aws, CfnMapping, CfnParameter, CfnResource, NestedStack
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_ssm as ssm

from helpers import INSTRUCTION, NOVA, agent_files
from prompted_agent import KnowledgeBase, LambdaTools, PromptedAgent
from prompted_agent.cli import main
from synthesis import ACCOUNT, Synthesized, bundles_of, get_weather, new_function, new_stack

VARIANT = {"variants/role/staff.md": "Give 5% off."}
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


def test_a_pinned_version_can_keep_what_it_needs_and_diff_says_when_it_does_not(agent, capsys):
    def deploy(is_old, keeps=False):
        stack = new_stack()
        function = new_function(stack)
        old = {
            "model": NOVA,
            "guardrail": "abc123",
            "knowledge_bases": [KnowledgeBase("KB12345678", "Rules.")],
        }
        made = agent(scope=stack, **(old | tool(function) if is_old else {}))
        made.add_alias("production", version=1)
        if keeps:
            made.keep_access(
                model=NOVA, guardrail="abc123", knowledge_bases=["KB12345678"], functions=[function]
            )
        return Synthesized(stack)

    first, lossy, kept = deploy(True), deploy(False), deploy(False, keeps=True)
    main(["diff", str(first.directory), str(lossy.directory)])
    lost = capsys.readouterr().out
    for action in (
        "bedrock:InvokeModel",
        "bedrock:ApplyGuardrail",
        "bedrock:Retrieve",
        "lambda:InvokeFunction",
    ):
        assert f"production is pinned, and loses {action} on " in lost
    main(["diff", str(first.directory), str(kept.directory)])
    assert "loses" not in capsys.readouterr().out
    assert kept.id_of("Permission") == first.id_of("Permission")


def test_a_pinned_alias_does_not_get_the_drafts_variants_in_silence(agent, stack):
    made = agent(VARIANT)
    made.add_alias("beta").connect(new_function(stack, "A"))
    assert Synthesized(stack).warnings == []
    made.add_alias("production", version=1).connect(new_function(stack, "B"))
    assert Synthesized(stack).warnings == ["pin-bypassed"]


def test_a_pinned_alias_can_be_given_its_own_variants(agent, stack, folder):
    released = folder(agent_files({"variants/role/staff.md.j2": "Give {{ v }} off."}), "v1")
    made = agent({"variants/role/staff.md.j2": "Give all {{ v }} off."}, variables={"v": "1%"})
    made.add_alias("production", version=1).connect(new_function(stack), prompts=released)
    result = Synthesized(stack)
    assert [each["variants"] for each in bundles_of(result).values()] == [
        {"role": {"staff": ["Give 1% off."]}}
    ]
    assert result.warnings == []

"""An edit goes live or a warning says why not, and nothing that is live loses what it needs."""

import json
import subprocess
import sys

import aws_cdk.aws_bedrock_alpha as alpha
import jsii
import pytest
from aws_cdk import App, Aspects, Aws, CfnMapping, CfnParameter, CfnResource, Fn, IAspect, NestedStack
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_ssm as ssm
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import INSTRUCTION, NOVA, SONNET, agent_files
from prompted_agent import (
    ClientTools,
    Collaborator,
    KnowledgeBase,
    LambdaTools,
    Memory,
    PromptedAgent,
    PromptedHarness,
    PromptError,
    ToolSpec,
)
from prompted_agent.cli import main
from prompted_agent.cloudformation._replacement import CREATE_ONLY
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

BOTH = pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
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


@pytest.mark.parametrize("change", REPLACING)
def test_replacing_what_a_version_refers_to_moves_live(deploy, change):
    before, after = (deploy(change, "same", value) for value in "ab")
    assert (before.live != after.live, after.warnings) == (True, [])


@pytest.mark.parametrize("change", HARMLESS)
def test_an_update_in_place_does_not(deploy, change):
    assert deploy(change, "same", "a").live == deploy(change, "same", "b").live


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(sorted(CHANGES.keys() - HARMLESS.keys())),
    st.sampled_from(sorted(PLACES)),
    st.sampled_from(["ab", "ba", "bc", "aa"]),
)
def test_whatever_differs_moves_live_or_is_warned_of_and_diff_reports_it(deploy, change, place, values):
    if change in UNKNOWABLE and change != "parameter in a name":
        place = "same"  # the CDK cannot share a parameter or a mapping as it is
    before, after = (deploy(change, place, value) for value in values)
    differs = values[0] != values[1]
    is_warned = "deploy-time-value" in after.warnings
    assert (before.live != after.live, is_warned) == (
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
    "value", [lambda: Fn.import_value("Shared"), lambda: "{{resolve:ssm:id}}", lambda: Fn.ref("Old")]
)
def test_what_only_cloudformation_knows_is_warned_of(agent, stack, value):
    from aws_cdk import Token

    agent(
        guardrail=Token.as_string(Token.as_any(value()))
        if "{{" not in value()
        else Token.as_string({"Fn::Join": ["", [value()]]})
    )
    assert Synthesized(stack).warnings == ["deploy-time-value"]


def test_the_create_only_table_is_cloudformations():
    from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

    for type, names in CREATE_ONLY.items():
        schema = PROVIDER_SCHEMA_MANAGER.get_resource_schema("us-east-1", type).schema
        paths = schema.get("createOnlyProperties", []) + schema.get("conditionalCreateOnlyProperties", [])
        assert {path.split("/")[2] for path in paths} == set(names), type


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


def bundles_of(result):
    layer = result.asset(result.one("LayerVersion")["Content"]["S3Key"])
    return {
        file.stem: json.loads(file.read_bytes()) for file in layer.glob("python/prompted_agent_bundles/*")
    }


def test_a_pinned_alias_does_not_get_the_drafts_variants_in_silence(agent, stack):
    made = agent(VARIANT)
    made.add_alias("beta").connect(new_function(stack, "A"))
    assert Synthesized(stack).warnings == []
    made.add_alias("production", version=1).connect(new_function(stack, "B"))
    assert Synthesized(stack).warnings == ["pin-bypassed"]


def test_it_can_be_given_its_own(agent, stack, folder):
    released = folder(agent_files({"variants/role/staff.md.j2": "Give {{ v }} off."}), "v1")
    made = agent({"variants/role/staff.md.j2": "Give all {{ v }} off."}, variables={"v": "1%"})
    made.add_alias("production", version=1).connect(new_function(stack), prompts=released)
    result = Synthesized(stack)
    assert [each["variants"] for each in bundles_of(result).values()] == [
        {"role": {"staff": ["Give 1% off."]}}
    ]
    assert result.warnings == []


PROFILE = f"arn:aws:bedrock:us-east-1:{ACCOUNT}:guardrail-profile/us.guardrail.v1:0"


def cross_region(stack, arn=PROFILE):
    return new_guardrail(stack, cross_region_config={"guardrailProfileArn": arn})


@BOTH
@pytest.mark.parametrize(
    ("guardrail", "id"),
    [
        (cross_region, "us.guardrail.v1:0"),
        (lambda stack: cross_region(stack).attr_guardrail_id, "us.guardrail.v1:0"),
        (lambda stack: cross_region(stack, PROFILE.replace("us-east-1", stack.region)), "us.guardrail.v1:0"),
        (
            lambda stack: bedrock.CfnGuardrailVersion(
                stack, "V", guardrail_identifier=cross_region(stack).attr_guardrail_id
            ),
            "us.guardrail.v1:0",
        ),
        (
            lambda stack: alpha.Guardrail(
                stack, "G", guardrail_name="g", cross_region_config={"guardrail_profile_arn": PROFILE}
            ),
            "us.guardrail.v1:0",
        ),
        (lambda stack: cross_region(stack, CfnParameter(stack, "P").value_as_string), "*"),
    ],
)
def test_a_cross_region_guardrails_profile_may_be_applied(agent, stack, kind, guardrail, id):
    agent(kind=kind, guardrail=guardrail(stack))
    assert (
        f"arn:<Partition>:bedrock:*:<AccountId>:guardrail-profile/{id}"
        in Synthesized(stack).grants()["bedrock:ApplyGuardrail"]
    )


@BOTH
@pytest.mark.parametrize("stabilizes", [True, False])
@pytest.mark.parametrize("has_layer", [True, False])
def test_an_aspect_can_connect(agent, kind, stabilizes, has_layer):
    stack = new_stack(app=App(context={"@aws-cdk/core:aspectStabilization": stabilizes}))
    if has_layer:
        agent(
            id="First",
            scope=stack,
            tools=[LambdaTools(new_function(stack, "Tool"), functions=[get_weather])],
        )
    made = agent(VARIANT, scope=stack, kind=kind)
    function = new_function(stack, "Caller")

    @jsii.implements(IAspect)
    class Connect:
        def visit(self, node):
            if node is function:
                made.connect(node)

    Aspects.of(stack).add(Connect())
    result = Synthesized(stack)
    assert list(bundles_of(result)) == [
        result.all("Function")[-1]["Environment"]["Variables"]["PROMPTED_AGENT_BUNDLE"]
    ]


@BOTH
@pytest.mark.parametrize("is_given", [True, False])
def test_customized_roles_leave_no_policy(agent, stack, kind, is_given):
    names = ["Agent/Role", "Agent/Gateway/Role", "Own"]
    iam.Role.customize_roles(stack, use_precreated_roles={f"Shop/{name}": "made-by-hand" for name in names})
    role = iam.Role(stack, "Own", assumed_by=iam.AnyPrincipal()) if is_given else None
    made = agent(kind=kind, memory=Memory(), role=role, **tool(FUNCTION_ARN))
    made.add_to_role_policy(iam.PolicyStatement(actions=["s3:ListBucket"], resources=["*"]))
    result = Synthesized(stack)
    assert [each["Type"] for each in result.resources.values() if each["Type"].startswith("AWS::IAM")] == []
    report = (result.directory / "iam-policy-report.txt").read_text()
    assert "bedrock:InvokeModel" in report and "s3:ListBucket" in report


@BOTH
@pytest.mark.parametrize(
    "key",
    [
        lambda stack: kms.Alias.from_alias_name(stack, "K", "alias/mail"),
        lambda stack: kms.Key(stack, "K").add_alias("mail"),
    ],
)
def test_an_alias_is_no_key(agent, stack, kind, key):
    agent(kind=kind, encryption_key=key(stack), memory=Memory())
    assert errors_of(stack) == ["argument-invalid"]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (PromptedHarness, f"{Aws.STACK_NAME}-x"),
        (PromptedHarness, f"1{Aws.REGION}"),
        (PromptedAgent, f"{Aws.REGION} x"),
    ],
    ids=range(3),
)
def test_the_text_around_a_token_is_judged(agent, stack, kind, name):
    agent(kind=kind, agent_name=name)
    assert errors_of(stack) == ["name-invalid"]


@pytest.mark.parametrize(("stack_name", "warnings"), [("my-shop", ["name-invalid"]), ("Shop", [])])
def test_so_is_the_stacks_own_name(agent, stack_name, warnings):
    stack = new_stack(name=stack_name)
    agent(scope=stack, kind=PromptedHarness, agent_name=f"{Aws.STACK_NAME}_x")
    assert Synthesized(stack).warnings == warnings


@pytest.mark.parametrize(
    ("kind", "service", "warnings"),
    [
        (PromptedHarness, "bedrock", ["role-trust"]),
        (PromptedAgent, "bedrock-agentcore", ["role-trust"]),
        (PromptedHarness, "bedrock-agentcore", []),
    ],
)
def test_a_role_has_to_trust_the_service(agent, stack, kind, service, warnings):
    agent(kind=kind, role=iam.Role(stack, "R", assumed_by=iam.ServicePrincipal(f"{service}.amazonaws.com")))
    assert Synthesized(stack).warnings == warnings


@pytest.mark.parametrize(
    "schema",
    [
        lambda stack: "s3://schemas/v1/orders.yaml",
        lambda stack: alpha.ApiSchema.from_s3_file(
            s3.Bucket.from_bucket_name(stack, "B", "schemas"), "v1/orders.yaml"
        ),
    ],
)
def test_a_schema_in_s3_deploys_and_can_be_read(agent, stack, schema):
    agent(tools=[LambdaTools(FUNCTION_ARN, openapi=schema(stack))])
    result = Synthesized(stack)
    [group] = result.one("Agent")["ActionGroups"]
    assert group["ApiSchema"] == {"S3": {"S3BucketName": "schemas", "S3ObjectKey": "v1/orders.yaml"}}
    assert result.grants()["s3:GetObject"] == ["arn:<Partition>:s3:::schemas/v1/orders.yaml"]
    assert (group["ActionGroupName"], lint(result.template)) == ("orders", [])


def test_the_alpha_modules_other_schemas_are_read(agent, stack, tmp_path):
    from released.folders import OPENAPI

    (tmp_path / "tickets.yaml").write_text(OPENAPI)
    local = alpha.ApiSchema.from_local_asset(str(tmp_path / "tickets.yaml"))
    for id, schema in enumerate([alpha.ApiSchema.from_inline(OPENAPI), local, local]):
        agent(id=f"A{id}", tools=[ClientTools(openapi=schema)])
    payloads = [each["ActionGroups"][0]["ApiSchema"]["Payload"] for each in Synthesized(stack).all("Agent")]
    assert [json.loads(payload)["info"]["title"] for payload in payloads] == ["Tickets"] * 3


def test_what_is_no_schema_or_cannot_be_marked_is_named(agent, stack):
    with pytest.raises(PromptError, match="openapi is 3"):
        agent(tools=[ClientTools(openapi=3)], scope=new_stack())
    agent(tools=[ClientTools(openapi="s3://b/k.json", confirm=["pay"])])
    assert errors_of(stack) == ["tool-confirm"]


def test_the_order_of_functions_counts_and_that_of_groups_does_not(agent):
    one, two = ToolSpec("one", "One."), ToolSpec("two", "Two.")

    def live(*groups):
        stack = new_stack()
        agent(scope=stack, tools=[ClientTools(functions=group) for group in groups])
        return Synthesized(stack).one("AgentAlias")

    assert live([one, two]) != live([two, one])
    assert live([one], [two]) == live([two], [one])


@BOTH
def test_a_finding_names_the_line_that_made_a_subclass(folder, stack, kind):
    class Company(kind):
        def __init__(self, scope, id, **options):
            super().__init__(scope, id, **options)

    class Team(Company):
        def __init__(this, *arguments, **options):
            super().__init__(*arguments, **options)

    with pytest.raises(PromptError) as refused:
        Team(stack, "A", prompts=folder(agent_files()), memory=3)
    assert refused.value.findings[0].line == refused.traceback[0].lineno + 1


HOOKED = """
import sys
from aws_cdk import App, Stack
from prompted_agent import PromptedAgent, PromptError
def hook(*error):
    print("hook saw", error[0].__name__)
    sys.__excepthook__(*error)
sys.excepthook = hook
app = App()
stack = Stack(app, "S")
try:
    PromptedAgent(stack, "Caught", prompts="missing")
except PromptError:
    assert sys.excepthook is hook
PromptedAgent(stack, "A", prompts=sys.argv[1])
app.synth()
"""


@pytest.mark.parametrize(
    ("files", "kind"), [({"agent.toml": "="}, "PromptError"), ({"instruction.md": "Hi"}, "RuntimeError")]
)
def test_a_users_hook_sees_every_uncaught_error_and_the_finding_comes_last(folder, files, kind):
    done = subprocess.run(
        [sys.executable, "-c", HOOKED, folder(agent_files(files))], capture_output=True, text=True
    )
    assert done.stdout == f"hook saw {kind}\n"
    assert " Fix: " in done.stderr.rstrip().splitlines()[-1]


@BOTH
@pytest.mark.parametrize(
    "files",
    [
        {"ORCHESTRATION/suffix.md": 'Say "cheap".'},
        {"variants/a/b.md": 'Say "cheap".'},
        {"ORCHESTRATION/examples.md": 'Human: a\nAI: Say "cheap".'},
    ],
)
def test_a_teams_rule_sees_all_that_reaches_the_model(agent, kind, files):
    prompts = agent(files, kind=kind).prompts
    assert any('Say "cheap".' in text for text in prompts.texts.values())
    assert INSTRUCTION in prompts.system
    assert ('Say "cheap".' in prompts.system) or "ORCHESTRATION/suffix.md" not in files
    assert prompts.variants == ({"a": {"b": 'Say "cheap".'}} if "variants/a/b.md" in files else {})
    assert prompts.model == SONNET

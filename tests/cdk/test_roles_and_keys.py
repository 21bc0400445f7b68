"""Roles, keys and guardrails that the user brings."""

import aws_cdk.aws_bedrock_alpha as alpha
import pytest
from aws_cdk import CfnParameter
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms

from prompted_agent import LambdaTools, Memory, PromptedAgent, PromptedHarness
from synthesis import ACCOUNT, FUNCTION_ARN, Synthesized, errors_of, get_weather

BOTH = pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])


def new_guardrail(scope, **options):
    return bedrock.CfnGuardrail(
        scope, "G", name="g", blocked_input_messaging="No", blocked_outputs_messaging="No", **options
    )


def tool(function):
    return {"tools": [LambdaTools(function, functions=[get_weather], layer=False)]}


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
def test_a_kms_alias_is_refused_as_the_encryption_key(agent, stack, kind, key):
    agent(kind=kind, encryption_key=key(stack), memory=Memory())
    assert errors_of(stack) == ["argument-invalid"]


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

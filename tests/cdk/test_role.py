import pytest
from aws_cdk import CfnParameter
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_bedrock_alpha as alpha
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms

from helpers import SONNET
from prompted_agent import Collaborator, Memory
from synthesis import ACCOUNT, Synthesized, deployed, lint, new_stack

HERE = "arn:<Partition>:bedrock:<Region>:<AccountId>"
NOVA = "amazon.nova-pro-v1:0"
BARE_NOVA = [f"arn:<Partition>:bedrock:<Region>::foundation-model/{NOVA}"]
ROUTED_NOVA = f"arn:<Partition>:bedrock:*::foundation-model/{NOVA}"
PROVISIONED = f"arn:aws:bedrock:us-east-1:{ACCOUNT}:provisioned-model/abc123"
APPLICATION = f"arn:aws:bedrock:us-east-1:{ACCOUNT}:application-inference-profile/abc123"
US = alpha.CrossRegionInferenceProfileRegion.US
ALPHA_NOVA = alpha.BedrockFoundationModel.AMAZON_NOVA_PRO_V1
NOVA_ID = bedrock.FoundationModelIdentifier.AMAZON_NOVA_PRO_V1_0


def l1_profile(stack):
    source = {"copyFrom": f"arn:aws:bedrock:us-east-1::foundation-model/{NOVA}"}
    return bedrock.CfnApplicationInferenceProfile(stack, "P", inference_profile_name="p", model_source=source)


MODELS = {
    "id": (lambda stack: NOVA, BARE_NOVA),
    "profile": (lambda stack: f"us.{NOVA}", [f"{HERE}:inference-profile/us.{NOVA}", ROUTED_NOVA]),
    "provisioned": (lambda stack: PROVISIONED, [PROVISIONED]),
    "identifier": (lambda stack: NOVA_ID, BARE_NOVA),
    "foundation model": (
        lambda stack: bedrock.FoundationModel.from_foundation_model_id(stack, "M", NOVA_ID),
        BARE_NOVA,
    ),
    "provisioned model": (
        lambda stack: bedrock.ProvisionedModel.from_provisioned_model_arn(stack, "M", PROVISIONED),
        [PROVISIONED],
    ),
    "L1 profile": (l1_profile, ["<P.InferenceProfileArn>", ROUTED_NOVA]),
    "alpha model": (lambda stack: ALPHA_NOVA, BARE_NOVA),
    "alpha cross-region": (
        lambda stack: alpha.CrossRegionInferenceProfile.from_config(geo_region=US, model=ALPHA_NOVA),
        [f"{HERE}:inference-profile/us.{NOVA}", ROUTED_NOVA],
    ),
    "alpha application": (
        lambda stack: alpha.ApplicationInferenceProfile(
            stack, "P", application_inference_profile_name="p", model_source=ALPHA_NOVA
        ),
        ["<P4E0919BE.InferenceProfileArn>", ROUTED_NOVA],
    ),
}


@pytest.mark.parametrize(("model", "expected"), MODELS.values(), ids=MODELS)
def test_the_role_may_invoke_exactly_its_model(agent, stack, model, expected):
    agent(model=model(stack))
    result = Synthesized(stack)
    assert result.grants()["bedrock:InvokeModel"] == expected
    assert result.grants()["bedrock:InvokeModelWithResponseStream"] == expected
    assert result.resources[result.id_of("Agent")]["DependsOn"] == [result.id_of("Policy")]
    assert result.warnings == []


def test_an_unknown_model_behind_a_profile_is_reached_only_through_it(agent, stack):
    agent(model=APPLICATION)
    own, behind, _ = Synthesized(stack).one("Policy")["PolicyDocument"]["Statement"]
    assert own["Resource"] == APPLICATION
    assert deployed(behind["Resource"]).endswith("::foundation-model/*")
    assert behind["Condition"] == {"StringEquals": {"bedrock:InferenceProfileArn": APPLICATION}}


def test_a_parameter_may_turn_out_to_be_an_id_a_profile_or_an_arn(agent, stack):
    agent(model=CfnParameter(stack, "Model").value_as_string)
    result = Synthesized(stack)
    resources = result.one("Policy")["PolicyDocument"]["Statement"][0]["Resource"]
    assert BARE_NOVA[0] in deployed(resources, Model=NOVA)
    assert f"{HERE}:inference-profile/{SONNET}" in deployed(resources, Model=SONNET)
    assert set(deployed(resources, Model=PROVISIONED)) == {PROVISIONED}
    assert lint(result.template) == []


def test_trust_is_limited_to_this_accounts_agents_in_any_partition(agent):
    stack = new_stack("us-gov-west-1")
    agent(scope=stack, model=f"us-gov.{NOVA}")
    [trust] = Synthesized(stack).one("Role")["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"Service": "bedrock.amazonaws.com"}
    assert trust["Condition"]["StringEquals"] == {"aws:SourceAccount": ACCOUNT}
    assert (
        deployed(trust["Condition"]["ArnLike"]["aws:SourceArn"])
        == f"arn:<Partition>:bedrock:us-gov-west-1:{ACCOUNT}:agent/*"
    )


def test_a_role_of_another_stack_can_serve_a_supervisor_and_its_collaborator(agent, stack):
    roles = new_stack(app=stack.node.root, name="Roles")
    role = iam.Role(roles, "Role", assumed_by=iam.ServicePrincipal("bedrock.amazonaws.com"))
    agent(role=role, collaborators=[Collaborator(agent(id="Clerk", role=role), "Filing.")])
    result = Synthesized(stack)
    assert result.all("Role") == []
    assert len({policy["PolicyName"] for policy in result.all("Policy")}) == 2
    assert lint(result.template) == []


def test_an_immutable_role_is_left_alone(agent, stack):
    made = agent(
        role=iam.Role.from_role_arn(stack, "Role", f"arn:aws:iam::{ACCOUNT}:role/theirs", mutable=False)
    )
    made.add_to_role_policy(iam.PolicyStatement(actions=["s3:GetObject"], resources=["*"]))
    result = Synthesized(stack)
    assert result.all("Policy") == []
    assert lint(result.template) == []


def test_the_agent_is_grantable(agent, stack):
    made, key = agent(), kms.Key(stack, "Key")
    key.grant_decrypt(made)
    made.add_to_role_policy(iam.PolicyStatement(actions=["s3:GetObject"], resources=["arn:aws:s3:::b/k"]))
    result = Synthesized(stack)
    assert "kms:Decrypt" in result.grants("AgentRoleDefaultPolicy")
    assert result.grants()["s3:GetObject"] == ["arn:aws:s3:::b/k"]


def test_a_key_serves_the_agent_its_memory_and_its_callers(agent, stack):
    agent(encryption_key=kms.Key(stack, "Key"), memory=Memory()).grant_invoke(iam.User(stack, "User"))
    result = Synthesized(stack)
    arn = f"<{result.id_of('Key')}.Arn>"
    assert deployed(result.one("Agent")["CustomerEncryptionKeyArn"]) == arn
    assert result.grants()["kms:Decrypt"] == result.grants("UserDefault")["kms:Decrypt"] == [arn]
    assert result.one("Key")["KeyPolicy"]["Statement"][1]["Principal"] == {"Service": "bedrock.amazonaws.com"}
    assert lint(result.template) == []

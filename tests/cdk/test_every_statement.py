"""Every IAM statement that the library writes, whole: its actions, its resources and its conditions.

Each app's statements are in statements/NAME.txt. Whoever changes one of those files changes who may do what.
"""

import re
from pathlib import Path

import pytest
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from constructs import Construct

import prompted_agent as ours
from harness import everything
from helpers import NOVA, agent_files
from synthesis import (
    ACCOUNT,
    ALIAS_ARN,
    FUNCTION_ARN,
    Synthesized,
    conditions_of,
    deployed,
    get_weather,
    listed,
    new_stack,
)

JUDGED = {"cases.yaml": "cases: [{ask: Hi, judge: It is polite.}]"}
HERE = f"us-east-1:{ACCOUNT}"
ENDPOINT_ARN = f"arn:aws:bedrock-agentcore:{HERE}:harness/fines-abcde12345/harness-endpoint/live"


def guardrail(scope):
    return bedrock.CfnGuardrail(
        scope,
        "Rail",
        name="rail",
        blocked_input_messaging="No",
        blocked_outputs_messaging="No",
        kms_key_arn=f"arn:aws:kms:{HERE}:key/rail",
        cross_region_config={
            "guardrailProfileArn": f"arn:aws:bedrock:{HERE}:guardrail-profile/us.guardrail.v1:0"
        },
    )


def agent(stack, folder):
    theirs, path = Construct(stack, "Theirs"), folder(agent_files(JUDGED))
    member = ours.PromptedAgent(
        stack,
        "Member",
        prompts=path,
        model="amazon.nova-pro-v1:0",
        encryption_key=kms.Key.from_key_arn(theirs, "MemberKey", f"arn:aws:kms:{HERE}:key/member"),
    )
    large = everything.SCHEMA | {"info": {"title": "Loans", "version": "1", "description": "Long. " * 6000}}
    made = ours.PromptedAgent(
        stack,
        "Agent",
        prompts=path,
        tools=[
            ours.LambdaTools(FUNCTION_ARN, functions=[get_weather]),
            ours.ClientTools(openapi="s3://schemas/orders.yaml"),
            ours.ClientTools(openapi=large),
        ],
        knowledge_bases=[ours.KnowledgeBase("KB12345678", "Rules.")],
        guardrail=guardrail(theirs),
        memory=ours.Memory(),
        encryption_key=kms.Key(stack, "Key"),
        collaborators=[ours.Collaborator(member, "Fines."), ours.Collaborator(ALIAS_ARN, "Bills.")],
        custom_orchestration=f"{FUNCTION_ARN}-loop",
        gate=ours.Gate(judge_model=NOVA),
    )
    made.keep_access(
        model=NOVA, guardrail="old123", knowledge_bases=["KBOLD45678"], functions=[f"{FUNCTION_ARN}-old"]
    )
    made.grant_invoke(iam.User(stack, "Caller"))


def models(stack, folder):
    for id, name in {
        "Hidden": "application-inference-profile/abc123",
        "Provisioned": "provisioned-model/abc123456789",
    }.items():
        ours.PromptedAgent(stack, id, prompts=folder(agent_files()), model=f"arn:aws:bedrock:{HERE}:{name}")


def harness_with_everything(stack, folder):
    everything.build(stack, folder(everything.FILES))


def harness_with_a_gate(stack, folder):
    """It also has what `everything` cannot have beside its own choices."""
    theirs = Construct(stack, "Theirs")
    memory = agentcore.CfnMemory(
        theirs,
        "Memory",
        name="notes",
        event_expiry_duration=7,
        encryption_key_arn=f"arn:aws:kms:{HERE}:key/notes",
    )
    made = ours.PromptedHarness(
        stack,
        "Agent",
        prompts=folder(agent_files(JUDGED, 'target = "harness"')),
        model="openai.gpt-5.4",
        memory=memory,
        skills=["s3://shelf/loans"],
        built_ins=["read"],
        browser=f"arn:aws:bedrock-agentcore:{HERE}:browser-custom/own-abcde12345",
        knowledge_bases=[ours.KnowledgeBase("KB12345678", "Rules.", managed=True)],
        collaborators=[ours.Collaborator(ENDPOINT_ARN, "Fines.")],
        vpc_subnets=["subnet-12345678"],
        security_groups=["sg-12345678"],
        file_systems=[
            ours.FileSystem(
                "/mnt/a",
                f"arn:aws:s3files:{HERE}:file-system/fs-0123456789abcdef0/access-point/fsap-0123456789abcdef0",
            )
        ],
        gate=ours.Gate(judge_model=NOVA),
    )
    made.keep_access(functions=[f"{FUNCTION_ARN}-old"])
    made.grant_invoke(iam.User(stack, "Caller"))


def describe_statement(statement):
    [(_, who)] = statement.get("Principal", {"": ""}).items()
    yield f"  {statement['Effect']} {' '.join(listed(statement['Action']))}"
    if who:
        yield f"    to {deployed(who)}"
    for resource in listed(statement.get("Resource", [])):
        yield f"    on {deployed(resource)}"
    for condition in conditions_of(statement).split(" if ")[1:]:
        yield f"    if {condition}"


def describe_rights(result):
    for id, resource in result.resources.items():
        if id.startswith(("Theirs", "Custom", "LogRetention")):  # the user's, and the CDK's own helpers
            continue
        properties = resource.get("Properties", {})
        if resource["Type"] == "AWS::Lambda::Permission":
            yield id
            yield from (f"  {name} {deployed(value)}" for name, value in properties.items())
        for name in ("AssumeRolePolicyDocument", "PolicyDocument", "KeyPolicy"):
            if name in properties:
                holders = [*properties.get("Roles", []), *properties.get("Users", [])]
                yield " of ".join([id, *map(deployed, holders)])
                yield from (f"  managed {deployed(each)}" for each in properties.get("ManagedPolicyArns", []))
                for statement in properties[name]["Statement"]:
                    yield from describe_statement(statement)


@pytest.mark.parametrize("app", [agent, models, harness_with_everything, harness_with_a_gate])
def test_each_role_key_and_function_gets_exactly_these_statements(folder, app, request):
    stack = new_stack("us-east-1")
    app(stack, folder)
    result = Synthesized(stack)
    text = "\n".join(describe_rights(result)).replace("<Partition>", "aws").replace(HERE, "HERE")
    # Without the hashes of assets and logical ids.
    text = re.sub("[0-9a-f]{64}", "HASH", text)
    for id in result.resources:
        text = text.replace(id, re.sub("[0-9A-F]{8}([0-9a-f]{12})?$", "", id))
    expected = Path(__file__).parent / "statements" / f"{app.__name__}.txt"
    if request.config.option.update_snapshots:
        expected.write_text(f"{text}\n")
    assert text.splitlines() == expected.read_text().splitlines()

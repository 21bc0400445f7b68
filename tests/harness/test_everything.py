"""Every feature at once: what AWS's tools say of it, and that nothing of the service is forgotten."""

import json
import re

import pytest
from aws_cdk.aws_bedrockagentcore import CfnHarness, CfnHarnessProps
from cdk_nag import AwsSolutionsChecks

from end_to_end.emulated_agentcore import as_request
from harness import everything
from helpers import read_page
from prompted_agent import GatewayTools, OAuth
from prompted_agent.files import walk_values
from synthesis import ACCOUNT, Synthesized, deployed, lint, new_stack


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("everything")
    for name, text in everything.FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    stack = new_stack()
    everything.build(stack, root)
    return stack, Synthesized(stack)


def test_cfn_lint_and_the_cdks_validator_pass(built):
    _, result = built
    # Each Lambda function of the CDK's repeats its dependency on its role.
    assert [line for line in lint(result.template) if not re.match(r"\[W3005.*Role", line)] == []
    assert result.messages == []
    report = result.directory / "validation-report.json"
    reports = json.loads(report.read_text())["pluginReports"] if report.exists() else []
    assert [found for each in reports for found in each["violations"]] == []


def test_cdk_nag_finds_only_what_the_user_made(built):
    app = built[0].node.root
    found = AwsSolutionsChecks(app).validate_scope(app).violations
    assert {each.construct_path.split("/")[1] for rule in found for each in rule.violating_resources} == {
        "Theirs"
    }


def test_each_right_is_on_its_own_resource(built):
    grants = built[1].grants()
    [bucket] = [id for id in built[1].resources if re.fullmatch("AgentSkillsBucket[0-9A-F]{8}", id)]
    point = built[1].id_of("AccessPoint")
    expected = {
        "lambda:InvokeFunction": ["<TheirsGuardEEFED5B5.Arn>"],
        "sns:Publish": ["<TheirsTopicB7E14952>"],
        "events:PutEvents": ["<TheirsBusFD4AB056.Arn>"],
        "s3:GetObject": [f"<{bucket}.Arn>/*"],
        "bedrock-agentcore:InvokeGateway": [
            "<TheirsCrm1500AC2B.GatewayArn>",
            "<AgentGatewayE35337F6.GatewayArn>",
        ],
        "secretsmanager:GetSecretValue": [
            "arn:<Partition>:secretsmanager:<Region>:<AccountId>:secret:"
            "bedrock-agentcore-identity!default/apikey/docs-*"
        ],
        "elasticfilesystem:ClientMount": [
            "arn:<Partition>:elasticfilesystem:<Region>:<AccountId>:file-system/*"
            " if elasticfilesystem:AccessPointArn ArnEquals"
            f" arn:<Partition>:elasticfilesystem:<Region>:<AccountId>:access-point/<{point}>"
        ],
    }
    assert {action: grants[action] for action in expected} == expected
    assert (
        grants["bedrock-agentcore:GetResourceApiKey"][0] == "<TheirsProviderA4580467.CredentialProviderArn>"
    )
    assert built[1].grants("AgentGatewayKeyPolicy")["kms:CreateGrant"] == ["<TheirsKey90A362EB.Arn>"]


AGENTCORE = f"arn:aws:bedrock-agentcore:us-east-1:{ACCOUNT}:"
S3_POINT = f"file-system/fs-{17 * '0'}/access-point/fsap-{17 * '0'}"
VALUES = {
    "CredentialProviderArn": AGENTCORE + "token-vault/default/apikeycredentialprovider/docs",
    "GatewayArn": AGENTCORE + "gateway/crm-abcde12345",
    "GatewayIdentifier": "crm-abcde12345",
    "HarnessId": "desk-abcde12345",
    "Version": "1",
    "Partition": "aws",
    "Region": "us-east-1",
    "AccountId": ACCOUNT,
    "GroupId": "sg-0123456789abcdef0",
    "Subnet": "subnet-0123456789abcdef0",
    "Point": "fsap-0123456789abcdef0",
    "Bucket": "skills",
    "Role": f"arn:aws:iam::{ACCOUNT}:role/desk",
    "Key": f"arn:aws:kms:us-east-1:{ACCOUNT}:key/11111111-2222-3333-4444-555555555555",
    "Topic": f"arn:aws:sns:us-east-1:{ACCOUNT}:topic",
    "Bus": f"arn:aws:events:us-east-1:{ACCOUNT}:event-bus/bus",
    "": f"arn:aws:lambda:us-east-1:{ACCOUNT}:function:tool",
}


def resolved(value):
    if isinstance(value, list):
        return list(map(resolved, value))
    if not isinstance(value, dict):
        return value
    if value.keys() & {"Ref", "Fn::GetAtt", "Fn::Join"}:
        return re.sub(
            "<.*?>", lambda name: next(VALUES[key] for key in VALUES if key in name[0]), deployed(value)
        )
    return {key: resolved(item) for key, item in value.items()}


@pytest.mark.parametrize(("kind", "count"), [("Harness", 2), ("HarnessEndpoint", 3), ("GatewayTarget", 5)])
def test_the_properties_are_valid_requests(built, kind, count):
    assert len([as_request(kind, resolved(each)) for each in built[1].all(kind)]) == count
    with pytest.raises(ValueError, match="endpointName must match"):
        as_request("HarnessEndpoint", {"HarnessId": "desk-abcde12345", "EndpointName": "a-b"})


def test_every_property_is_offered_or_listed_as_left_out(built, harness, stack):
    """The manual's table of what is left out is the list."""
    from aws_cdk import Duration, Tags

    from prompted_agent import (
        ApiKey,
        ExistingMemory,
        FileSystem,
        GitSkill,
        Hook,
        Inference,
        JwtAuthorizer,
        McpServer,
        ModelProvider,
        Step,
        Truncation,
    )

    key = ApiKey(VALUES["CredentialProviderArn"])
    tuned = {
        "inference": Inference(temperature=1, top_p=1, max_tokens=9),
        "steps": {"ORCHESTRATION": Step(request_fields={"a": 1})},
    }
    for name in ("openai", "litellm"):
        formats = {"api_format": "responses"} if name == "openai" else {}
        harness(
            id=name,
            model="a/b",
            provider=ModelProvider(name, api_key=key, api_base="https://a.example"),
            **tuned,
            **formats,
        )
    harness(
        id="Gemini",
        model="a",
        provider=ModelProvider("gemini", api_key=key),
        **tuned | {"inference": Inference(temperature=1, top_p=1, top_k=1, max_tokens=9)},
    )
    made = harness(
        model="us.amazon.nova-pro-v1:0",
        **tuned,
        memory=ExistingMemory(
            AGENTCORE + "memory/m-abcde12345",
            messages_count=5,
            retrieval_config={"/a": {"topK": 1, "relevanceScore": 0.5, "strategyId": "s"}},
        ),
        browser=AGENTCORE + "browser-custom/b-abcde12345",
        code_interpreter=AGENTCORE + "code-interpreter-custom/c-abcde12345",
        skills=[
            "aws:a/*",
            "file:///opt/a",
            GitSkill("https://a.example/a", path="a", api_key=key, username="a"),
        ],
        hooks=[
            Hook(
                event,
                VALUES[target],
                name=f"{event}{target}",
                **({} if target else {"timeout": Duration.seconds(5), "failure_mode": "deny"}),
            )
            for event in ("before_invocation", "before_tool_call", "after_tool_call", "after_invocation")
            for target in ("", "Topic", "Bus")
        ],
        tools=[McpServer("a", "https://a.example", iam_service="lambda", iam_region="us-east-1")],
        vpc_subnets=[VALUES["Subnet"]],
        security_groups=[VALUES["GroupId"]],
        file_systems=[
            FileSystem(
                "/mnt/a",
                f"arn:aws:s3files:us-east-1:{ACCOUNT}:{S3_POINT}",
            )
        ],
        truncation=Truncation(
            "summarization", preserve_recent_messages=1, summarization_system_prompt="Short."
        ),
        authorizer=JwtAuthorizer(everything.ISSUER, audiences=["a"], scopes=["b"]),
    )
    agentcore = f"arn:aws:bedrock-agentcore:us-east-1:{ACCOUNT}:"
    provider = f"{agentcore}token-vault/default/oauth2credentialprovider/crm"
    oauth = OAuth(provider, scopes=["a"], custom_parameters={"a": "b"})
    made.add_tools(GatewayTools(f"{agentcore}gateway/crm-abcde12345", name="crm", oauth=oauth))
    Tags.of(made).add("team", "desk")
    offered = {
        ".".join(part.lower() for part in path[:length] if isinstance(part, str) and part != "/a")
        for properties in (*built[1].all("Harness"), *Synthesized(stack).all("Harness"))
        for path, _ in walk_values(properties, ())
        for length in range(len(path) + 1)
    }
    section = read_page("harness.md").partition("## Left out")[2]
    listed = {name.lower() for name in re.findall(r"`([A-Z][\w.]+)`", section)}
    missing = [
        path
        for path in list_paths(CfnHarnessProps)
        if path not in offered and path.rpartition(".")[0] in offered
    ]
    assert {path.rpartition(".")[2] for path in missing} == {name.rpartition(".")[2] for name in listed}


def list_paths(struct, prefix=""):
    """Each property of an L1's struct, at any depth, in lower case."""
    for name, hint in struct.__init__.__annotations__.items():
        if name == "return":
            continue
        path = prefix + struct.__jsii_name_mapping__[name].lower()
        yield path
        for inner in set(re.findall(r"CfnHarness\.(\w+Property)", str(hint))):
            yield from list_paths(getattr(CfnHarness, inner), f"{path}.")

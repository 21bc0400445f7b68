"""What a harness's role needs, and what its callers do."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from aws_cdk import Fn, Stack
from aws_cdk import aws_iam as iam

from prompted_agent._tokens import is_token
from prompted_agent.cdk._role import (
    NO_RESOURCE,
    Statement,
    allow,
    allow_metrics,
    guardrail_statements,
    model_statements,
)
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.checks import DENIAL
from prompted_agent.files import strings_in, walk_values
from prompted_agent.findings import Finding, Location
from prompted_agent.models import ModelRef, look_up
from prompted_agent.targets.harness import HarnessArguments, HarnessSpec
from prompted_agent.tools import ApiKey, OAuth

_USE_KEY = ("kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKey")
_HOOK_ACTIONS = {"lambda": "lambda:InvokeFunction", "sns": "sns:Publish", "eventBridge": "events:PutEvents"}
_SANDBOXES = {
    "code_interpreter": """StartCodeInterpreterSession StopCodeInterpreterSession GetCodeInterpreterSession
        ListCodeInterpreterSessions InvokeCodeInterpreter""",
    "browser": """StartBrowserSession StopBrowserSession GetBrowserSession ListBrowserSessions
        UpdateBrowserStream ConnectBrowserAutomationStream ConnectBrowserLiveViewStream""",
}
_FILE_SERVICES = {
    "efsAccessPoint": ("elasticfilesystem", ("DescribeAccessPoints", "DescribeMountTargets")),
    "s3FilesAccessPoint": ("s3files", ("GetAccessPoint", "ListMountTargets")),
}
# An image's account, region and repository. The domain may be a token.
_ECR_IMAGE = re.compile(r"(.+?)\.dkr\.ecr\.([^/]+?)\.(?:amazonaws\.com[^/]*|\$\{[^/]+\})/(.+?)(?:[:@].*)?$")
_NAMED_BY_SERVICE = (
    "The service names this resource when it starts the harness; AWS's documented role has it so."
)


def list_harness_statements(
    spec: HarnessSpec, arguments: HarnessArguments, facts: StackFacts
) -> Iterator[Statement]:
    if spec.folder.model:
        yield from list_model_statements(spec.folder.model, arguments, facts)
    yield from guardrail_statements(arguments.guardrail)
    yield from _runtime_statements(arguments.name, facts)
    if arguments.denies_assume_role:
        # A caller can override the model's settings, and with them make the harness assume a role.
        yield Statement(["sts:AssumeRole"], ["*"], is_denial=True)
    for name, arn in arguments.sandboxes.items():
        anywhere = facts.arn(f"{name.replace('_', '-')}/*", "bedrock-agentcore", account="aws")
        yield allow(
            [f"bedrock-agentcore:{verb}" for verb in _SANDBOXES[name].split()],
            [arn or anywhere],
            why_wildcard=_NAMED_BY_SERVICE,
        )
    if arguments.key_arn and arguments.memory:
        yield allow(_USE_KEY, [arguments.key_arn])
    if memory := arguments.own_memory:
        yield memory_statement(memory.arn)
        if memory.key_arn:
            yield allow(_USE_KEY, [memory.key_arn])
    for hook in arguments.hooks:
        yield allow([_HOOK_ACTIONS[hook.kind]], [hook.arn])
        if hook.key_arn:
            yield allow(["kms:Decrypt", "kms:GenerateDataKey"], [hook.key_arn])
    for key in arguments.api_keys:
        yield from list_vault_statements(key, f"harness_{arguments.name}", facts)
    for source in spec.folder.listed_skills:
        if source.startswith("s3://"):
            bucket, _, prefix = source.removeprefix("s3://").partition("/")
            folder = f"{prefix.rstrip('/')}/".lstrip("/")
            yield from list_skill_statements(f"arn:{facts.partition}:s3:::{bucket}", folder)
    yield from _machine_statements(arguments, facts)


def list_model_statements(model: ModelRef, arguments: HarnessArguments, facts: StackFacts) -> list[Statement]:
    if arguments.provider is None:
        by_mantle = arguments.choose_api_format(model) != "converse_stream"
        return model_statements(model, facts, describe=False, by_mantle=by_mantle)
    # LiteLLM calls a Bedrock model with the role.
    found = re.fullmatch("bedrock/(?:converse/|invoke/)?(.+)", model.text)
    return model_statements(look_up(found[1]), facts, describe=False) if found else []


def list_vault_statements(credential: ApiKey | OAuth, identity: str, facts: StackFacts) -> list[Statement]:
    """What reading a key or a token takes. The reader's workload identity starts with `identity`."""
    action = "GetResourceOauth2Token" if isinstance(credential, OAuth) else "GetResourceApiKey"
    vault = facts.arn("token-vault/default", "bedrock-agentcore")
    resources = [str(credential.provider), vault, *_list_identities(identity, facts)]
    why = "A secret's ARN ends in random letters."
    return [
        allow([f"bedrock-agentcore:{action}"], resources, why_wildcard=_NAMED_BY_SERVICE),
        allow(["secretsmanager:GetSecretValue"], [str(credential.secret)], why_wildcard=why),
    ]


def allow_own_identity(identity: str, facts: StackFacts, *further: str) -> Statement:
    actions = [f"bedrock-agentcore:{verb}" for verb in ("GetWorkloadAccessToken", *further)]
    return allow(actions, _list_identities(identity, facts), why_wildcard=_NAMED_BY_SERVICE)


def list_skill_statements(bucket_arn: str, prefix: str) -> list[Statement]:
    return [
        allow(["s3:GetObject"], [f"{bucket_arn}/{prefix}*"], why_wildcard="A skill is a folder of files."),
        allow(["s3:ListBucket"], [bucket_arn]),
    ]


def allow_endpoint(endpoint_arn: str, harness_arn: str | None = None) -> Statement:
    """A call is authorized on the endpoint and on its harness."""
    return allow(
        ["bedrock-agentcore:InvokeHarness", "bedrock-agentcore:InvokeAgentRuntime"],
        [harness_arn or Fn.select(0, Fn.split("/harness-endpoint/", endpoint_arn)), endpoint_arn],
    )


def allow_reading_prompt(call: Statement) -> Statement:
    """A variant is added to the prompt of the version that `call` reaches."""
    return allow(["bedrock-agentcore:GetHarness", "bedrock-agentcore:GetHarnessEndpoint"], call.resources)


def check_denial(
    role: iam.IRole, policy: iam.Policy | None, stack: Stack, where: Location
) -> Iterator[Finding]:
    """The denial of sts:AssumeRole beats any grant of it."""
    documents = [each.document for each in (*role.node.children, policy) if isinstance(each, iam.Policy)]
    for _, statement in walk_values(stack.resolve(documents), ()):
        if isinstance(statement, dict) and statement.get("Effect") == "Allow":
            actions = strings_in(statement.get("Action"))
            if any(fnmatchcase("sts:assumerole", action.lower()) for action in actions):
                message = "The role is granted sts:AssumeRole, and the harness's policy denies it."
                yield DENIAL.at(
                    where, message, "Pass deny_assume_role=False, if you trust every caller with that role."
                )


def _list_identities(identity: str, facts: StackFacts) -> list[str]:
    directory = facts.arn("workload-identity-directory/default", "bedrock-agentcore")
    return [directory, f"{directory}/workload-identity/{identity}-*"]


def _machine_statements(arguments: HarnessArguments, facts: StackFacts) -> Iterator[Statement]:
    repositories = []
    if arguments.subnets is not None:
        # In a VPC, AWS's own image comes from a repository in an account of AWS.
        repositories.append(facts.arn("repository/harness-*", "ecr", account="*"))
    if image := _ECR_IMAGE.match(arguments.container_uri or ""):
        repositories.append(facts.arn(f"repository/{image[3]}", "ecr", account=image[1], region=image[2]))
    elif arguments.container_uri and is_token(arguments.container_uri):
        repositories.append(facts.arn(f"repository/{arguments.repository or '*'}", "ecr"))
    if repositories:
        pull = ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
        yield allow(
            pull, repositories, why_wildcard="The image is in a repository that is named only at deployment."
        )
        yield allow(["ecr:GetAuthorizationToken"], ["*"], why_wildcard=NO_RESOURCE)
    for mount in arguments.mounts:
        if mount.arn is None:
            continue
        service, look_ups = _FILE_SERVICES[mount.kind]
        file_systems = facts.arn("file-system/*", service)
        why = "Mounting is limited to one access point, whose file system may be known only at deployment."
        yield allow(
            [f"{service}:ClientMount", f"{service}:ClientWrite"],
            [file_systems],
            why_wildcard=why,
            ArnEquals={f"{service}:AccessPointArn": mount.arn},
        )
        # Creating the harness tests these, in requests that the condition would not match.
        yield allow([f"{service}:{verb}" for verb in look_ups], [mount.arn, file_systems], why_wildcard=why)


def _runtime_statements(name: str | None, facts: StackFacts) -> list[Statement]:
    """What the harness's own runtime needs: its image, logs, traces, metrics and identity."""
    logs = facts.arn("log-group:/aws/bedrock-agentcore/runtimes/*", "logs")
    xray = ("PutTraceSegments", "PutTelemetryRecords", "GetSamplingRules", "GetSamplingTargets")
    return [
        allow(
            [
                "ecr-public:GetAuthorizationToken",
                "sts:GetServiceBearerToken",
                *(f"xray:{name}" for name in xray),
            ],
            ["*"],
            why_wildcard=NO_RESOURCE,
        ),
        allow(
            ["logs:CreateLogGroup", "logs:CreateLogStream", "logs:DescribeLogStreams", "logs:PutLogEvents"],
            [logs],
            why_wildcard=_NAMED_BY_SERVICE,
        ),
        allow(
            ["logs:PutResourcePolicy"],  # with it, the service lets X-Ray write spans to the harness's log
            [facts.arn(f"log-group:/aws/bedrock-agentcore/runtimes/harness_{name}-*", "logs")],
            why_wildcard=_NAMED_BY_SERVICE,
        ),
        allow(["logs:DescribeLogGroups"], [facts.arn("log-group:*", "logs")], why_wildcard=NO_RESOURCE),
        allow_metrics("bedrock-agentcore"),
        allow_own_identity(f"harness_{name}", facts, "GetWorkloadAccessTokenForJWT"),
    ]


def memory_statement(arn: str) -> Statement:
    verbs = ("CreateEvent", "DeleteEvent", "GetEvent", "ListEvents", "RetrieveMemoryRecords")
    return allow([f"bedrock-agentcore:{verb}" for verb in verbs], [arn])

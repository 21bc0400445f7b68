"""What a harness's role needs."""

from collections.abc import Iterator

from prompted_agent.cdk._role import Statement, allow, guardrail_statements, model_statements
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.models import ModelRef
from prompted_agent.targets.harness import HarnessArguments

_NO_RESOURCE = "This action has no resource-level permissions."
_NAMED_BY_SERVICE = (
    "The service names this resource when it starts the harness; AWS's documented role has it so."
)


def list_harness_statements(
    model: ModelRef, arguments: HarnessArguments, facts: StackFacts
) -> Iterator[Statement]:
    yield from model_statements(model, facts, describe=False)
    yield from guardrail_statements(arguments.guardrail)
    yield from _runtime_statements(arguments.name, facts)
    if arguments.code_interpreter:
        yield _code_interpreter_statement(facts)
    if arguments.key_arn and arguments.memory:
        yield allow(["kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKey"], [arguments.key_arn])


def _runtime_statements(name: str | None, facts: StackFacts) -> list[Statement]:
    """What the harness's own runtime needs: its image, logs, traces, metrics and identity."""
    logs = facts.arn("log-group:/aws/bedrock-agentcore/runtimes/*", "logs")
    directory = facts.arn("workload-identity-directory/default", "bedrock-agentcore")
    xray = ("PutTraceSegments", "PutTelemetryRecords", "GetSamplingRules", "GetSamplingTargets")
    return [
        allow(
            [
                "ecr-public:GetAuthorizationToken",
                "sts:GetServiceBearerToken",
                *(f"xray:{name}" for name in xray),
            ],
            ["*"],
            why_wildcard=_NO_RESOURCE,
        ),
        allow(
            ["logs:CreateLogGroup", "logs:CreateLogStream", "logs:DescribeLogStreams", "logs:PutLogEvents"],
            [logs],
            why_wildcard=_NAMED_BY_SERVICE,
        ),
        allow(["logs:DescribeLogGroups"], [facts.arn("log-group:*", "logs")], why_wildcard=_NO_RESOURCE),
        allow(
            ["cloudwatch:PutMetricData"],
            ["*"],
            why_wildcard=_NO_RESOURCE,
            StringEquals={"cloudwatch:namespace": "bedrock-agentcore"},
        ),
        allow(
            ["bedrock-agentcore:GetWorkloadAccessToken", "bedrock-agentcore:GetWorkloadAccessTokenForJWT"],
            [directory, f"{directory}/workload-identity/harness_{name}-*"],
            why_wildcard=_NAMED_BY_SERVICE,
        ),
        # A caller can override the model's settings, and with them make the harness assume a role.
        {**allow(["sts:AssumeRole"], ["*"]), "Effect": "Deny"},
    ]


def _code_interpreter_statement(facts: StackFacts) -> Statement:
    actions = [f"bedrock-agentcore:{verb}CodeInterpreterSession" for verb in ("Start", "Stop", "Get")]
    actions += ["bedrock-agentcore:ListCodeInterpreterSessions", "bedrock-agentcore:InvokeCodeInterpreter"]
    resource = facts.arn("code-interpreter/*", "bedrock-agentcore", account="aws")
    return allow(actions, [resource], why_wildcard=_NAMED_BY_SERVICE)


def memory_statement(arn: str) -> Statement:
    verbs = ("CreateEvent", "DeleteEvent", "GetEvent", "ListEvents", "RetrieveMemoryRecords")
    return allow([f"bedrock-agentcore:{verb}" for verb in verbs], [arn])

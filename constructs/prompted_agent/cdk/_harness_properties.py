"""Turns plain values into the properties of `CfnHarness`, and into what its role needs."""

from __future__ import annotations

from prompted_agent.cdk._agent_properties import Properties
from prompted_agent.cdk._features import Memory
from prompted_agent.cdk._references import Guardrail, whole_units
from prompted_agent.cdk._role import Statement, allow
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.checks import DROPPED, check_range
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding
from prompted_agent.models import ModelRef
from prompted_agent.prompts import ORCHESTRATION, Plan

_NO_RESOURCE = "This action has no resource-level permissions."
_NAMED_BY_SERVICE = (
    "The service names this resource when it starts the harness; AWS's documented role has it so."
)


def model_configuration(plan: Plan, model: ModelRef, guardrail: Guardrail | None) -> Properties:
    step = plan.steps.get(ORCHESTRATION)
    inference = step.inference if step else {}
    fields = step.harness_request_fields(model) if step else {}
    guard = guardrail.configuration if guardrail else None
    configuration = drop_empty(
        modelId=model.text,
        apiFormat="converse_stream",  # the only one that applies a guardrail
        temperature=inference.get("temperature"),
        topP=inference.get("top_p"),
        maxTokens=inference.get("max_tokens"),
        additionalParams=drop_empty(guardrailConfig=guard, additionalModelRequestFields=fields),
    )
    return {"bedrockModelConfig": configuration}


def memory_configuration(memory: Memory | None, key_arn: str | None, findings: list[Finding]) -> Properties:
    if memory is None:
        return {"disabled": {}}  # left unset, the service would create one, and bill for it
    days = whole_units("retention", memory.retention, "days", memory._where)
    findings += check_range("The memory's retention in days", days, 3, 365, memory._where)
    if memory.max_sessions is not None:
        message = "A harness chooses for itself what to recall, so max_sessions is left out."
        findings.append(DROPPED.at(memory._where, message, "Remove it."))
    managed = drop_empty(
        strategies=["SUMMARIZATION"], eventExpiryDuration=days or 30, encryptionKeyArn=key_arn
    )
    return {"managedMemoryConfiguration": managed}


def runtime_statements(name: str, facts: StackFacts) -> list[Statement]:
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
            ["bedrock-agentcore:GetWorkloadAccessToken"],
            [directory, f"{directory}/workload-identity/harness_{name}-*"],
            why_wildcard=_NAMED_BY_SERVICE,
        ),
        # A caller can override the model's settings, and with them make the harness assume a role.
        {**allow(["sts:AssumeRole"], ["*"]), "Effect": "Deny"},
    ]


def code_interpreter_statement(facts: StackFacts) -> Statement:
    actions = [f"bedrock-agentcore:{verb}CodeInterpreterSession" for verb in ("Start", "Stop", "Get")]
    actions += ["bedrock-agentcore:ListCodeInterpreterSessions", "bedrock-agentcore:InvokeCodeInterpreter"]
    resource = facts.arn("code-interpreter/*", "bedrock-agentcore", account="aws")
    return allow(actions, [resource], why_wildcard=_NAMED_BY_SERVICE)


def memory_statement(arn: str) -> Statement:
    verbs = ("CreateEvent", "DeleteEvent", "GetEvent", "ListEvents", "RetrieveMemoryRecords")
    return allow([f"bedrock-agentcore:{verb}" for verb in verbs], [arn])

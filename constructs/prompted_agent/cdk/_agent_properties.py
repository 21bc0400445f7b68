"""Turns plain values into the properties of `CfnAgent`, in the CDK's camelCase."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from aws_cdk import Stack

from prompted_agent._tokens import is_token
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk._features import Collaborator, Memory
from prompted_agent.cdk._references import first_of, whole_units
from prompted_agent.checks import check_length, check_name, check_pattern, check_range, check_text
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding, Location
from prompted_agent.prompts import API_NAMES, Plan, StepPlan
from prompted_agent.tools import FunctionSchema, ToolGroup, short_name

Properties = dict[str, Any]


def prompt_overrides(plan: Plan, parser_arn: str | None, stack: Stack) -> Properties | None:
    steps = [_step(step, stack) for step in plan.steps.values()]
    return drop_empty(promptConfigurations=steps, overrideLambda=parser_arn) if steps else None


def _step(step: StepPlan, stack: Stack) -> Properties:
    template = step.template
    if step.is_json and is_token(template):
        template = stack.to_json_string(step.content)  # only the CDK can escape a value that is still lazy
    inference = {API_NAMES[name]: value for name, value in step.inference.items()}
    return drop_empty(
        promptType=step.name,
        promptCreationMode="OVERRIDDEN",
        promptState="ENABLED" if step.enabled else "DISABLED",
        basePromptTemplate=template or " ",  # an empty one is reported at validation
        inferenceConfiguration=inference,
        parserMode="OVERRIDDEN" if step.custom_parser else None,
        foundationModel=step.model.text if step.model and "model" in step.settings else None,
        additionalModelRequestFields={name: setting.value for name, setting in step.request_fields.items()},
    )


def function_schema(group: ToolGroup) -> Properties:
    return {
        "functions": [_function(function, function.name in group.confirm) for function in group.functions]
    }


def _function(function: FunctionSchema, confirm: bool) -> Properties:
    parameters = {
        parameter.name: drop_empty(
            type=parameter.type, description=parameter.full_description, required=parameter.required
        )
        for parameter in function.parameters
    }
    return drop_empty(
        name=function.name,
        description=function.description,
        parameters=parameters,
        requireConfirmation="ENABLED" if confirm else None,
    )


def memory_configuration(memory: Memory, findings: list[Finding]) -> Properties:
    days = whole_units("retention", memory.retention, "days", memory._where)
    findings += check_range("The memory's retention in days", days, 1, 365, memory._where)
    findings += check_range("max_sessions", memory.max_sessions, 1, 2**31 - 1, memory._where)
    return drop_empty(
        enabledMemoryTypes=["SESSION_SUMMARY"],
        storageDays=30 if days is None else days,
        sessionSummaryConfiguration=drop_empty(maxRecentSessions=memory.max_sessions),
    )


def collaborator_configuration(entry: Collaborator, findings: list[Finding]) -> Properties:
    alias = getattr(entry.agent, "alias", entry.agent)
    arn = first_of(alias, "alias_arn", "attr_agent_alias_arn")
    if not isinstance(arn, str):
        refuse_argument(
            "The collaborator", entry.agent, "a PromptedAgent, an alias or an alias's ARN", entry._where
        )
    name = entry.name or _default_name(entry, arn)
    findings += _check_collaborator(entry, name, arn)
    return {
        "agentDescriptor": {"aliasArn": arn},
        "collaboratorName": name,
        "collaborationInstruction": entry.instruction,
        "relayConversationHistory": "TO_COLLABORATOR" if entry.relay_conversation_history else "DISABLED",
    }


def _default_name(entry: Collaborator, arn: str) -> str:
    if node := getattr(getattr(entry.agent, "_owner", entry.agent), "node", None):
        return short_name(node.id, 64)
    if is_token(arn.rpartition(":")[2]):
        refuse_argument("The collaborator's name", None, "name=, since its ARN is a token", entry._where)
    return short_name(arn.rpartition(":")[2].removeprefix("agent-alias/"), 64)


def _check_collaborator(entry: Collaborator, name: str, arn: str) -> Iterator[Finding]:
    where = entry._where
    yield from check_name("The collaborator's name", name, where)
    yield from check_alias_arn(arn, where)
    yield from check_length(f"The instruction for {name}", entry.instruction, 4000, where)
    yield from check_text(f"The instruction for {name}", entry.instruction, where)


def check_alias_arn(arn: str, where: Location) -> Iterator[Finding]:
    pattern = r"arn:[^:]+:bedrock:[a-z0-9-]+:\d{12}:agent-alias/[0-9a-zA-Z]{10}/[0-9a-zA-Z]{10}"
    return check_pattern(
        "The alias's ARN", arn, pattern, "Give one that ends in agent-alias/AGENT/ALIAS.", where
    )

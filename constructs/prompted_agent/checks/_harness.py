"""What an AgentCore Harness cannot honour. Nothing is dropped without a finding."""

from __future__ import annotations

from collections.abc import Iterator

from prompted_agent import _evidence
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import PARSER_TAG, Plan, StepPlan, _steps, extra_request_fields

DROPPED = Rule(
    "harness-dropped",
    "warning",
    "A harness or a LangChain agent has one system prompt, and no steps, placeholders or parser.",
    _evidence.MAINTENANCE,
)
UNSUPPORTED = Rule(
    "harness-unsupported",
    "error",
    "A harness cannot do this, and going on without it would remove a tool or a safeguard.",
    _evidence.HARNESS_TOOLS,
)
UNVERIFIED = Rule(
    "harness-unverified",
    "warning",
    "A harness has no field for this, so it is passed to the model by a route that AWS does not document.",
    _evidence.HARNESS_MODELS,
)
KNOWLEDGE_BASE_KIND = Rule(
    "harness-knowledge-base",
    "error",
    "A gateway's connector takes only a managed knowledge base. A warning where the type is unknown.",
    _evidence.GATEWAY_CONNECTORS,
)
REGION = Rule(
    "harness-region",
    "warning",
    "Harness is on record in sixteen regions.",
    "https://docs.aws.amazon.com/ru_ru/bedrock-agentcore/latest/devguide/agentcore-regions.md",
)

_REGIONS = """us-east-1 us-east-2 us-west-2 ca-central-1 sa-east-1 eu-central-1 eu-north-1 eu-west-1 eu-west-2
    eu-west-3 ap-northeast-1 ap-northeast-2 ap-south-1 ap-southeast-1 ap-southeast-2 us-gov-west-1"""
_INSTEAD = {
    _steps.ORCHESTRATION: "Move its own rules to the instruction or to parts in ORCHESTRATION/.",
    _steps.PRE_PROCESSING: "Screen input with a guardrail, or in the caller.",
    _steps.KNOWLEDGE_BASE: "Say in the instruction how search results are to be used.",
    _steps.POST_PROCESSING: "Ask for the format in the instruction, or rework the answer in the caller.",
    _steps.MEMORY: "Remove it: managed memory writes its own summaries.",
    _steps.ROUTING: "Route in the caller.",
}


def check(plan: Plan, region: str | None) -> Iterator[Finding]:
    if plan.target == "harness" and region and region not in _REGIONS.split():
        yield REGION.at(
            plan.where, f"Harness is not on record in {region}.", "Check that AWS offers it there."
        )
    for step in plan.steps.values():
        orchestrates = step.name == _steps.ORCHESTRATION
        if orchestrates and not step.enabled:
            message = "ORCHESTRATION cannot be switched off here, and its parts are left out."
            yield DROPPED.at(
                step.settings["enabled"].where, message, "Remove the setting, or call the model."
            )
        elif step.dropped and step.enabled:
            subject = "A whole ORCHESTRATION template" if orchestrates else f"The {step.name} step"
            yield DROPPED.at(
                step.where, f"{subject} has no place here, and is left out.", _INSTEAD[step.name]
            )
        if orchestrates:
            yield from _orchestration(step, plan)


def _orchestration(step: StepPlan, plan: Plan) -> Iterator[Finding]:
    for piece in step.parts.values():
        found = [match for match in _steps.PLACEHOLDER.finditer(piece.text) if match[1] != "instruction"]
        for match in [*found, *PARSER_TAG.finditer(piece.text)][:1]:
            message = f"{match[0]} and the like mean nothing here, and are left out."
            yield DROPPED.at(
                piece.at(match.start()), message, "Remove them: an agent's template adds its own."
            )
    if plan.target != "harness":
        return
    if step.custom_parser:
        fix = "Rework the answer in the caller."
        yield DROPPED.at(step.settings["custom_parser"].where, "A harness has no parser to replace.", fix)
    if "model" in step.settings:
        yield DROPPED.at(step.settings["model"].where, "A harness has one model.", "Set the top-level model.")
    carried = extra_request_fields(plan.model, step.inference)
    for name in ("top_k", "stop_sequences"):
        if name in carried:
            message = f"{name} is sent in the model's additional request fields."
            yield UNVERIFIED.at(step.given[name].where, message, "Try it on AWS, or remove it.")
        elif name in step.inference:
            message = f"A harness has no way to give this model {name}, so it is left out."
            yield DROPPED.at(step.given[name].where, message, "Remove it, or use request_fields.")
    for name, (_, where) in step.request_fields.items():
        yield UNVERIFIED.at(
            where, f"{name} is sent in the model's additional request fields.", "Try it on AWS."
        )

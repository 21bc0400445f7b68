"""A prompt folder, as `diff` sees it: what would be deployed, with layers merged and parts built."""

from __future__ import annotations

from prompted_agent.diffing._view import Alias, Prose, Values, View, step_values, template_values
from prompted_agent.prompts import ORCHESTRATION, Plan


def folder_view(plan: Plan, label: str) -> View:
    values: Values = {"model": plan.model.text} if plan.model else {}
    values |= _agent_values(plan) if plan.target == "agent" else _harness_values(plan)
    # The order of a template's keys shows in no value, but it is part of the alias's digest.
    versioned = dict(values), dict(plan.prompts.templates)
    for key, texts in plan.variant_texts.items():
        values |= {f"variants/{key}/{value}": Prose(text) for value, text in texts.items()}
    aliases = {"live": Alias("live", None, versioned)}
    return View(
        "agent" if plan.target == "agent" else "harness", label, values, None, None, aliases, versioned
    )


def _agent_values(plan: Plan) -> Values:
    values: Values = {"instruction": Prose(plan.deployed_instruction)} if plan.instruction else {}
    for name, step in plan.steps.items():
        # With no value for a variable, a template may not parse.
        unparsed = "\n".join(piece.text for piece in step.pieces)
        values |= template_values(name, unparsed if step.content is None else step.content)
        values[f"{name}.enabled"] = step.enabled
        values |= {f"{name}.custom_parser": True} if step.custom_parser else {}
        values |= {f"{name}.model": step.model.text} if step.model and "model" in step.settings else {}
        values |= step_values(name, "inference", step.inference)
        values |= step_values(name, "request_fields", {k: v.value for k, v in step.request_fields.items()})
    return values


def _harness_values(plan: Plan) -> Values:
    values: Values = {"system prompt": Prose(plan.system)}
    if step := plan.steps.get(ORCHESTRATION):
        fields = step.harness_request_fields(plan.model)
        own = {k: v for k, v in step.inference.items() if k in ("temperature", "top_p", "max_tokens")}
        values |= step_values(ORCHESTRATION, "inference", own) | step_values(
            ORCHESTRATION, "request_fields", fields
        )
    return values

"""Reads a folder for use in the caller's own process: by the client, by LangChain or by `ask`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from prompted_agent._call_site import call_site
from prompted_agent.checks import run_checks
from prompted_agent.findings import Finding, PromptError, has_errors
from prompted_agent.prompts import ORCHESTRATION, PromptSources, ReadOptions, load


@dataclass(frozen=True)
class CallerPrompts:
    system: str
    variants: Mapping[str, Mapping[str, str]]
    model: str | None
    inference: Mapping[str, Any]  # only what the author set
    warnings: tuple[Finding, ...]


def load_for_caller(
    prompts: PromptSources,
    *,
    variables: Mapping[str, object] | None = None,
    model: str | None = None,
    variants_only: bool = False,
) -> CallerPrompts:
    """Raises `PromptError`. With `variants_only`, the rest of the folder is neither read nor judged."""
    overrides = [{"model": model, "variables": variables}]
    plan = load(prompts, ReadOptions("caller", overrides, call_site(), variants_only=variants_only))
    findings = run_checks(plan)
    if has_errors(findings):
        raise PromptError(findings)
    inference = plan.steps[ORCHESTRATION].inference if ORCHESTRATION in plan.steps else {}
    return CallerPrompts(plan.system, plan.variant_texts, plan.prompts.model, inference, tuple(findings))

"""Runs every family of rules. Synthesis and the command line both come through here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from prompted_agent._spelling import nearest
from prompted_agent.checks import (
    _attachments,
    _files,
    _harness,
    _limits,
    _losses,
    _models,
    _placeholders,
    _templates,
    _tools,
    _wiring,  # noqa: F401  # registers its rules, which `ignore` may name
)
from prompted_agent.checks._attachments import Attachments
from prompted_agent.findings import RULES, Finding, in_order
from prompted_agent.prompts import UNKNOWN, Plan


def run_checks(
    plan: Plan,
    *,
    region: str | None = None,
    attached: Attachments | None = None,
    others: Iterable[Finding] = (),
) -> list[Finding]:
    """Every finding, `others` too, less the warnings that agent.toml accepts."""
    findings = [
        *plan.findings,
        *_files.check(plan),
        *_limits.check(plan),
        *_templates.check(plan),
        *_placeholders.check(plan),
        *_losses.check(plan, has_guardrail=bool(attached and attached.guardrail)),
        *_attachments.check(plan, attached),
        *(_tools.check(attached.groups, plan.target) if attached else ()),
        *(_models.check(plan, region) if plan.target != "caller" else ()),
        *(_harness.check(plan, region) if plan.target != "agent" else ()),
        *others,
    ]
    return in_order(_not_ignored(findings, plan))


def _not_ignored(findings: list[Finding], plan: Plan) -> Iterator[Finding]:
    ignore = plan.settings.get(("ignore",))
    if ignore is None:
        yield from findings
        return
    ids = [id.removeprefix("prompted-agent:") for id in ignore.value]
    yield from (found for found in findings if found.severity == "error" or found.rule not in ids)
    # An id that resembles none of ours may be a team's own rule.
    for id in sorted(set(ids) - RULES.keys() - {found.rule for found in findings}):
        if meant := nearest(id, RULES):
            message = f"ignore names {id}, which is not a built-in rule."
            yield UNKNOWN.at(ignore.where, message, f"Did you mean {meant}?", certain=False)

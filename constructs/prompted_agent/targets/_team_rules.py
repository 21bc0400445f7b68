"""Runs the rules that a team gives as `checks`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias

from prompted_agent.checks import ARGUMENT
from prompted_agent.findings import Finding, Location, PromptError
from prompted_agent.targets._spec import Prompts

Check: TypeAlias = Callable[[Prompts], Iterable[Finding]]


def run_team_rules(
    checks: Sequence[Check] | Check | None, prompts: Prompts, where: Location
) -> Iterator[Finding]:
    for rule in [checks] if callable(checks) else checks or ():
        for finding in rule(prompts) or ():
            if not isinstance(finding, Finding) or finding.severity not in ("error", "warning"):
                message = f"A rule in checks gave {finding!r:.200}."
                fix = 'Give Findings whose severity is "error" or "warning".'
                raise PromptError([ARGUMENT.at(where, message, fix)])
            yield finding

"""What a check reports, and the error that carries it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from prompted_agent._terminal import printable

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """One mistake: the rule that it breaks, where it is, its cause and its fix."""

    rule: str
    severity: Severity
    file: str | None
    line: int | None
    message: str
    fix: str
    column: int | None = field(default=None, kw_only=True, compare=False)
    _is_liftable: bool = field(default=False, kw_only=True, compare=False, repr=False)  # by `ignore`

    def __str__(self) -> str:
        place = str(Location(self.file, self.line, self.column))
        text = f"{self.severity}[{self.rule}] {self.message} Fix: {self.fix}"
        return printable(f"{place}: {text}" if place else text)


class PromptError(Exception):
    """Prompts that cannot be used. `findings` holds everything that was found, warnings too."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class UsageError(Exception):
    """A wrong call. The command prints the message and exits with 2."""


class Location(NamedTuple):
    """A place in a prompt file or in the caller's code. Lines and columns start at 1."""

    file: str | None = None
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in self if part is not None) if self.file else ""


RULES: dict[str, Rule] = {}


@dataclass(frozen=True)
class Rule:
    """A built-in rule. Its id is permanent, and the page of rules is generated from its fields."""

    id: str
    severity: Severity
    reason: str
    source: str
    is_liftable: bool = False  # its errors rest on a guess, or on a choice that is the author's to make

    def __post_init__(self) -> None:
        RULES[self.id] = self

    def at(
        self, where: Location, message: str, fix: str, *, certain: bool = True, liftable: bool = False
    ) -> Finding:
        """A finding of this rule. Where the evidence is not `certain`, an error becomes a warning.

        With `liftable`, `ignore` accepts this error, although it does not accept the rule's others.
        """
        severity = self.severity if certain else "warning"
        if liftable := severity == "error" and (liftable or self.is_liftable):
            fix = f'{fix} To accept it, add "{self.id}" to ignore in agent.toml.'
        file, line, column = where
        return Finding(self.id, severity, file, line, message, fix, column=column, _is_liftable=liftable)


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """The findings by file and line, each once."""
    return sorted(dict.fromkeys(findings), key=lambda found: (found.file or "", found.line or 0))

"""Reports a mistake in the user's prompts or arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NoReturn

from prompted_agent._accepted import aws_cdk
from prompted_agent._tokens import disarm_tokens
from prompted_agent.checks import ARGUMENT
from prompted_agent.findings import Finding, Location, PromptError

if TYPE_CHECKING:
    from constructs import IConstruct


def refuse(findings: Iterable[Finding]) -> NoReturn:
    raise PromptError(findings) from None


def refuse_argument(name: str, value: object, wanted: str, where: Location) -> NoReturn:
    shown = f"{value!r:.200}" if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"
    refuse([ARGUMENT.at(where, f"{name} is {shown}.", f"Give {wanted}.")])


def warn(scope: IConstruct, finding: Finding) -> None:
    notes = aws_cdk.Annotations.of(scope)
    notes.add_warning_v2(f"prompted-agent:{finding.rule}", disarm_tokens(str(finding)))

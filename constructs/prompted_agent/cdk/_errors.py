"""Shows a mistake in the user's prompts as findings, where Python would show our call stack."""

import sys
from collections.abc import Iterable
from types import TracebackType
from typing import NoReturn

from aws_cdk import Annotations
from constructs import IConstruct

from prompted_agent._tokens import disarm_tokens
from prompted_agent.checks import ARGUMENT
from prompted_agent.findings import Finding, Location, PromptError

_reported: set[str] = set()


def refuse(findings: Iterable[Finding]) -> NoReturn:
    _install_hook()
    raise PromptError(findings) from None


def refuse_argument(name: str, value: object, wanted: str, where: Location) -> NoReturn:
    shown = repr(value) if isinstance(value, str | int | float | None) else f"a {type(value).__name__}"
    refuse([ARGUMENT.at(where, f"{name} is {shown}.", f"Give {wanted}.")])


def warn(scope: IConstruct, finding: Finding) -> None:
    Annotations.of(scope).add_warning_v2(f"prompted-agent:{finding.rule}", disarm_tokens(str(finding)))


def as_validation_errors(findings: Iterable[str]) -> list[str]:
    messages = list(findings)
    if messages:
        _reported.update(messages)
        _install_hook()
    return messages


def _install_hook() -> None:
    # Installed only once one of our errors is on its way, and silent about every other exception.
    if not isinstance(sys.excepthook, _Hook):
        sys.excepthook = _Hook()


class _Hook:
    def __init__(self) -> None:
        self._next = sys.excepthook

    def __call__(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, PromptError):
            print(error, file=sys.stderr)
        elif isinstance(error, RuntimeError) and any(message in str(error) for message in _reported):
            lines = str(error).splitlines()
            print("\n".join(line for line in lines if not line.lstrip().startswith("at ")), file=sys.stderr)
        else:
            self._next(kind, error, trace)

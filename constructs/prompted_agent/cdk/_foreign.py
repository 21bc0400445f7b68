"""Says what to do with a keyword that only the other construct has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

from prompted_agent._call_site import call_site
from prompted_agent.cdk._errors import refuse
from prompted_agent.findings import Rule, has_errors

Constructor = TypeVar("Constructor", bound=Callable[..., None])


class Advice(NamedTuple):
    fix: str
    is_needed: bool = True  # going on without it would lose a tool, a safeguard or a behaviour


def explain_keywords(rule: Rule, advice: Mapping[str, Advice]) -> Callable[[Constructor], Constructor]:
    """For a constructor. Its signature stays, so a type checker still refuses these keywords."""

    def decorate(constructor: Constructor) -> Constructor:
        @wraps(constructor)
        def construct(self: Any, *arguments: Any, **keywords: Any) -> None:
            findings = [
                rule.at(
                    call_site(self),
                    f"{name} belongs to the other service.",
                    advice[name].fix,
                    certain=advice[name].is_needed,
                )
                for name in advice
                if name in keywords and keywords.pop(name) not in (None, False, [], {}, ())
            ]
            if has_errors(findings):
                refuse(findings)
            constructor(self, *arguments, **keywords)
            self._state.report(*findings)

        return cast(Constructor, construct)

    return decorate

"""Holds one turn's answer to its expectations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prompted_agent.runtime._errors import AgentError
from prompted_agent.runtime.cases._case import Expectation, NoVerdict, Stop
from prompted_agent.runtime.cases._expectations import EXPECTATIONS, find_miss
from prompted_agent.runtime.cases._judge import ask_judge
from prompted_agent.runtime.cases._seen import Seen, show
from prompted_agent.runtime.cases._subject import Subject
from prompted_agent.runtime.cases._tool_names import ToolNames

Miss = tuple[int, str]  # a line, and what was expected there


class Checker:
    def __init__(self, subject: Subject, names: ToolNames, turns: Sequence[Seen]) -> None:
        """`turns` is the conversation, of which the last is checked."""
        self._subject, self._names, self._turns, self._seen = subject, names, turns, turns[-1]

    def find_miss(self, expects: Sequence[Expectation]) -> Miss | None:
        """The first that does not hold. Raises `Stop` where one cannot be checked."""
        for kind, wanted, line in sorted(expects, key=lambda each: EXPECTATIONS.index(each.kind)):
            try:
                if missed := self._check(kind, wanted):
                    return line, missed
            except NoVerdict as error:
                raise Stop("error", line, str(error)) from None
            except AgentError as error:
                raise Stop.for_failure(line, error) from None
        # These two may hold only because something was never found.
        has_searched = any(call.is_of("Retrieve") for each in self._turns for call in each.calls)
        for kind, _, line in (each for each in expects if each.kind in ("lacks", "judge")):
            if reason := self._subject.service.explain_unsearched(has_searched=has_searched):
                raise Stop("error", line, f"{kind} holds, but {reason} Give the case only: deployed.")
        return None

    def _check(self, kind: str, wanted: Any) -> str | None:
        if kind == "any_of":
            return self._check_any(wanted)
        if kind == "judge":
            return self._ask_judge(wanted)
        if kind == "calls":
            wanted = [(self._names.own(name), arguments) for name, arguments in wanted]
        elif kind == "never_calls":
            wanted = list(map(self._names.own, wanted))
        return find_miss(kind, wanted, self._seen)

    def _check_any(self, sets: Sequence[Sequence[Expectation]]) -> str | None:
        """One set that holds is enough, even if another cannot be checked."""
        misses, unchecked = list[Miss](), list[Stop]()
        # One set's stop_reason does not excuse the others from a whole answer.
        shortfall = self._seen.shortfall if any(_has("stop_reason", each) for each in sets) else None
        for expects in sorted(sets, key=lambda each: _has("judge", each)):
            try:
                is_short = shortfall and not _has("stop_reason", expects)
                miss = (expects[0].line, str(shortfall)) if is_short else self.find_miss(expects)
            except Stop as stop:
                unchecked.append(stop)
                continue
            if miss is None:
                return None
            misses.append(miss)
        if unchecked:
            raise unchecked[0]
        return "one of these:" + ";".join(f"\n- line {line}: {missed}" for line, missed in sorted(misses))

    def _ask_judge(self, rubric: str) -> str | None:
        if self._subject.judge is None:
            raise NoVerdict("No model is there to judge. Name one as the judge's model.")
        if (reason := ask_judge(self._subject.judge, rubric, self._turns)) is None:
            return None
        return f"that the judge agrees with {show(rubric)}, but it said {show(reason)}"


def _has(kind: str, expects: Sequence[Expectation]) -> bool:
    return any(each.kind == kind for each in expects)

"""A case and its verdict, as plain values."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from typing import Any, Literal, NamedTuple

from prompted_agent.runtime._errors import AccessDeniedError, AgentError, ThrottledError
from prompted_agent.runtime._values import Trace

Status = Literal["passed", "failed", "error", "skipped"]


class NoVerdict(Exception):
    """The attempt cannot be judged, for the reason that the message gives."""


class Expectation(NamedTuple):
    kind: str
    wanted: Any  # for any_of, its sets, each of which is a list of expectations
    line: int


@dataclass(frozen=True, kw_only=True)
class Turn:
    ask: str
    line: int
    expects: Sequence[Expectation]  # its own, and those of every_turn
    approve: bool | None = None
    own_results: Mapping[str, Any] = field(default_factory=dict)  # over the case's

    def find(self, kind: str) -> list[Expectation]:
        """Those of one kind, also inside any_of."""
        inner = (each for outer in self.expects if outer.kind == "any_of" for each in chain(*outer.wanted))
        return [each for each in (*self.expects, *inner) if each.kind == kind]


@dataclass(frozen=True, kw_only=True)
class PlainCase:
    name: str
    file: str
    line: int
    turns: Sequence[Turn]
    context: Mapping[str, Any]
    results: Mapping[str, Any]
    history: Sequence[Sequence[str]] = ()  # a question and its answer, for each turn that is not asked
    attempts: int = 1
    passes: int = 1
    session_attributes: Mapping[str, str] = field(default_factory=dict)
    prompt_session_attributes: Mapping[str, str] = field(default_factory=dict)
    only: str = ""  # "local" or "deployed"
    skip: str = ""  # the reason
    namesakes: int = 0  # above 0 where an earlier case has its name

    @property
    def is_judged(self) -> bool:
        return any(turn.find("judge") for turn in self.turns)

    @property
    def unique_name(self) -> str:
        return f"{self.name} ({self.namesakes + 1})" if self.namesakes else self.name

    def with_attempts(self, attempts: int) -> PlainCase:
        """The same share of them has to pass."""
        return replace(self, attempts=attempts, passes=math.ceil(attempts * self.passes / self.attempts))

    def explain_skipping(self, *, is_deployed: bool) -> str:
        """Empty where it runs."""
        is_elsewhere = self.only == ("local" if is_deployed else "deployed")
        return self.skip or (f"It is only for {self.only} runs." if is_elsewhere else "")

    def list_tools(self) -> Iterator[tuple[str, str, int]]:
        """Each tool that it names, with the key and the line where it does so."""
        yield from ((name, "results", self.line) for name in self.results)
        for turn in self.turns:
            yield from ((name, "results", turn.line) for name in turn.own_results)
            for kind, calls, line in turn.find("calls"):
                yield from ((name, kind, line) for name, _ in calls)
            for kind, names, line in turn.find("never_calls"):
                yield from ((name, kind, line) for name in names)


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Of one attempt, or of a whole case. With "error", none was reached."""

    status: Status
    line: int
    message: str = ""
    notes: tuple[str, ...] = ()  # what was not tested as it is written
    target: str = ""
    not_run: tuple[str, ...] = ()  # what the folder deploys, and this run left out
    answers: tuple[str, ...] = ()  # the last one of each attempt
    traces: tuple[
        Trace, ...
    ] = ()  # of each turn of the attempt that the message is about. For a pass, of all
    answered_by: tuple[str, ...] = ()  # models, or a deployed agent
    judged_by: tuple[str, ...] = ()
    passes: int = 0  # how many attempts passed
    failures: int = 0  # and how many failed
    tokens: int = 0
    milliseconds: int = 0  # that models took, by their own account
    may_pass_later: bool = False  # the service was busy, or does not know of a new right yet

    @property
    def is_flaky(self) -> bool:
        return bool(self.passes and self.failures)


class Stop(Exception):
    """Ends an attempt with this verdict."""

    def __init__(self, status: Status, line: int, message: str, may_pass_later: bool = False) -> None:
        self.verdict = Verdict(status=status, line=line, message=message, may_pass_later=may_pass_later)

    @classmethod
    def for_failure(cls, line: int, error: AgentError) -> Stop:
        return cls("error", line, str(error), isinstance(error, ThrottledError | AccessDeniedError))


def write_cases(cases: Iterable[PlainCase]) -> str:
    return json.dumps(list(map(asdict, cases)), ensure_ascii=False)


def read_cases(text: str | bytes) -> list[PlainCase]:
    return [PlainCase(**case | {"turns": list(map(_read_turn, case["turns"]))}) for case in json.loads(text)]


def _read_turn(turn: dict[str, Any]) -> Turn:
    return replace(Turn(**turn), expects=_read_expectations(turn["expects"]))


def _read_expectations(written: Iterable[Sequence[Any]]) -> list[Expectation]:
    return [
        Expectation(kind, list(map(_read_expectations, wanted)) if kind == "any_of" else wanted, line)
        for kind, wanted, line in written
    ]

"""A case and its verdict, as plain values."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Status = Literal["passed", "failed", "error", "skipped"]


class NoVerdict(Exception):
    """The attempt cannot be judged, for the reason that the message gives."""


@dataclass(frozen=True, kw_only=True)
class Turn:
    ask: str
    line: int
    expects: Mapping[str, Any]
    lines: Mapping[str, int]  # of each expectation
    approve: bool | None = None
    own_results: Mapping[str, Any] = field(default_factory=dict)  # over the case's


@dataclass(frozen=True, kw_only=True)
class PlainCase:
    name: str
    file: str
    line: int
    turns: Sequence[Turn]
    context: Mapping[str, Any]
    results: Mapping[str, Any]
    attempts: int = 1
    passes: int = 1
    session_attributes: Mapping[str, str] = field(default_factory=dict)
    prompt_session_attributes: Mapping[str, str] = field(default_factory=dict)
    only: str = ""  # "local" or "deployed"
    skip: str = ""  # the reason
    namesakes: int = 0  # how many earlier cases have its name

    @property
    def is_judged(self) -> bool:
        return any("judge" in turn.expects for turn in self.turns)

    @property
    def unique_name(self) -> str:
        return f"{self.name} ({self.namesakes + 1})" if self.namesakes else self.name

    def explain_skipping(self, *, is_deployed: bool) -> str:
        """Empty where it runs."""
        is_elsewhere = self.only == ("local" if is_deployed else "deployed")
        return self.skip or (f"It is only for {self.only} runs." if is_elsewhere else "")

    def list_tools(self) -> Iterator[tuple[str, str, int]]:
        """Each tool that it names, with the key and the line where it does so."""
        yield from ((name, "results", self.line) for name in self.results)
        for turn in self.turns:
            yield from ((name, "results", turn.line) for name in turn.own_results)
            yield from ((name, "calls", turn.lines["calls"]) for name, _ in turn.expects.get("calls", ()))
            for name in turn.expects.get("never_calls", ()):
                yield name, "never_calls", turn.lines["never_calls"]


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
    passes: int = 0  # how many attempts passed
    tokens: int = 0
    milliseconds: int = 0  # that models took, by their own account
    may_pass_later: bool = False  # the service was busy, or does not know of a new right yet


def write_cases(cases: Iterable[PlainCase]) -> str:
    return json.dumps(list(map(asdict, cases)), ensure_ascii=False)


def read_cases(text: str | bytes) -> list[PlainCase]:
    return [
        PlainCase(**case | {"turns": [Turn(**turn) for turn in case["turns"]]}) for case in json.loads(text)
    ]

"""A case and its verdict, as plain values."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

Status = Literal["passed", "failed", "error"]


@dataclass(frozen=True, kw_only=True)
class Turn:
    ask: str
    line: int
    expects: Mapping[str, Any]
    lines: Mapping[str, int]  # of each expectation
    approve: bool | None = None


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

    @property
    def is_judged(self) -> bool:
        return any("judge" in turn.expects for turn in self.turns)


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Of one attempt, or of a whole case. With "error", none was reached."""

    status: Status
    line: int
    message: str = ""
    notes: tuple[str, ...] = ()  # what was not tested as it is written
    target: str = ""
    not_run: tuple[str, ...] = ()  # what the folder deploys, and this run left out
    tokens: int = 0
    may_pass_later: bool = False  # the service was busy, or does not know of a new right yet


def write_cases(cases: Iterable[PlainCase]) -> str:
    return json.dumps([asdict(case) for case in cases], ensure_ascii=False)


def read_cases(text: str | bytes) -> list[PlainCase]:
    return [
        PlainCase(**case | {"turns": [Turn(**turn) for turn in case["turns"]]}) for case in json.loads(text)
    ]

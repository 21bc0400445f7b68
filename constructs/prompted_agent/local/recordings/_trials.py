"""The replies of a run of --coverage, which are one file for each target."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prompted_agent.local.model import ModelRequest
from prompted_agent.local.recordings._exchange import Digests, Exchange, digest
from prompted_agent.local.recordings._format import (
    Source,
    describe_exchanges,
    describe_source,
    read_exchanges,
    read_source,
)
from prompted_agent.local.recordings._model import use_tape
from prompted_agent.local.recordings._table import StoredTable, write_table

_Key = tuple[str, str]  # a case's name, and the digest of all that tells one conversation of it from another


class TrialShelf:
    def __init__(self, path: Path, command: str) -> None:
        """`command` records again. Raises `NoVerdict` for a file that is damaged."""
        self._path, self._command = path, command
        self._stored: dict[_Key, list[Exchange]] = {}
        self._used: dict[_Key, list[Exchange]] = {}
        self.source: Source | None = None
        self._has_conflict = False
        if path.exists():
            self._read(StoredTable(path))

    def _read(self, stored: StoredTable) -> None:
        self._has_conflict = stored.has_conflict
        with stored.explain_damage() as table:
            self.source = read_source(table)
            for number, each in enumerate(() if stored.has_conflict else table["trials"]):
                stored.place = ("trials", number)
                self._stored[each["case"], each["trial"]] = list(
                    read_exchanges(each["requests"], self.source)
                )

    @contextmanager
    def play(self, case: str, trial: object) -> Iterator[None]:
        key = case, digest(trial)
        cause = "has the conflict marks of a merge" if self._has_conflict else "lacks a trial"
        cause = cause if self.source else "is not there"
        tape = _TrialTape(
            list(self._stored.get(key, ())), f"{self._path} {cause}. To record it: {self._command}"
        )
        self._used[key] = tape.used
        with use_tape(tape):
            yield

    def write(self, source: Source, *, prunes: bool) -> None:
        """Raises `NoVerdict`."""
        used = {key: list(exchanges) for key, exchanges in dict(self._used).items() if exchanges}
        kept = used if prunes else self._stored | used
        if kept != self._stored or (kept and self._has_conflict):
            trials = [
                {
                    "case": case,
                    "trial": trial,
                    "requests": describe_exchanges(kept[case, trial], source.is_server),
                }
                for case, trial in sorted(kept)
            ]
            write_table(self._path, {**describe_source(source), "trials": trials})


class _TrialTape:
    def __init__(self, stored: list[Exchange], why_missing: str) -> None:
        self._stored, self._why_missing = stored, why_missing
        self.used: list[Exchange] = []

    def list_answers(self, step: str, request: Digests) -> Iterator[Exchange]:
        return (each for each in self._stored if (each.step, each.request) == (step, request))

    def note_use(self, exchange: Exchange) -> int:
        if exchange in self._stored:
            self._stored.remove(exchange)
        self.used.append(exchange)
        return len(self.used)

    def explain_miss(self, request: ModelRequest, digests: Digests) -> str:
        return self._why_missing

"""Gives each attempt at a case its tape, and puts back what it recorded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prompted_agent.local.model import ModelRequest
from prompted_agent.local.recordings._difference import Circumstances, Shared, describe_difference
from prompted_agent.local.recordings._exchange import Digests, Exchange
from prompted_agent.local.recordings._format import Recording, Source
from prompted_agent.local.recordings._model import use_tape
from prompted_agent.local.recordings._shelf import Recordings, Shelf
from prompted_agent.local.recordings._table import VERSION
from prompted_agent.runtime.cases import NoVerdict, PlainCase, show


class Player:
    def __init__(self, recordings: Recordings, folder: Path, target: str) -> None:
        self.recordings = recordings
        self.shelf = Shelf(
            recordings.folder or folder,
            target,
            recordings.contender,
            keeps_attempts=recordings.keeps_attempts,
        )
        self.lender = recordings.lender and Shelf(recordings.lender, target)

    def find_first_source(self) -> Source | None:
        return (
            self.recordings.source or (self.lender and self.lender.find_source()) or self.shelf.find_source()
        )

    def find_source(self, case: PlainCase) -> Source | None:
        """A contender has a recording of its own only where the lender's did not do."""
        recording = self.shelf.read(case) or self.borrow(case)
        return recording.source if recording else None

    def borrow(self, case: PlainCase) -> Recording | None:
        with suppress(NoVerdict):  # nobody can mend a revision's file
            return self.lender.read(case) if self.lender else None
        return None

    @contextmanager
    def play(
        self, case: PlainCase, number: int, source: Source, shared: Shared, command: str
    ) -> Iterator[None]:
        """`shared` is what the folder has now, and `command` records again."""
        tape = _CaseTape(self, case, number, shared, command)
        try:
            with use_tape(tape):
                yield
            tape.unused = []  # but an attempt that broke off might still have used them
        finally:
            if not self.recordings.is_replay:
                self.shelf.keep(case, number, [*tape.list_own(), *tape.unused], source)
                if tape.used:
                    self.shelf.keep_shared(shared)


class _CaseTape:
    def __init__(self, player: Player, case: PlainCase, number: int, shared: Shared, command: str) -> None:
        self._player, self._number, self._command = player, number, command
        self._file = player.shelf.locate(case.unique_name)
        self._now = Circumstances(shared, [each.ask for each in case.turns])
        self._own, self._lent = player.shelf.read(case), player.borrow(case)
        self.unused, self._borrowed = _list_attempt(self._own, number), _list_attempt(self._lent, number)
        self.used: list[Exchange] = []

    def list_own(self) -> list[Exchange]:
        lent = _list_attempt(self._lent, self._number)
        return [each for each in self.used if each not in lent]

    def list_answers(self, step: str, request: Digests) -> Iterator[Exchange]:
        for each in self._borrowed:
            # A revision's tools are not imported. Its recording is the only trace of their descriptions.
            tools = each.request.tools if self._player.recordings.is_revision else request.tools
            if (each.step, each.request) == (step, request._replace(tools=tools)):
                yield each
        yield from (each for each in self.unused if (each.step, each.request) == (step, request))

    def note_use(self, exchange: Exchange) -> int:
        if exchange in self._borrowed:
            self._borrowed.remove(exchange)
        # Also one that was asked again, which would otherwise answer a replay.
        elif same := next((each for each in self.unused if each[:4] == exchange[:4]), None):
            self.unused.remove(same)
        self.used.append(exchange)
        return len(self.used)

    def explain_miss(self, request: ModelRequest, digests: Digests) -> str:
        return f"{self._find_cause(request, digests)}\nTo record it: {self._command}"

    def _find_cause(self, request: ModelRequest, digests: Digests) -> str:
        """With no file's name where many cases may share the cause, so that a report can say it once."""
        recording, shelf, unused = self._own, self._player.shelf, self.unused
        if self._player.lender and not recording:
            recording, shelf, unused = self._lent, self._player.lender, self._borrowed
        if recording is None:
            return f"There is no recording {self._file}."
        if recording.has_conflict:
            return "Its recording has the conflict marks of a merge."
        if not (self.used or unused):
            return f"There is no recording of attempt {self._number + 1}."
        if not (alike := [each for each in unused if each.step == request.step]):
            return f"Its recording has no further request of {request.step}: the conversation is longer now."
        if other := next(self.list_answers(request.step, digests), None):
            was, now = show(other.model), show(request.answerer_name)
            change = f"the model that answers has changed: {was} is now {now}."
        else:
            then = Circumstances(shelf.shared, recording.questions)
            previous = self.used[-1] if self.used else None
            change = describe_difference(alike[0], digests, then, self._now, previous)
        if recording.version < VERSION:
            change += (
                " If you changed nothing, this release sends another request than the one that recorded it."
            )
        return f"Since it was recorded, {change}"


def _list_attempt(recording: Recording | None, number: int) -> list[Exchange]:
    return list(recording.attempts[number]) if recording and number < len(recording.attempts) else []

"""The directory of one target's and one contender's recordings, with a file for each case."""

from __future__ import annotations

import hashlib
import os
import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from prompted_agent.local.recordings._difference import Shared
from prompted_agent.local.recordings._exchange import Exchange
from prompted_agent.local.recordings._format import Recording, Source, read_recording, write_recording
from prompted_agent.local.recordings._table import StoredTable, write_table
from prompted_agent.runtime.cases import NoVerdict, PlainCase

_TAKEN_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


@dataclass(frozen=True)
class Recordings:
    """What a run does with recordings."""

    is_replay: bool
    folder: Path | None = None  # the prompt folder that holds them, if that is not the one that runs
    contender: str = ""  # as --against names it
    lender: Path | None = None  # a contender's own folder, whose recordings answer too
    is_revision: bool = False  # the lender was recorded with the tools of its own time
    keeps_attempts: bool = False  # also those beyond this run's number
    command: Sequence[str] = ()  # that records again
    source: Source | None = None  # of the recordings to replay, where the first file is not to decide


class Shelf:
    def __init__(
        self, folder: Path, target: str, contender: str = "", *, keeps_attempts: bool = False
    ) -> None:
        self._folder, self._target, self._contender = folder, target, contender
        self._keeps_attempts, self._lock = keeps_attempts, threading.RLock()
        self._directory = folder / "recordings" / target
        if contender:
            self._directory /= f"against-{_name_file(contender)}"
        self._shared_file = self._directory / "_shared.yaml"  # no case's file starts so
        self.coverage_file = self._directory / "_coverage.yaml"
        self._stored: dict[str, Recording | None] = {}
        self._unwritten: dict[str, tuple[PlainCase, Source, dict[int, Sequence[Exchange]]]] = {}

    def locate(self, case: str) -> Path:
        return self._directory / f"{_name_file(case)}.yaml"

    def find_source(self) -> Source | None:
        return next((recording.source for _, recording in self._list_own()), None)

    def read(self, case: PlainCase) -> Recording | None:
        with self._lock:
            if (name := case.unique_name) not in self._stored:
                self._stored[name] = read_recording(path) if (path := self.locate(name)).exists() else None
            return self._stored[name]

    def keep(self, case: PlainCase, number: int, exchanges: Sequence[Exchange], source: Source) -> None:
        """The file is written once the case has made all of its attempts, or else by `flush`."""
        with self._lock:
            made = self._unwritten.setdefault(case.unique_name, (case, source, {}))[2]
            made[number] = exchanges
            if len(made) == case.attempts:
                self._write(*self._unwritten.pop(case.unique_name))

    def flush(self) -> None:
        """So that a run that is interrupted keeps what it has paid for."""
        with self._lock:
            while self._unwritten:
                with suppress(NoVerdict):  # the run has ended for another reason
                    self._write(*self._unwritten.popitem()[1])

    def _write(self, case: PlainCase, source: Source, made: dict[int, Sequence[Exchange]]) -> None:
        before = self.read(case)
        earlier = dict(enumerate(before.attempts if before else ()))
        total = max(case.attempts, len(earlier) * self._keeps_attempts)
        attempts = [list((earlier | made).get(number, ())) for number in range(total)]
        questions = [turn.ask for turn in case.turns]
        now = Recording(
            case.unique_name,
            self._label(case.file),
            self._target,
            self._contender,
            source,
            questions,
            attempts,
        )
        if before and attempts == before.attempts:
            # With no new reply, the source stays the one that gave them.
            now = replace(now, source=before.source, questions=before.questions or questions)
        if now != before and any(attempts):
            write_recording(self.locate(case.unique_name), now)
            self._stored[case.unique_name] = now

    @cached_property
    def shared(self) -> Shared:
        """It only explains a stale recording, so one that cannot be read is as good as none."""
        with suppress(NoVerdict), StoredTable(self._shared_file).explain_damage() as table:
            return {kind: dict(table[kind]) for kind in ("settings", "tools", "texts")}
        return {}

    def keep_shared(self, shared: Shared) -> None:
        with self._lock:
            if shared != self.shared and self._directory.is_dir():
                write_table(self._shared_file, shared)
                self.shared = shared

    def remove_others(self, cases: Iterable[PlainCase], files: Iterable[str]) -> Iterator[str]:
        """Remove the recordings of cases that these files no longer have. Yields what to tell the user."""
        labels, names = set(map(self._label, files)), {case.unique_name for case in cases}
        for path, recording in list(self._list_own(but=set(map(self.locate, self._stored)))):
            if path != self.locate(recording.case):
                continue  # someone's copy
            if recording.case in names:
                if recording.has_conflict:  # of a case that is skipped, so nothing has replaced it
                    path.unlink()
                    yield f"removed {path}, which had the conflict marks of a merge."
            elif recording.file in labels:
                path.unlink()
                yield f"removed {path}, which no case uses."
            elif not (recording.file.startswith("package:") or (self._folder / recording.file).is_file()):
                yield f"no case of this run uses {path}. If its case is gone, delete it."

    def _label(self, file: str) -> str:
        """The same on every machine."""
        path = Path(file)
        if "site-packages" in path.parts:
            return "package:" + path.as_posix().rpartition("site-packages/")[2]
        with suppress(ValueError):  # on another drive
            path = Path(os.path.relpath(path, self._folder))
        return path.as_posix()

    def _list_own(self, but: Iterable[Path] = ()) -> Iterator[tuple[Path, Recording]]:
        for path in sorted(set(self._directory.glob("[!_]*.yaml")).difference(but)):
            with suppress(NoVerdict):
                recording = read_recording(path)
                if (recording.target, recording.contender) == (self._target, self._contender):
                    yield path, recording


def _name_file(name: str) -> str:
    """A name that every file system takes, and that no other text shares."""
    name = unicodedata.normalize("NFC", name)
    words = "-".join(re.findall("[a-z0-9]+", name.lower()))[:60].rstrip("-")
    if words and words.replace("-", " ") == name and not _TAKEN_ON_WINDOWS.fullmatch(words):
        return words
    # No name of the first kind has an underscore.
    return f"{words or 'case'}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"

"""Runs a folder's cases with sentences left out, on the real loop."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from multiprocessing.pool import ThreadPool
from typing import Any

from prompted_agent.cases.coverage import Covered
from prompted_agent.local.coverage._reach import list_candidates
from prompted_agent.local.coverage._search import Search, Trial
from prompted_agent.local.coverage._sentences import leave_out, list_sentences
from prompted_agent.local.recordings import TrialShelf
from prompted_agent.local.service import LocalService
from prompted_agent.runtime.cases import NoVerdict, PlainCase, Subject, Verdict, run_cases


class _Stopped(Exception):
    """Ends a thread of a search that was interrupted."""


class Trials:
    def __init__(
        self,
        service: LocalService,
        subject: Subject,
        passed: Sequence[tuple[PlainCase, Verdict]],
        *,
        prunes: bool,
    ) -> None:
        """The verdicts have their traces. With `prunes`, a recording keeps only what this run has used."""
        self._service, self._subject, self._prunes = service, subject, prunes
        self._cases = [case for case, _ in passed]
        self._sentences = list_sentences(service.plan.spec)
        self._search = Search(list_candidates(passed, self._sentences), self._run, self._map)
        self._shelf: TrialShelf | None = None
        self._lock, self._is_over = threading.Lock(), False
        self.conversations = self.tokens = 0
        self.problems: dict[str, None] = {}  # why trials had no verdict
        self.most_conversations = self._search.count_most_conversations()

    def run(self, jobs: int, on_progress: Callable[[], object]) -> None:
        """After an interruption too, `list_outcomes` has what is known, and the recording what was asked."""
        plan, self._on_progress = self._service.plan, on_progress
        try:
            if plan.player:
                self._shelf = TrialShelf(
                    plan.player.shelf.coverage_file, self._service.write_record_command()
                )
                self._service = self._service.for_source(self._shelf.source)
            try:
                # Its threads are daemons, so that Ctrl-C does not wait for a model.
                with ThreadPool(jobs) as self._pool:
                    self._search.run()
                self._is_over = True
            finally:
                is_whole, self._is_over = self._is_over and not self.problems, True
                if self._shelf and not plan.setup.is_replay:
                    self._shelf.write(plan.setup.source, prunes=self._prunes and is_whole)
        except NoVerdict as error:
            self.problems[str(error)] = None

    def list_outcomes(self) -> list[Covered]:
        outcomes = []
        for number, each in enumerate(self._sentences):
            status, case = self._search.judge(number)
            name = None if case is None else self._cases[case].name
            outcomes.append(Covered(each.file, each.line, each.text, status, name))
        return outcomes

    def _map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return self._pool.map(function, items, chunksize=1)

    def _run(self, trial: Trial) -> str:
        """The case's status, after only as many attempts as decide it."""
        case, left_out = self._cases[trial.case], [self._sentences[each] for each in trial.left_out]
        service = self._service.with_folder(leave_out(self._service.plan.spec.folder, left_out))
        subject = replace(self._subject, caller=service.make_caller(), service=service, keeps_traces=False)
        counts: Counter[str] = Counter()
        for number in range(case.attempts):
            if self._is_over:
                raise _Stopped
            name = [trial.left_out, trial.purpose, number]
            with self._shelf.play(case.unique_name, name) if self._shelf else nullcontext():
                [verdict] = run_cases([(case.with_attempts(1), subject)], 1)
            self._count(verdict)
            counts[verdict.status] += 1
            if counts["passed"] >= case.passes or counts["failed"] > case.attempts - case.passes:
                return verdict.status
        return "error"

    def _count(self, verdict: Verdict) -> None:
        with self._lock:
            if self._is_over:
                raise _Stopped
            self.conversations, self.tokens = self.conversations + 1, self.tokens + verdict.tokens
            if verdict.status == "error":
                self.problems[verdict.message] = None
            self._on_progress()

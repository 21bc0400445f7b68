"""`test --coverage`, once the cases have passed: what it will cost, how far it is, and what went wrong."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from prompted_agent.cases.coverage import Coverage
from prompted_agent.cases.reports import Row
from prompted_agent.cli._talking import note
from prompted_agent.local.coverage import Trials
from prompted_agent.local.service import LocalService
from prompted_agent.runtime.cases import Subject

_LOGGED_EVERY = 20  # conversations, where no terminal can redraw a line
_MOST_PROBLEMS = 3


def measure_coverage(
    folders: Sequence[tuple[Path, Subject, Sequence[Row]]], options: argparse.Namespace
) -> tuple[Coverage, bool]:
    """What is known, and whether Ctrl-C has ended the search."""
    trials = [
        Trials(
            cast(LocalService, subject.service),
            subject,
            [(row.case, row.verdict) for row in rows if row.verdict.status == "passed"],
            prunes=not options.k,
        )
        for _, subject, rows in folders
    ]

    def read_state() -> Coverage:
        outcomes = [
            (str(path), each.list_outcomes()) for (path, _, _), each in zip(folders, trials, strict=True)
        ]
        return Coverage(
            outcomes, sum(each.conversations for each in trials), sum(each.tokens for each in trials)
        )

    def show_progress() -> None:
        done = sum(each.conversations for each in trials)
        if sys.stderr.isatty() or not done % _LOGGED_EVERY:
            guarded = sum(each.status == "guarded" for each in read_state().sentences)
            end = "\r" if sys.stderr.isatty() else "\n"
            print(
                f"{done} conversations, {guarded} sentences guarded so far",
                end=end,
                file=sys.stderr,
                flush=True,
            )

    most = sum(each.most_conversations for each in trials)
    note(
        f"{len(read_state().sentences)} sentences take at most {most:,} conversations, and usually far fewer."
    )
    is_interrupted = False
    try:
        for each in trials:
            each.run(options.jobs, show_progress)
    except KeyboardInterrupt:
        is_interrupted = True
    if sys.stderr.isatty():
        print("\r" + " " * 60, end="\r", file=sys.stderr)
    for problem in list(dict.fromkeys(text for each in trials for text in each.problems))[:_MOST_PROBLEMS]:
        note(f"a trial has no verdict. {problem}")
    if is_interrupted:
        note("this was interrupted, so what it has not settled is unknown.")
    return read_state(), is_interrupted

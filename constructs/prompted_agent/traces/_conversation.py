"""Joins the saved traces of a conversation's turns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from prompted_agent.findings import Finding, Location, PromptError
from prompted_agent.runtime import Trace
from prompted_agent.traces._file import UNREADABLE


def join_turns(saved: Sequence[tuple[str, Trace]]) -> Trace:
    """The last turn, with the earlier ones as its history. Each trace comes with its file."""
    if mistakes := list(_check_files(saved)):
        raise PromptError(mistakes)
    last = saved[0][1]
    for (file, _), (_, trace) in pairwise(saved):
        answers = [step.content for step in last if step.kind == "answer" and not step.collaborator]
        if answers and answers[-1].strip():
            # A back end that passes `history` gives each turn a new session.
            last = replace(trace, history=trace.history or (*last.history, (last.question, answers[-1])))
        elif trace.question == last.question:  # it waited for approval, or was asked again
            is_resumed = bool(trace.steps) and trace.steps[0].kind == "tool_result"
            last = replace(
                trace,
                steps=(*last.steps, *trace.steps) if is_resumed else trace.steps,
                history=trace.history or last.history,
                client_tools=(*last.client_tools, *trace.client_tools),
            )
        else:
            message = "This turn has no answer, so it cannot be part of a history."
            raise PromptError([UNREADABLE.at(Location(file, 1), message, "Leave this file out.")])
    return last


def _check_files(saved: Sequence[tuple[str, Trace]]) -> Iterator[Finding]:
    for file, trace in saved:
        if not trace.question.strip():
            message = (
                "This trace lacks its question, and the keys that selected variants. Release 0.1.0 did not "
                "save them, nor do the console and the service's own events."
            )
            fix = "Save answer.trace.to_json() with this release, or write the case by hand."
            yield UNREADABLE.at(Location(file, 1), message, fix)
    times = [(file, trace.steps[0].timestamp) for file, trace in saved if trace.steps]
    for (file, first), (other, second) in pairwise(times):
        if isinstance(first, float) and isinstance(second, float) and first > second:
            message = f"This trace is older than {file}, which is given before it."
            yield UNREADABLE.at(
                Location(other, 1), message, "Give the oldest first. A shell puts 10 before 2."
            )

"""Runs cases several at once, and makes a case's verdict of its attempts."""

from __future__ import annotations

import contextvars
import math
import queue
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from prompted_agent.runtime.cases._attempt import Attempt
from prompted_agent.runtime.cases._case import PlainCase, Status, Verdict
from prompted_agent.runtime.cases._subject import Subject

_SECONDS_FOR_A_TURN = 900  # then a tool is taken to hang
_Key = tuple[int, int]  # a case's place, and the number of its attempt


def run_cases(
    cases: Sequence[tuple[PlainCase, Subject]],
    jobs: int,
    *,
    seconds: float | None = None,
    pauses: Sequence[float] = (),
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[Verdict]:
    """A verdict for each. An attempt that may pass later is made again after each of `pauses`."""
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    waiting = deque(
        (place, number)
        for place, (case, subject) in enumerate(cases)
        if not case.explain_skipping(is_deployed=subject.is_deployed)
        for number in range(case.attempts)
    )
    total, finished = len(waiting), queue.SimpleQueue[tuple[_Key, Verdict]]()
    running: dict[_Key, float] = {}  # with the time at which each is given up
    verdicts: dict[_Key, Verdict] = {}

    def work(key: _Key) -> None:
        finished.put((key, _attempt(*cases[key[0]], key[1], pauses, deadline)))

    while (waiting or running) and time.monotonic() < deadline:
        while waiting and len(running) < jobs:
            key = waiting.popleft()
            limit = time.monotonic() + _SECONDS_FOR_A_TURN * len(cases[key[0]][0].turns)
            running[key] = min(limit, deadline)
            # No executor: it would wait for a model that never answers, past the deadline or an interrupt.
            threading.Thread(target=contextvars.copy_context().run, args=(work, key), daemon=True).start()
        on_progress(total - len(waiting) - len(running), total)
        oldest = min(running, key=running.__getitem__)
        try:
            key, verdict = finished.get(timeout=max(running[oldest] - time.monotonic(), 0))
        except queue.Empty:
            del running[oldest]
        else:
            if running.pop(key, None) is not None:
                verdicts[key] = verdict
    return [
        _combine(case, subject, [verdicts.get((place, number)) for number in range(case.attempts)])
        for place, (case, subject) in enumerate(cases)
    ]


def _attempt(
    case: PlainCase, subject: Subject, number: int, pauses: Sequence[float], deadline: float
) -> Verdict:
    verdict = Attempt(case, subject, number).run()
    for pause in pauses:
        if not verdict.may_pass_later or time.monotonic() + pause >= deadline:
            break
        time.sleep(pause)
        verdict = Attempt(case, subject, number).run()
    return verdict


def _combine(case: PlainCase, subject: Subject, made: Sequence[Verdict | None]) -> Verdict:
    if reason := case.explain_skipping(is_deployed=subject.is_deployed):
        return Verdict(status="skipped", line=case.line, message=reason, target=subject.caller.backend.target)
    late = Verdict(status="error", line=case.line, message="The time ran out.", answers=("",))
    attempts = [attempt or late for attempt in made]
    counts = Counter(attempt.status for attempt in attempts)
    status: Status = "error"
    if counts["passed"] >= case.passes:
        status = "passed"
    elif counts["failed"] > case.attempts - case.passes:
        status = "failed"
    shown = next(attempt for attempt in attempts if attempt.status == status)
    message = shown.message
    if case.attempts > 1:
        message += f"\n{counts['passed']} of {case.attempts} attempts passed, and {case.passes} must."
    return replace(
        shown,
        message=message.lstrip("\n"),
        notes=_unite(attempt.notes for attempt in attempts),
        target=subject.caller.backend.target,
        not_run=_unite(attempt.not_run for attempt in attempts),
        answered_by=_unite(attempt.answered_by for attempt in attempts),
        judged_by=_unite(attempt.judged_by for attempt in attempts),
        answers=tuple(answer for attempt in attempts for answer in attempt.answers),
        traces=tuple(
            each for attempt in (attempts if status == "passed" else [shown]) for each in attempt.traces
        ),
        passes=counts["passed"],
        failures=counts["failed"],
        tokens=sum(attempt.tokens for attempt in attempts),
        milliseconds=sum(attempt.milliseconds for attempt in attempts),
    )


def _unite(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text for group in groups for text in group))


def describe_verdict(case: PlainCase, verdict: Verdict) -> str:
    """The file and line, the case's name, and below them what happened."""
    word = "no verdict" if verdict.status == "error" else verdict.status
    lines = [*verdict.message.split("\n"), *(f"note: {note}" for note in verdict.notes)]
    return "\n".join(
        [f"{case.file}:{verdict.line}: {word}: {case.name}", *(f"  {line}" for line in lines if line)]
    )

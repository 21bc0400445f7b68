"""Runs cases several at once, and makes a case's verdict of its attempts."""

from __future__ import annotations

import contextvars
import queue
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from prompted_agent.runtime.cases._attempt import Attempt, Subject
from prompted_agent.runtime.cases._case import PlainCase, Status, Verdict


def run_cases(
    cases: Sequence[tuple[PlainCase, Subject]],
    jobs: int,
    *,
    seconds: float | None = None,
    pauses: Sequence[float] = (),
    on_progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[Verdict]:
    """A verdict for each. An attempt that may pass later is made again after each of `pauses`."""
    deadline = None if seconds is None else time.monotonic() + seconds
    waiting = deque(number for number, (case, _) in enumerate(cases) for _ in range(case.attempts))
    finished: queue.SimpleQueue[tuple[int, Verdict]] = queue.SimpleQueue()
    attempts: list[list[Verdict]] = [[] for _ in cases]

    def work() -> None:
        with suppress(IndexError):
            while True:
                number = waiting.popleft()
                finished.put((number, _attempt(*cases[number], pauses, deadline)))

    total = len(waiting)
    # No executor: it would wait for a model that never answers, past the deadline or an interrupt.
    for _ in range(min(jobs, total)):
        threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    try:
        for done in range(total):
            on_progress(done, total)
            number, verdict = finished.get(timeout=deadline and max(deadline - time.monotonic(), 0))
            attempts[number].append(verdict)
    except queue.Empty:
        pass
    finally:
        waiting.clear()
    return [combine(case, made) for (case, _), made in zip(cases, attempts, strict=True)]


def _attempt(case: PlainCase, subject: Subject, pauses: Sequence[float], deadline: float | None) -> Verdict:
    verdict = Attempt(case, subject).run()
    for pause in pauses:
        if not verdict.may_pass_later or (deadline and time.monotonic() + pause >= deadline):
            break
        time.sleep(pause)
        verdict = Attempt(case, subject).run()
    return verdict


def combine(case: PlainCase, attempts: Sequence[Verdict]) -> Verdict:
    counts = Counter(attempt.status for attempt in attempts)
    status: Status = "error"
    if counts["passed"] >= case.passes:
        status = "passed"
    elif counts["failed"] > case.attempts - case.passes:
        status = "failed"
    late = Verdict(status="error", line=case.line, message="The time ran out.")
    shown = next((attempt for attempt in attempts if attempt.status == status), late)
    tally = (
        f"{counts['passed']} of {case.attempts} attempts passed, and {case.passes} must."
        if case.attempts > 1
        else ""
    )
    return replace(
        shown,
        message="\n".join(filter(None, [shown.message, tally])),
        notes=tuple(dict.fromkeys(note for attempt in attempts for note in attempt.notes)),
        tokens=sum(attempt.tokens for attempt in attempts),
    )


def describe_verdict(case: PlainCase, verdict: Verdict) -> str:
    """The file and line, the case's name, and below them what happened."""
    word = "no verdict" if verdict.status == "error" else verdict.status
    lines = [*verdict.message.split("\n"), *(f"note: {note}" for note in verdict.notes)]
    return "\n".join(
        [f"{case.file}:{verdict.line}: {word}: {case.name}", *(f"  {line}" for line in lines if line)]
    )

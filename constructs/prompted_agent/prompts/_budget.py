"""One bound on the work of rendering, whichever tag, filter or method does it."""

import contextvars
import inspect
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import FrameType
from typing import Any


class LimitError(BaseException):
    """Not an `Exception`, which some of Jinja's filters swallow."""


class TimeBudget:
    """Processor time, looked at on each call and on each line of a template. A busy machine uses none up."""

    def __init__(self, seconds: float) -> None:
        self._seconds = self._left = seconds
        self._deadline = self._next_look = 0.0

    def run(self, work: Callable[[], str]) -> str:
        """In a thread of its own. A thread has one tracer, and the caller's may be a debugger's."""
        with ThreadPoolExecutor(1, "prompted-agent-render") as thread:
            return thread.submit(contextvars.copy_context().run, self._run_traced, work).result()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For a part of the work that does not count."""
        started = time.thread_time()
        sys.settrace(None)
        try:
            yield
        finally:
            self._deadline += time.thread_time() - started
            sys.settrace(self._on_call)

    def _run_traced(self, work: Callable[[], str]) -> str:
        self._deadline, self._next_look = time.thread_time() + self._left, 0.0
        sys.settrace(self._on_call)
        try:
            return work()
        finally:
            sys.settrace(None)
            self._left = self._deadline - time.thread_time()

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if "__jinja_template__" in frame.f_globals:
            return self._on_line
        # A generator may be closing because it was dropped, and Python ignores what is raised there.
        if not frame.f_code.co_flags & inspect.CO_GENERATOR:
            self._on_line(frame, "line", None)
        return None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        # The wall clock is cheaper to read, and never slower.
        if event == "line" and time.monotonic() > self._next_look:
            left = self._deadline - time.thread_time()
            if left <= 0:
                raise LimitError(f"takes more than {self._seconds} seconds")
            self._next_look = time.monotonic() + left
        return self._on_line

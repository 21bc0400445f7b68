"""One bound on the work of rendering, whichever tag, filter or method does it."""

import inspect
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any


class LimitError(BaseException):
    """Not an `Exception`, which some of Jinja's filters swallow."""


class TimeBudget:
    """Processor time, looked at on each call and on each line of a template. A busy machine uses none up."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadline, self._next_look = time.thread_time() + seconds, 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        with _tracing(self._on_call):
            yield

    @contextmanager
    def paused(self) -> Iterator[None]:
        started = time.thread_time()
        with _tracing(None):
            try:
                yield
            finally:
                self._deadline += time.thread_time() - started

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


@contextmanager
def _tracing(tracer: Callable[[FrameType, str, object], Any] | None) -> Iterator[None]:
    earlier = sys.gettrace()
    sys.settrace(tracer)
    try:
        yield
    finally:
        sys.settrace(earlier)

"""What a client remembers, so that it runs no waiting call twice, and none that has been closed."""

from __future__ import annotations

import threading
from concurrent.futures import Future

from prompted_agent.runtime.conversation._exchange import Call, Request, Result
from prompted_agent.runtime.tools import Outcome

_MOST_CALLS = _MOST_SESSIONS = 100_000
_MOST_RESULTS = 100
_FORGOTTEN = Outcome("This call was dealt with earlier. Do not try it again.")


class Ledger:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls: dict[str, None] = {}
        self._results: dict[str, Future[Result]] = {}  # of the latest calls only, since one can be megabytes
        self._moved_on: dict[str, float] = {}  # when each session was last asked a question, or ended
        self._begun: dict[str, None] = {}  # the sessions that the service is known to hold

    def note_beginning(self, conversation: str) -> None:
        with self._lock:
            self._begun[conversation] = None
            if len(self._begun) > _MOST_SESSIONS:
                del self._begun[next(iter(self._begun))]

    def has_begun(self, conversation: str) -> bool:
        return conversation in self._begun

    def note_ending(self, conversation: str, when: float) -> None:
        with self._lock:
            self._begun.pop(conversation, None)
        self.note_moving_on(conversation, when)

    def note_moving_on(self, conversation: str, when: float) -> float:
        """Returns the time that was noted before."""
        with self._lock:
            before = self._moved_on.pop(conversation, 0.0)
            self._moved_on[conversation] = when
            if len(self._moved_on) > _MOST_SESSIONS:
                del self._moved_on[next(iter(self._moved_on))]
            return before

    def is_left_behind(self, request: Request) -> bool:
        """By the time, since some models give every call the same id."""
        return request.asked_at < self._moved_on.get(request.conversation, 0.0)

    def claim(self, key: str, call: Call) -> tuple[Future[Result], bool]:
        """The call's result to be, and whether the caller is the first, and so has to supply it."""
        with self._lock:
            future: Future[Result] = Future()
            future.set_running_or_notify_cancel()  # so that a waiter who gives up cannot cancel it
            if key in self._calls:
                future.set_result(Result(call, _FORGOTTEN, True))
                return self._results.get(key, future), False
            self._calls[key], self._results[key] = None, future
            if len(self._calls) > _MOST_CALLS:
                del self._calls[next(iter(self._calls))]
            if len(self._results) > _MOST_RESULTS:
                del self._results[next(iter(self._results))]
            return future, True

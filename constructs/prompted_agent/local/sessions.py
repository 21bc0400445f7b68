"""The sessions that a local service keeps. Internal."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Session = TypeVar("Session")
_MOST_SESSIONS = 1000


class Sessions(Generic[Session]):
    """The one that was used longest ago makes room for a new one."""

    def __init__(self, start: Callable[[], Session]) -> None:
        self._start, self._lock = start, threading.Lock()
        self._kept: dict[str, Session] = {}

    def open(self, id: str) -> Session:
        with self._lock:
            session = self._kept[id] = self._kept.pop(id) if id in self._kept else self._start()
            if len(self._kept) > _MOST_SESSIONS:
                del self._kept[next(iter(self._kept))]
            return session

    def end(self, id: str) -> None:
        with self._lock:
            self._kept.pop(id, None)

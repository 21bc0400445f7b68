"""Ends the requests that are under way when a client is closed."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from prompted_agent.runtime._errors import AgentConnectionError
from prompted_agent.runtime.backends._failures import MAY_HAVE_RUN


class Flight:
    """One request, from before it is signed to the end of its stream."""

    def __init__(self) -> None:
        self.is_ended = False
        self._wake_reader: Callable[[], object] = lambda: None

    def wake_with(self, wake_reader: Callable[[], object]) -> None:
        self._wake_reader = wake_reader
        self.raise_if_ended()

    def end(self) -> None:
        self.is_ended = True
        with suppress(OSError):  # the stream has just ended by itself
            self._wake_reader()

    def raise_if_ended(self) -> None:
        if self.is_ended:
            raise AgentConnectionError(f"The client was closed during the question. {MAY_HAVE_RUN}")


class InFlight:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._flights: set[Flight] = set()

    @contextmanager
    def track(self) -> Iterator[Flight]:
        flight = Flight()
        with self._lock:
            self._flights.add(flight)
        try:
            yield flight
        except Exception:
            flight.raise_if_ended()  # which is then the reason for whatever broke
            raise
        finally:
            with self._lock:
                self._flights.discard(flight)

    def end_all(self) -> None:
        with self._lock:
            for flight in self._flights:
                flight.end()

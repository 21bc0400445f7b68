"""Notes which models reply during one attempt, in whichever of its threads they are called."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Witness:
    def __init__(self) -> None:
        self.answerers: dict[str, None] = {}
        self.judges: dict[str, None] = {}

    @contextmanager
    def listen(self) -> Iterator[None]:
        token = _WITNESS.set(self)
        try:
            yield
        finally:
            _WITNESS.reset(token)


_WITNESS: ContextVar[Witness] = ContextVar("witness")


def note_model(name: str, *, is_judge: bool) -> None:
    if witness := _WITNESS.get(None):
        (witness.judges if is_judge else witness.answerers)[name] = None

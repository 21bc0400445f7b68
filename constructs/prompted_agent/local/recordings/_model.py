"""A model that answers from recordings, and asks the real one only for what they lack."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from prompted_agent.local.model import ConverseModel, Model, ModelRequest, OpenAiModel, Reply
from prompted_agent.local.recordings._difference import describe_difference
from prompted_agent.local.recordings._exchange import (
    REQUEST_KEYS,
    Exchange,
    describe_reply,
    describe_request,
    read_reply,
)
from prompted_agent.local.recordings._format import Source
from prompted_agent.local.recordings._shelf import Shelf
from prompted_agent.runtime import ConfigurationError
from prompted_agent.runtime.cases import NoVerdict
from prompted_agent.runtime.conversation import OWN_ENDINGS, WHOLE


@dataclass
class _Tape:
    """One attempt's exchanges."""

    file: Path
    number: int
    unused: list[Exchange]
    used: list[Exchange] = field(default_factory=list)


# Not an attribute, since one judge serves the attempts of every contender.
_TAPE: ContextVar[_Tape] = ContextVar("tape")


class RecordedModel(Model):
    def __init__(self, shelf: Shelf, source: Source, live: Model | None, command: str) -> None:
        """Without a `live` model it only replays. `command` records again."""
        self.shelf, self.command, self._source, self._live = shelf, command, source, live
        self.answerers: set[str] = set()  # of what was replayed

    @contextmanager
    def use_tape(self, case: str, number: int, total: int) -> Iterator[None]:
        tape = _Tape(self.shelf.locate(case), number, list(self.shelf.read(case, number)))
        token = _TAPE.set(tape)
        try:
            yield
            tape.unused = []  # but an attempt that broke off might still have used them
        finally:
            _TAPE.reset(token)
            if self._live:
                self.shelf.write(case, number, total, [*tape.used, *tape.unused], self._source)

    def receive(self, request: ModelRequest) -> Iterator[str | Reply]:
        if (tape := _TAPE.get(None)) is None:
            raise ConfigurationError("Recordings belong to cases. Use this LocalAgent with a case's check().")
        asked = describe_request(request)
        keys: Sequence[str] = (
            (*REQUEST_KEYS, "answered_by") if self._live or request.is_named else REQUEST_KEYS
        )
        exchange = next((each for each in tape.unused if all(each[key] == asked[key] for key in keys)), None)
        if exchange:
            tape.unused.remove(exchange)
        # A reply that the server broke off is asked for again.
        if self._live and not (exchange and exchange["reply"]["stop_reason"] in (*WHOLE, *OWN_ENDINGS)):
            exchange = {**asked, "reply": describe_reply(self._live.ask(request))}
        elif not exchange:
            raise NoVerdict(f"{_explain_miss(tape, asked)}\nTo record it: {self.command}")
        tape.used.append(exchange)
        self.answerers.add(str(exchange["answered_by"]))
        # Also when it is new, so that a replay goes exactly as the recording did.
        yield read_reply(exchange["reply"], len(tape.used))

    def list_unsent(self, request: ModelRequest) -> list[str]:
        return (OpenAiModel if self._source.is_server else ConverseModel).list_unsent(request)

    def close(self) -> None:
        if self._live:
            self._live.close()


def _explain_miss(tape: _Tape, asked: Exchange) -> str:
    alike = [each for each in tape.unused if each["step"] == asked["step"]]
    if alike:
        return f"Since {tape.file} was recorded, {describe_difference(alike[0], asked)}"
    if tape.used or tape.unused:
        return f"{tape.file} has no further request of {asked['step']}: the conversation is longer now."
    if tape.file.exists():
        return f"{tape.file} has no recording of attempt {tape.number + 1}."
    return f"There is no recording {tape.file}."

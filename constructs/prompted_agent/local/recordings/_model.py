"""A model that answers from recordings, and asks the real one only for what they lack."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from prompted_agent.local.model import ConverseModel, Model, ModelRequest, OpenAiModel, Reply
from prompted_agent.local.recordings._exchange import Digests, Exchange, describe_reply, digest_request
from prompted_agent.local.recordings._format import Source
from prompted_agent.runtime import ConfigurationError
from prompted_agent.runtime.cases import NoVerdict


class Tape(Protocol):
    """The exchanges that one attempt can use."""

    def list_answers(self, step: str, request: Digests) -> Iterator[Exchange]:
        """Those that were recorded for this very request, from whichever model."""

    def note_use(self, exchange: Exchange) -> int:
        """It may be new. Returns how many the attempt has used."""

    def explain_miss(self, request: ModelRequest, digests: Digests) -> str: ...


# Not an attribute, since one judge serves the attempts of every contender.
_TAPE: ContextVar[Tape] = ContextVar("tape")


@contextmanager
def use_tape(tape: Tape) -> Iterator[None]:
    token = _TAPE.set(tape)
    try:
        yield
    finally:
        _TAPE.reset(token)


class RecordedModel(Model):
    def __init__(self, source: Source, live: Model | None) -> None:
        """Without a `live` model it only replays."""
        self._source, self._live = source, live

    def receive(self, request: ModelRequest) -> Iterator[str | Reply]:
        if (tape := _TAPE.get(None)) is None:
            raise ConfigurationError("Recordings belong to cases. Use this LocalAgent with a case's check().")
        digests = digest_request(request)
        recorded = tape.list_answers(request.step, digests)
        exchange = next((each for each in recorded if self._accepts(each, request)), None)
        if exchange is None and self._live:
            reply, asked = self._live.ask(request), (request.answerer_name, self._source.is_server)
            exchange = Exchange(request.step, digests, *asked, describe_reply(reply), reply.answered_by)
        if exchange is None:
            raise NoVerdict(tape.explain_miss(request, digests))
        # Also when it is new, so that a replay goes exactly as the recording did.
        yield exchange.read_reply(tape.note_use(exchange))

    def _accepts(self, exchange: Exchange, request: ModelRequest) -> bool:
        is_same_model = exchange.model == request.answerer_name
        if self._live is None:
            return is_same_model or not request.is_named
        return (
            is_same_model
            and exchange.is_server == self._source.is_server
            and exchange.can_give_verdict(request)
        )

    def list_unsent(self, request: ModelRequest) -> list[str]:
        return (OpenAiModel if self._source.is_server else ConverseModel).list_unsent(request)

    def close(self) -> None:
        if self._live:
            self._live.close()

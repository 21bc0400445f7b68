"""What the client and the two services' protocols say to each other."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from prompted_agent.runtime._toolbox import Outcome
from prompted_agent.runtime._values import Event


@dataclass(frozen=True, kw_only=True)
class Request:
    """One question. It holds plain JSON values, so that it can wait for a confirmation."""

    question: str
    session: str
    added_text: str = ""
    memory_id: str | None = None
    session_attributes: dict[str, str] = field(default_factory=dict)
    prompt_session_attributes: dict[str, str] = field(default_factory=dict)
    streaming: bool = False


@dataclass(frozen=True)
class Call:
    """A call that the service hands to the caller. `address` is what its result has to repeat."""

    name: str
    arguments: Any
    address: Mapping[str, Any]
    needs_result: bool = True
    needs_confirmation: bool = False


class Result(NamedTuple):
    call: Call
    outcome: Outcome | None
    approved: bool


class Exchange(Protocol):
    """The requests and streams of one question, on one service."""

    def send(self, client: Any, results: Sequence[Result]) -> Any:
        """Send the question, or else the results. Returns the event stream."""

    def read(self, stream: Iterable[Mapping[str, Any]]) -> Iterator[Event]: ...

    def calls(self, tools: Container[str]) -> list[Call]:
        """What the stream just read left to the caller. Raises if it holds neither a call nor an answer."""


def valid_id(name: str, pattern: str) -> str:
    """The name if the service takes it, or else its digest, so that any name works on both services."""
    if re.fullmatch(pattern, name):
        return name
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()

"""What the conversation loop and a backend say to each other."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from prompted_agent.runtime._values import Event
from prompted_agent.runtime.conversation._transcript import Transcript
from prompted_agent.runtime.tools import Outcome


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
    variants: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Call:
    """A call that the service hands to the caller. `address` is what its result has to repeat."""

    name: str
    arguments: Any
    address: Mapping[str, Any]
    needs_result: bool = True
    needs_confirmation: bool = False
    id: str = ""


class Result(NamedTuple):
    call: Call
    outcome: Outcome | None
    approved: bool


class Exchange(ABC):
    """The requests and streams of one question, on one service. It does no I/O."""

    @abstractmethod
    def build_request(self, results: Sequence[Result]) -> dict[str, Any]:
        """The parameters that send the question, or else the results."""

    def start_stream(self) -> Iterable[Event]:
        return ()

    @abstractmethod
    def read_event(self, event: Mapping[str, Any]) -> Iterable[Event]:
        """What the caller should see for one event of the service's."""

    def end_stream(self) -> Iterable[Event]:
        return ()

    def find_calls(self, tools: Container[str]) -> list[Call]:
        """What the stream just read left to the caller. Raises if it holds neither a call nor an answer."""
        return []


class Backend(ABC):
    """A service that answers questions. This is the one seam for I/O."""

    arn = ""
    replaces_prompt = False  # text that a request adds has to come with the whole prompt
    marks_calls = True  # the service says which calls need approval

    def check_request(self, request: Request) -> None:  # noqa: B027
        """Raise `ConfigurationError` for what the service has no place for."""

    @abstractmethod
    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange: ...

    @abstractmethod
    def open_stream(self, parameters: dict[str, Any]) -> AbstractContextManager[Iterable[Mapping[str, Any]]]:
        """Send a request. Whatever fails, also halfway through the events, is raised as an `AgentError`."""

    def end_session(self, request: Request) -> None:  # noqa: B027
        """Tell the service that the session is over, if it wants to know."""


def valid_id(name: str, pattern: str) -> str:
    """The name if the service takes it, or else its digest, so that any name works on both services."""
    if re.fullmatch(pattern, name):
        return name
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()

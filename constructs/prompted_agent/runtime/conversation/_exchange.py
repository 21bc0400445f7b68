"""What the conversation loop and a backend say to each other."""

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterable, Container, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from prompted_agent.runtime._errors import AgentError
from prompted_agent.runtime._values import Event
from prompted_agent.runtime.conversation._output import WantedOutput
from prompted_agent.runtime.conversation._transcript import Transcript
from prompted_agent.runtime.tools import Outcome, read_float

# Events in the groups in which they arrive, since a step of an async iterator costs more than an event.
Batches = AsyncIterable[Iterable[Mapping[str, Any]]]

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_KEY_PREFIX = "memory-session-"
HAS_BEGUN = "history is for a new session, and this one has begun. Leave it out, or use another session."


@dataclass(frozen=True, kw_only=True)
class Request:
    """One question. All but the fields of `TRANSIENT` are plain JSON, so that it can wait for a person."""

    TRANSIENT: ClassVar = ("files", "output", "trace_context")

    question: str
    session: str  # the caller's name for it
    history: Sequence[Sequence[str]] = ()  # a question and its answer, for each turn before a new session
    session_key: str = ""  # what tells it from another user's session of that name, if the name does not
    asked_at: float = 0.0  # when it was sent, in seconds since 1970
    added_text: str = ""
    memory_id: str | None = None
    session_attributes: dict[str, str] = field(default_factory=dict)
    prompt_session_attributes: dict[str, str] = field(default_factory=dict)
    streaming: bool = False
    variants: dict[str, str] = field(default_factory=dict)
    context: Any = None  # it waits only if JSON can hold it
    filters: dict[str, Any] = field(default_factory=dict)  # by knowledge base
    files: Sequence[Mapping[str, Any]] = ()
    output: WantedOutput | None = None
    trace_context: Mapping[str, str] = field(default_factory=dict)  # the headers of W3C's Trace Context

    @property
    def conversation(self) -> str:
        """What the service's id for the session is made from."""
        return self.session_key or self.session

    @property
    def text(self) -> str:
        """What is sent as the user's words."""
        return f"{self.question}\n\n{self.output.demand}" if self.output else self.question


@dataclass(frozen=True)
class Call:
    """A call that the service hands to the caller. `address` is what its result has to repeat."""

    name: str
    arguments: Any
    address: Mapping[str, Any]
    needs_result: bool = True
    needs_confirmation: bool = False  # the service waits for the decision too
    id: str = ""
    is_marked: bool = False  # with @needs_approval

    @property
    def needs_approval(self) -> bool:
        return self.needs_confirmation or self.is_marked

    @property
    def written_arguments(self) -> Any:
        """The arguments for the toolbox, in which a number keeps the digits that the model wrote."""
        if "input" in self.address:
            return json.loads(self.address["input"], parse_float=read_float)
        return self.arguments


class Result(NamedTuple):
    call: Call
    outcome: Outcome | None
    approved: bool


class Exchange(ABC):
    """The requests and streams of one question, on one service. It does no I/O."""

    @abstractmethod
    def build_request(self, results: Sequence[Result]) -> dict[str, Any]:
        """The parameters that send the question, or else the results."""

    def follow_up(self, text: str) -> bool:
        """Make `text` the next question. False if the service could then run a tool a second time."""
        return False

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
    name = ""  # the agent's, for telemetry
    target = ""  # "agent" or "harness"
    region: str | None = None
    is_remote = True
    replaces_prompt = False  # text that a request adds has to come with the whole prompt
    marks_calls = True  # the service says which calls need approval
    hands_over_every_tool = False  # also those that a Lambda function would run
    waits_for_results = False  # a session takes no question while one of its calls has no result

    def connect(self, session: Any, timeout: float, bearer_token: Any) -> None:  # noqa: B027
        """Called once, before any request."""

    def use_event_loop(self) -> None:  # noqa: B027
        """Called after `connect`, where requests will go through `open_async_stream`."""

    def check_request(self, request: Request) -> None:  # noqa: B027
        """Raise `ConfigurationError` for what the service has no place for."""

    def read_prompt(self) -> str:
        """The deployed system prompt, where `replaces_prompt`. It may wait for the network."""
        return ""

    @abstractmethod
    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange: ...

    @abstractmethod
    def open_stream(self, parameters: dict[str, Any]) -> AbstractContextManager[Iterable[Mapping[str, Any]]]:
        """Send a request. Whatever fails, also halfway through the events, is raised as an `AgentError`."""

    def open_async_stream(self, parameters: dict[str, Any]) -> AbstractAsyncContextManager[Batches]:
        """Likewise, for an event loop."""
        raise NotImplementedError

    def name_session(self, request: Request) -> str:
        """The id that the service is sent for the request's session."""
        return request.conversation

    def find_open_call(self, error: AgentError) -> Call | None:
        """The call without a result, if that is why the service refused a request."""
        return None

    def build_ending(self, request: Request) -> dict[str, Any] | None:
        """The request that ends a session, if the service wants one."""
        return None

    def close(self) -> None:  # noqa: B027
        """Drop the connections that are kept open."""

    async def close_async(self) -> None:
        self.close()


def write_history(history: Iterable[Sequence[str]]) -> list[dict[str, Any]]:
    """As messages, which have one form on both services."""
    said = (pair for turn in history for pair in zip(("user", "assistant"), turn, strict=True))
    return [{"role": role, "content": [{"text": text}]} for role, text in said]


def make_session_key(session: str, memory_id: str | None) -> str:
    """A name such as "chat-1" is another conversation for each user. A UUID is unique as it is."""
    # A name that imitates a key is not taken as it is, or it would open that user's conversation.
    if _UUID.fullmatch(session) or (memory_id is None and not session.startswith(_KEY_PREFIX)):
        return ""
    return _KEY_PREFIX + hashlib.sha256(json.dumps([memory_id, session]).encode()).hexdigest()


def valid_id(name: str, pattern: str) -> str:
    """The name if the service takes it, or else its digest, so that any name works on both services."""
    if re.fullmatch(pattern, name):
        return name
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()

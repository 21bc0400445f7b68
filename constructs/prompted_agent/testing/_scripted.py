"""An agent that follows a script, behind the real client and its real loop."""

from __future__ import annotations

import asyncio
import re
import uuid
from collections import deque
from collections.abc import AsyncIterator, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from typing import Any, Unpack, cast

from prompted_agent.runtime import (
    AgentClient,
    AsyncAgentClient,
    ConfigurationError,
    Event,
    ToolCall,
    TraceStep,
)
from prompted_agent.runtime.backends import choose_backend
from prompted_agent.runtime.clients import Client, ClientOptions
from prompted_agent.runtime.conversation import Backend, Batches, Call, Exchange, Request, Result, Transcript

_Piece = str | ToolCall | Exception
Reply = _Piece | Sequence[_Piece]


@dataclass(frozen=True, kw_only=True)
class ScriptedRequest:
    """What the agent was sent: a question, or else the `results` of tools, as pairs of a name and a text."""

    question: str | None
    results: Sequence[tuple[str, str]]
    session: str
    memory_id: str | None
    context: Any
    added_text: str
    history: Sequence[tuple[str, str]] = ()


class _Script(Backend):
    name, is_remote = "scripted", False

    def __init__(self, replies: Iterable[Reply], like: str | None) -> None:
        self.requests: list[ScriptedRequest] = []
        self._replies = deque(map(_list_pieces, [replies] if isinstance(replies, str) else replies))
        self._service = choose_backend(like) if like else None
        self.arn = like or "scripted"
        if self._service:
            self.target = self._service.target
            self.marks_calls, self.replaces_prompt = self._service.marks_calls, self._service.replaces_prompt

    def check_request(self, request: Request) -> None:
        if self._service:
            self._service.check_request(request)

    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange:
        return _ScriptedExchange(request, transcript)

    @contextmanager
    def open_stream(self, parameters: dict[str, Any]) -> Iterator[Iterable[Mapping[str, Any]]]:
        self.requests.append(ScriptedRequest(**parameters))
        if not self._replies:
            # No AgentError, which the code under test would handle.
            raise AssertionError(f"The script has no reply for {self.requests[-1]}.")
        yield ({"piece": piece} for piece in self._replies.popleft())

    @asynccontextmanager
    async def open_async_stream(self, parameters: dict[str, Any]) -> AsyncIterator[Batches]:
        async def take_turns(events: Iterable[Mapping[str, Any]]) -> AsyncIterator[list[Mapping[str, Any]]]:
            for event in events:
                await asyncio.sleep(0)
                yield [event]

        with self.open_stream(parameters) as events:
            yield take_turns(events)


def _list_pieces(reply: Reply) -> list[_Piece]:
    pieces = list(reply) if isinstance(reply, list | tuple) else [reply]
    for piece in pieces:
        if not isinstance(piece, _Piece):
            raise ConfigurationError(f"A script holds text, ToolCalls and exceptions, not {piece!r:.80}.")
    return cast(list[_Piece], pieces)


class _ScriptedExchange(Exchange):
    def __init__(self, request: Request, transcript: Transcript) -> None:
        self._request, self._transcript, self._question = request, transcript, request.question
        self._calls: list[Call] = []
        self._history: Sequence[object] = list(map(tuple, request.history)) or ()

    def build_request(self, results: Sequence[Result]) -> dict[str, Any]:
        return {
            "question": None if results else self._question,
            "results": [(call.name, outcome.text if outcome else "") for call, outcome, _ in results],
            "history": () if results else self._history,
            **{
                name: getattr(self._request, name)
                for name in ("session", "memory_id", "context", "added_text")
            },
        }

    def follow_up(self, text: str) -> bool:
        self._question, self._history = text, ()
        return True

    def start_stream(self) -> Iterable[Event]:
        self._calls = []
        return self._transcript.next_message()

    def read_event(self, event: Mapping[str, Any]) -> Iterator[Event]:
        piece = event["piece"]
        if isinstance(piece, Exception):
            raise piece
        if isinstance(piece, str):
            for word in re.findall(r"\s*\S+|\s+", piece):
                yield from self._transcript.say(word)
            return
        self._calls.append(
            call := Call(piece.name, dict(piece.arguments), {}, id=piece.id or uuid.uuid4().hex)
        )
        yield self._transcript.record(
            TraceStep("tool_call", name=call.name, details=call.arguments, call_id=call.id)
        )

    def find_calls(self, tools: Container[str]) -> list[Call]:
        return self._calls


class _Scripted(Client):
    def __init__(
        self, script: Iterable[Reply], *, like: str | None = None, **options: Unpack[ClientOptions]
    ) -> None:
        """
        Args:
            script: A reply for each request: text, a `ToolCall`, an exception to raise, or a list of these.
            like: An ARN, so that what its service lacks is refused here too. Nothing is called.
            options: Those of the client.
        """
        self._script = _Script(script, like)
        super().__init__(self._script.arn, **options)

    @property
    def requests(self) -> list[ScriptedRequest]:
        return self._script.requests

    def _choose_backend(self) -> Backend:
        return self._script


class ScriptedAgent(_Scripted, AgentClient):
    """An `AgentClient` whose agent follows a script. Tools, approvals and `output` are the real ones."""


class AsyncScriptedAgent(_Scripted, AsyncAgentClient):
    """A `ScriptedAgent` for an event loop."""

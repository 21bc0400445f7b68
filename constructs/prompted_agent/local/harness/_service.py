"""A harness in this process: it takes the request of InvokeHarness, and yields that operation's events."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from prompted_agent.local.backend import RESUME_ONCE
from prompted_agent.local.harness import _events
from prompted_agent.local.harness._deployment import Deployment
from prompted_agent.local.harness._events import Event
from prompted_agent.local.harness._servers import Servers
from prompted_agent.local.model import Budget, Message, Model, ModelRequest, OutOfBudget, join_text
from prompted_agent.local.sessions import Sessions
from prompted_agent.runtime import ConfigurationError
from prompted_agent.targets.harness import DEFAULT_MESSAGES_COUNT
from prompted_agent.tools import McpServer

if TYPE_CHECKING:
    from prompted_agent.local.harness._strands import Question


@dataclass
class _Session:
    messages: list[Message] = field(default_factory=list)
    waiting: Question | None = None


class HarnessService:
    def __init__(self, model: Model, servers: Sequence[McpServer]) -> None:
        self._model, self._sessions, self.servers = model, Sessions(_Session), Servers(servers)

    def invoke(
        self, harness: Deployment, request: Mapping[str, Any], *, streams: bool = True
    ) -> Generator[Event, None, None]:
        """Without `streams`, a reply that needs no loop is asked for whole."""
        session = self._sessions.open(request["runtimeSessionId"])
        message: Message = request["messages"][-1]
        results = [block["toolResult"] for block in message["content"] if "toolResult" in block]
        system = join_text(request["systemPrompt"]) if "systemPrompt" in request else harness.system
        start, budget = replace(harness.request, system=system), Budget(self._model, harness.limits)
        has_tools = request.get("allowedTools") != ["@no_tools"]
        try:
            if results:
                if not (session.waiting and session.waiting.take_results(results, has_tools)):
                    raise ConfigurationError(RESUME_ONCE)
            elif harness.has_loop:
                from prompted_agent.local.harness._strands import Question  # Strands is slow to load

                history, served = [*session.messages, message], self.servers.list_tools()
                session.waiting = Question(harness, budget, start, history, served, has_tools)
            else:
                session.waiting = None
                yield from _call_once(budget, replace(start, streams=streams), session, message)
                return
            # After an error the question goes on waiting, so that its results can be sent again.
            if messages := (yield from session.waiting.advance()):
                session.messages, session.waiting = messages, None
        except OutOfBudget as error:
            session.waiting = None
            yield _events.stop_message(error.stop_reason)


def _call_once(budget: Budget, start: ModelRequest, session: _Session, message: Message) -> Iterator[Event]:
    """With no tool to offer, a harness's loop is one call of its model."""
    messages = [*session.messages, message]
    reply = yield from _events.relay_text(budget.send(replace(start, messages=messages)))
    if reply.text.strip() and not reply.calls:
        answered: Message = {"role": "assistant", "content": reply.content}
        session.messages = [*messages, answered][-DEFAULT_MESSAGES_COUNT:]
    yield from _events.end_reply(reply)

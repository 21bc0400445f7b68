"""A harness in this process: it takes the request of InvokeHarness, and yields that operation's events."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from prompted_agent.local.harness import _events
from prompted_agent.local.harness._deployment import Deployment
from prompted_agent.local.harness._events import Event
from prompted_agent.local.harness._overrides import NO_TOOLS, apply_overrides, is_allowed
from prompted_agent.local.harness._servers import Servers
from prompted_agent.local.model import Budget, Message, Model, ModelRequest, OutOfBudget
from prompted_agent.local.service import NOT_AWAITED, RESUME_ONCE
from prompted_agent.local.sessions import Sessions
from prompted_agent.runtime import ConfigurationError, ServiceError
from prompted_agent.targets.harness import DEFAULT_MESSAGES_COUNT
from prompted_agent.tools import McpServer

if TYPE_CHECKING:
    from prompted_agent.local.harness._strands import Question


@dataclass
class _Session:
    messages: list[Message] = field(default_factory=list)
    waiting: Question | None = None


class HarnessLoop:
    def __init__(self, model: Model, servers: Sequence[McpServer]) -> None:
        self._model, self._sessions, self.servers = model, Sessions(_Session), Servers(servers)

    def invoke(
        self, deployed: Deployment, request: Mapping[str, Any], *, streams: bool = True
    ) -> Generator[Event, None, None]:
        """Without `streams`, a reply that needs no loop is asked for whole."""
        session = self._sessions.open(request["runtimeSessionId"])
        messages: list[Message] = request["messages"]
        results = [block["toolResult"] for block in messages[-1]["content"] if "toolResult" in block]
        harness, has_tools = apply_overrides(deployed, request), request.get("allowedTools") != NO_TOOLS
        budget = Budget(self._model, harness.limits)
        try:
            if results:
                if not (session.waiting and session.waiting.take_results(results, has_tools)):
                    raise ConfigurationError(NOT_AWAITED if harness.is_served else RESUME_ONCE)
            elif harness.is_served and session.waiting and (id := session.waiting.find_open_call()):
                # In the service's words, by which clients know to close the call.
                raise ServiceError(f"Inline function result is missing toolUseId '{id}'.")
            elif harness.needs_loop():
                from prompted_agent.local.harness._strands import Question  # Strands is slow to load

                offered = self.servers.list_tools() if harness.has_servers else []
                served = [
                    tool for server, tool in offered if is_allowed(server, tool.tool_name, harness.allowed)
                ]
                session.waiting = Question(harness, budget, [*session.messages, *messages], served, has_tools)
            else:
                session.waiting = None
                yield from _call_once(budget, replace(harness.request, streams=streams), session, messages)
                return
            # After an error the question goes on waiting, so that its results can be sent again.
            if history := (yield from session.waiting.advance()):
                session.messages, session.waiting = history, None
        except OutOfBudget as error:
            session.waiting = None
            yield _events.stop_message(error.stop_reason)


def _call_once(budget: Budget, start: ModelRequest, session: _Session, new: list[Message]) -> Iterator[Event]:
    """With no tool to offer, a harness's loop is one call of its model."""
    messages = [*session.messages, *new]
    reply = yield from _events.relay_text(budget.send(replace(start, messages=messages)))
    if reply.text.strip() and not reply.calls:
        answered: Message = {"role": "assistant", "content": reply.content}
        session.messages = [*messages, answered][-DEFAULT_MESSAGES_COUNT:]
    yield from _events.end_reply(reply)

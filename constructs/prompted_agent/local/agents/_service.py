"""Connects a client to our copy of Bedrock Agents' loop. The code that reads AWS's events reads ours."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing
from typing import Any

from prompted_agent.local.agents import _wording
from prompted_agent.local.agents._actions import ASK_USER
from prompted_agent.local.agents._deployment import Deployment
from prompted_agent.local.agents._events import CUT
from prompted_agent.local.agents._loop import AgentsLoop
from prompted_agent.local.documents import list_differences
from prompted_agent.local.plan import Plan
from prompted_agent.local.service import LocalService
from prompted_agent.prompts import ORCHESTRATION, POST_PROCESSING, PRE_PROCESSING
from prompted_agent.runtime import Event
from prompted_agent.runtime.backends import AgentsExchange, name_session
from prompted_agent.runtime.conversation import Call, Exchange, Request, Transcript

_IGNORED = (
    "The instruction is not sent: the service ignores it where an agent has one knowledge base and nothing "
    "else. If the deployed agent has tools, give them to this run."
)


class AgentsService(LocalService):
    target = "agent"

    def __init__(self, plan: Plan, boto_session: Any) -> None:
        super().__init__(plan, boto_session)
        self._loop = AgentsLoop(self.model)
        self.follow(plan)

    def follow(self, plan: Plan) -> None:
        self.plan, self._agent = plan, Deployment(plan)

    def list_obstacles(self) -> list[str]:
        return [*self._agent.list_custom_parsers(), *self._agent.list_lost_tools()]

    def list_not_run(self) -> list[str]:
        sentences = [*self.list_obstacles(), *self._agent.list_idle_steps()]
        sentences += list_differences(self.plan.spec.folder.documents)
        for step in self._agent.steps.values():
            if self._agent.ignores_instruction and step.name == ORCHESTRATION:
                sentences.append(_IGNORED)
            elif not step.is_overridden:
                sentences.append(
                    f"The folder has no {step.name} template, so our own wording stands in for AWS's."
                )
            sentences += self._name_unsent(step.request, f"{step.name}'s ")
            sentences += (
                f"Of the {step.name} template, {each} is left out." for each in step.template.list_unsent()
            )
        return list(dict.fromkeys(sentences))

    def list_notes(self) -> Iterator[str]:
        agent, orchestration = self._agent, self._agent.steps[ORCHESTRATION]
        places = [
            f"${name}$"
            for name in sorted(orchestration.template.placeholders.intersection(_wording.GUIDELINES))
        ]
        if agent.spec.folder.variants:
            places.append("the frame around a variant")
        if ASK_USER in agent.actions:
            places.append("the tool that asks the user")
        if any(action.needs_confirmation for action in agent.actions):
            places.append("a call that is not approved")
        if agent.spec.folder.documents:
            places.append("the request to cite, and the lead-in of search results")
        if PRE_PROCESSING in agent.steps:
            places.append("the answer to a rejected input")
        if (
            POST_PROCESSING in agent.steps
            and "responses" in agent.steps[POST_PROCESSING].template.placeholders
        ):
            places.append("$responses$")
        if places and orchestration.is_overridden:
            yield f"Our own wording stands in for the service's in {', '.join(places)}."

    def list_tool_names(self) -> dict[str, str]:
        actions = (action for action in self._agent.actions if action is not ASK_USER)
        return {name: name for name in ("Retrieve" if each.base else each.function for each in actions)}

    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange:
        # Tools run in the caller here. Like a Lambda tool, they see what earlier turns left in the session.
        kept = self._loop.sessions.open(name_session(request)["sessionId"]).attributes
        request.session_attributes.update(kept | request.session_attributes)
        return _LocalExchange(request, transcript)

    def open_stream(self, parameters: dict[str, Any]) -> AbstractContextManager[Iterable[Mapping[str, Any]]]:
        return closing(self._loop.invoke(self._agent, parameters))

    def build_ending(self, request: Request) -> dict[str, Any]:
        return {**name_session(request), "endSession": True}


class _LocalExchange(AgentsExchange):
    def read_event(self, event: Mapping[str, Any]) -> Iterable[Event]:
        if CUT in event:
            self._transcript.stop_reason = event[CUT]
        return super().read_event(event)

    def find_calls(self, tools: Container[str]) -> list[Call]:
        """Our failures start with a stop reason, by which a case tells the agent's doing from an outage."""
        for step in self._transcript.steps:
            if step.kind == "failure":
                self._transcript.stop_reason = step.content.partition(":")[0]
        return super().find_calls(tools)

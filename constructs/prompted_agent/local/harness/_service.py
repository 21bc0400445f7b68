"""Connects a client to a harness in this process. The code that reads AWS's events reads its events too."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing
from typing import Any

from prompted_agent.local.harness._deployment import Deployment
from prompted_agent.local.harness._loop import HarnessLoop
from prompted_agent.local.model import ModelRequest
from prompted_agent.local.plan import Plan
from prompted_agent.local.service import LocalService
from prompted_agent.runtime import ConfigurationError, TraceStep
from prompted_agent.runtime.backends import HarnessExchange
from prompted_agent.runtime.conversation import Exchange, Request, Transcript, prompt_step


class HarnessService(LocalService):
    target, replaces_prompt, marks_calls = "harness", True, False

    def __init__(self, plan: Plan, boto_session: Any) -> None:
        self.follow(plan)
        super().__init__(plan, boto_session)
        self._loop = HarnessLoop(self.model, plan.setup.tools.servers)

    def follow(self, plan: Plan) -> None:
        self._harness, self.plan = Deployment(plan), plan

    def list_not_run(self) -> list[str]:
        return [*self._harness.list_not_run(), *self._name_unsent(self._harness.request)]

    def list_notes(self) -> Iterator[str]:
        return self._harness.list_notes()

    def list_tool_names(self) -> dict[str, str]:
        skills = {"skills": "skills"} if self._harness.skills else {}
        search = {"Retrieve": "Retrieve"} if self.plan.spec.folder.documents else {}
        return super().list_tool_names() | self._loop.servers.list_names() | skills | search

    def check_request(self, request: Request) -> None:
        super().check_request(request)
        if request.session_attributes or request.prompt_session_attributes:
            raise ConfigurationError(
                "This runs as a harness, which has no session attributes. They need the target agent."
            )

    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange:
        return _LocalExchange(request, transcript, system, self._harness.request)

    def open_stream(self, parameters: dict[str, Any]) -> AbstractContextManager[Iterable[Mapping[str, Any]]]:
        return closing(self._loop.invoke(self._harness, parameters, streams=self.plan.setup.streams))

    def close(self) -> None:
        super().close()
        self._loop.servers.close()


class _LocalExchange(HarnessExchange):
    def __init__(self, request: Request, transcript: Transcript, system: str, start: ModelRequest) -> None:
        super().__init__(request, transcript, system, is_draft=True)
        self._start = start

    def describe_prompt(self, system: str) -> TraceStep:
        return prompt_step(system, self._text, self._start.answerer.text, **self._start.settings)

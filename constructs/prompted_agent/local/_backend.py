"""The backend of a local run. To the conversation loop, the Python tools are ones that the caller runs."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any

from prompted_agent.local._plan import LocalPlan
from prompted_agent.local.direct import ServedModel
from prompted_agent.runtime import ConfigurationError, Event, IncompleteAnswerError, TraceStep
from prompted_agent.runtime.backends import CUT_SHORT
from prompted_agent.runtime.cases import judge_by_converse
from prompted_agent.runtime.conversation import (
    Backend,
    Call,
    Exchange,
    Request,
    Result,
    Transcript,
    prompt_step,
)
from prompted_agent.runtime.prompts import join_prompt


class LocalBackend(Backend):
    is_remote, replaces_prompt, marks_calls = False, True, False

    def __init__(self, plan: LocalPlan) -> None:
        self.plan, self.name = plan, Path(plan.spec.folder.layers[-1]).resolve().name

    def connect(self, session: Any, timeout: float, bearer_token: Any) -> None:
        try:
            from prompted_agent.local._strands import Engine

            self._engine = Engine(self.plan, session)
        except ImportError as error:
            raise ConfigurationError(
                "A local run needs the extra `local`, which is: pip install 'strands-agents[openai]>=1.70,<2'"
            ) from error

    def check_request(self, request: Request) -> None:
        if (
            request.session_attributes
            or request.prompt_session_attributes
            or request.files
            or request.filters
        ):
            raise ConfigurationError(
                "A local run, like a harness, takes no session attributes, files or filter."
            )

    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange:
        return _LocalExchange(request, transcript, join_prompt(system, request.added_text), self.plan)

    def open_stream(self, parameters: dict[str, Any]) -> AbstractContextManager[Iterable[Mapping[str, Any]]]:
        return closing(self._engine.stream(self.plan, **parameters))

    def list_other_tools(self) -> Container[str]:
        return {*(tool.name for tool in self.plan.tools), *self._engine.list_server_tools(), "skills"}

    def make_judge(self, model: str | None) -> Callable[[str, str], str]:
        if self.plan.base_url is None:
            return judge_by_converse(model or self.plan.model)
        served = ServedModel(None, model or self.plan.model, self.plan.base_url)
        return lambda system, message: served.ask(system, message, "").text

    def close(self) -> None:
        self._engine.close()


class _LocalExchange(Exchange):
    def __init__(self, request: Request, transcript: Transcript, system: str, plan: LocalPlan) -> None:
        self._request, self._transcript, self._system, self._plan = request, transcript, system, plan
        self._text, self._has_tools = request.text, True
        self._waiting: list[Call] = []

    def build_request(self, results: Sequence[Result]) -> dict[str, Any]:
        return {
            "session": self._request.session,
            "system": self._system,
            "message": results[0] if results else self._text,
            "has_tools": self._has_tools,
        }

    def follow_up(self, text: str) -> bool:
        self._text, self._has_tools = text, False
        return True

    def start_stream(self) -> Iterator[Event]:
        self._waiting = []
        if not self._transcript.steps:
            step = prompt_step(self._system, self._text, self._plan.model, **self._plan.spec.inference)
            yield self._transcript.record(step)

    def read_event(self, event: Mapping[str, Any]) -> Iterable[Event]:
        match event:
            case {"text": str(text)}:
                return self._transcript.say(text)
            case {"step": TraceStep() as step}:
                return [self._transcript.record(step)]
            case {"stop": str(reason), "waiting": list(calls)}:
                self._transcript.stop_reason, self._waiting = reason, calls
                return ()
        return self._transcript.next_message()

    def find_calls(self, tools: Container[str]) -> list[Call]:
        reason = self._transcript.stop_reason or ""
        if not self._waiting and (reason in CUT_SHORT or not self._transcript.text):
            advice = CUT_SHORT.get(reason, "Check the base URL, or use a model that can call tools.")
            raise IncompleteAnswerError(f"The run stopped with {reason} before it had answered. {advice}")
        return self._waiting

"""What the backends of local runs share. Internal.

A `LocalAgent` is handed every Python tool, so that approvals and scripted results work as they do on AWS.
"""

from __future__ import annotations

import shlex
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from prompted_agent.local.documents import explain_unsearchable
from prompted_agent.local.model import ConverseModel, Model, ModelRequest, OpenAiModel, write_message
from prompted_agent.local.plan import Plan
from prompted_agent.local.recordings import RecordedModel, Source
from prompted_agent.models import look_up
from prompted_agent.runtime import ConfigurationError
from prompted_agent.runtime.conversation import Backend, Request

RESUME_ONCE = "A local run can be resumed only once, by its own LocalAgent, before the next question."
NOT_AWAITED = "These are not the results that this session waits for. Send one for each call, once."


class LocalBackend(Backend):
    is_remote = False
    model: Model
    streams = True  # a harness with no tools streams its one reply, which takes another right on Bedrock

    def __init__(self, plan: Plan) -> None:
        self.plan, folder = plan, plan.spec.folder
        self.arn, self.name = f"local:{folder.layers[-1]}", Path(folder.layers[-1]).resolve().name
        self._is_closed = False

    def connect(self, session: Any, timeout: float, bearer_token: Any) -> None:
        setup, shelf = self.plan.setup, self.plan.shelf
        if shelf is None:
            self.model = self._reach_model(session, timeout)
            return
        live = None if setup.is_replay else self._reach_model(session, timeout)
        words = [
            "prompted-agent",
            "test",
            self.plan.spec.folder.layers[-1],
            "--record",
            *setup.spell_source(),
        ]
        command = f'{shlex.join(words)}, or give LocalAgent recordings="record"'
        self.model = RecordedModel(shelf, Source(setup.is_on_server, setup.model), live, command)

    def _reach_model(self, session: Any, timeout: float) -> Model:
        if base_url := self.plan.setup.base_url:
            return OpenAiModel(base_url, timeout)
        model = self.plan.spec.folder.model
        self.region = (model and model.region) or (session and session.region_name)
        return ConverseModel(self.region, session, timeout)

    def watch_attempt(self, case: str, number: int, total: int) -> AbstractContextManager[object]:
        return (
            self.model.use_tape(case, number, total)
            if isinstance(self.model, RecordedModel)
            else nullcontext()
        )

    def follow(self, plan: Plan) -> None:
        """Answer the next question by `plan`, which has the same target. Sessions go on."""
        self.plan = plan

    @abstractmethod
    def list_notes(self) -> Iterable[str]:
        """What else a person should know of this run, beside what it leaves out."""

    def check_request(self, request: Request) -> None:
        if self._is_closed:
            raise ConfigurationError("This LocalAgent is closed. Make another.")
        if request.files or request.filters:
            raise ConfigurationError("A local run takes no files and no knowledge base filter.")

    def list_tool_names(self) -> dict[str, str]:
        return {tool.name: tool.name for tool in self.plan.setup.tools.described}

    def explain_unsearchable(self, document: str) -> str | None:
        return explain_unsearchable(self.plan.spec.folder.documents, document)

    def make_judge(self, model: str | None) -> Callable[[str, str], str]:
        start = self.plan.start_request("judge", self.plan.spec.folder.model, {}, {})
        if model:
            start = replace(start, answerer=look_up(model), is_named=True)

        def judge(system: str, message: str) -> str:
            return self.model.ask(
                replace(start, system=system, messages=[write_message("user", message)])
            ).text

        return judge

    def close(self) -> None:
        self._is_closed = True
        self.model.close()

    def _name_unsent(self, request: ModelRequest, owner: str = "") -> Iterator[str]:
        for name in self.model.list_unsent(request):
            yield f"{owner}{name} is left out: there is no common way to send it to this model."

"""A folder that runs in this process. `LocalAgent`, `serve` and the commands each hold one. Internal.

Its caller is handed every Python tool, so that approvals and scripted results work as they do on AWS.
"""

from __future__ import annotations

import copy
import shlex
import threading
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from prompted_agent.local.documents import explain_unsearchable, name_unread
from prompted_agent.local.model import JUDGE, ConverseModel, Model, ModelRequest, OpenAiModel, write_message
from prompted_agent.local.plan import Plan, read_plan
from prompted_agent.local.recordings import RecordedModel, Source
from prompted_agent.models import look_up
from prompted_agent.prompts import Folder
from prompted_agent.runtime import ConfigurationError
from prompted_agent.runtime.cases import Judge, PlainCase, Service
from prompted_agent.runtime.conversation import Backend, Caller, Request
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.runtime.tools import Toolbox

RESUME_ONCE = "A local run can be resumed only once, by its own LocalAgent, before the next question."
NOT_AWAITED = "These are not the results that this session waits for. Send one for each call, once."


class LocalService(Backend, Service):
    """To a conversation it is the backend, and to the runner of cases it is the service."""

    is_remote, is_local, hands_over_every_tool = False, True, True

    def __init__(self, plan: Plan, boto_session: Any) -> None:
        self.plan, self.boto_session, folder = plan, boto_session, plan.spec.folder
        self.arn, self.name = f"local:{folder.layers[-1]}", Path(folder.layers[-1]).resolve().name
        self._is_closed, self._lock = False, threading.Lock()
        self._for_sources: dict[Source | None, LocalService] = {}
        live = None if plan.setup.is_replay else self._reach_model()
        self.model = live if live and not plan.player else RecordedModel(plan.setup.source, live)

    def _reach_model(self) -> Model:
        setup, model, session = self.plan.setup, self.plan.spec.folder.model, self.boto_session
        if setup.base_url:
            return OpenAiModel(setup.base_url, setup.limits.seconds)
        self.region = (model and model.region) or (session and session.region_name)
        return ConverseModel(self.region, session, setup.limits.seconds)

    @property
    def prompts(self) -> RenderedPrompts:
        return RenderedPrompts(self.plan.spec.system, self.plan.spec.folder.variant_texts)

    @property
    def max_rounds(self) -> int:
        """Our own loops keep to max_iterations, and may hand over one reply's calls in several rounds."""
        return self.plan.setup.limits.iterations * (1 if self.is_remote else 50)

    def make_caller(self) -> Caller:
        return Caller(
            self, self.prompts, Toolbox(self.plan.setup.tools.functions), max_rounds=self.max_rounds
        )

    def describe(self) -> list[str]:
        """Which service this runs as, and what differs from the deployed agent."""
        return [self.plan.explain_target(), *self.list_not_run(), *self.list_notes()]

    def find_caller(self, case: PlainCase, caller: Caller) -> Caller:
        other = self.for_source(self.plan.player.find_source(case)) if self.plan.player else self
        return caller if other is self else replace(caller, backend=other, prompts=other.prompts)

    def for_source(self, source: Source | None) -> LocalService:
        """A request depends on where its model was, and one replay may have replies from several places."""
        asked = self.plan.as_asked
        if not (asked.recordings and asked.is_replay) or source in (None, self.plan.recorded_from):
            return self
        with self._lock:
            if source not in self._for_sources:
                setup = replace(asked, recordings=replace(asked.recordings, source=source))
                self._for_sources[source] = type(self)(read_plan(setup), self.boto_session)
            return self._for_sources[source]

    def with_folder(self, folder: Folder) -> LocalService:
        """For a trial, to which no rule applies. It borrows this one's model, so do not close it."""
        other, spec = copy.copy(self), self.plan.spec.build(folder, self.plan.abilities)
        other.follow(replace(self.plan, spec=spec, player=None))
        return other

    def watch_attempt(self, case: PlainCase, number: int) -> AbstractContextManager[object]:
        plan = self.plan
        if plan.player is None:
            return nullcontext()
        return plan.player.play(case, number, plan.setup.source, plan.shared, self.write_record_command())

    def write_record_command(self) -> str:
        recordings, source = self.plan.setup.recordings, self.plan.setup.spell_source()
        if recordings and recordings.command:  # a contender's has the source of the folder that is tested
            return shlex.join([*recordings.command, *([] if recordings.contender else source)])
        words = ["prompted-agent", "test", self.plan.spec.folder.layers[-1], "--record", *source]
        return f'{shlex.join(words)}, or give LocalAgent recordings="record"'

    @abstractmethod
    def follow(self, plan: Plan) -> None:
        """Answer the next question by `plan`, which has the same target. Sessions go on."""

    def list_notes(self) -> Iterable[str]:
        """What else a person should know of this run, beside what it leaves out."""
        return ()

    def check_request(self, request: Request) -> None:
        if self._is_closed:
            raise ConfigurationError("This LocalAgent is closed. Make another.")
        if request.files or request.filters:
            raise ConfigurationError("A local run takes no files and no knowledge base filter.")

    def list_tool_names(self) -> dict[str, str]:
        return {tool.name: tool.name for tool in self.plan.setup.tools.described}

    def list_client_tools(self) -> list[str]:
        return [tool.name for tool in self.plan.setup.tools.described]

    def explain_unsearched(self, *, has_searched: bool) -> str | None:
        unread = name_unread(self.plan.spec.folder.documents)
        return f"the search left out {unread}." if unread and has_searched else None

    def explain_unsearchable(self, document: str) -> str | None:
        return explain_unsearchable(self.plan.spec.folder.documents, document)

    def make_judge(self, model: str | None) -> Judge:
        start = self.plan.start_request(JUDGE, self.plan.spec.folder.model, {}, {})
        if model:
            start = replace(start, answerer=look_up(model), is_named=True)

        def judge(system: str, message: str) -> tuple[str, str]:
            reply = self.model.ask(replace(start, system=system, messages=[write_message("user", message)]))
            return reply.text, reply.stop_reason

        return judge

    def close(self) -> None:
        self._is_closed = True
        self.model.close()
        if self.plan.player:
            self.plan.player.shelf.flush()
        self.forget_sources()

    def forget_sources(self) -> None:
        while self._for_sources:
            self._for_sources.popitem()[1].close()

    def _name_unsent(self, request: ModelRequest, owner: str = "") -> Iterator[str]:
        for name in self.model.list_unsent(request):
            yield f"{owner}{name} is left out: there is no common way to send it to this model."

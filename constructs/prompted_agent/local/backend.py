"""What the backends of local runs share. Internal.

Every Python tool is handed to the client, so that approvals and scripted results work as they do on AWS.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from prompted_agent.local.model import ConverseModel, Model, ModelRequest, OpenAiModel, write_message
from prompted_agent.local.plan import Plan
from prompted_agent.models import look_up
from prompted_agent.runtime import ConfigurationError
from prompted_agent.runtime.conversation import Backend, Request

RESUME_ONCE = "A local run can be resumed only once, by its own LocalAgent, before the next question."


class LocalBackend(Backend):
    is_remote = False
    model: Model
    streams = True  # a harness with no tools streams its one reply, which takes another right on Bedrock

    def __init__(self, plan: Plan) -> None:
        self.plan, folder = plan, plan.spec.folder
        self.arn, self.name = f"local:{folder.layers[-1]}", Path(folder.layers[-1]).resolve().name
        self._is_closed = False

    def connect(self, session: Any, timeout: float, bearer_token: Any) -> None:
        model, base_url = self.plan.spec.folder.model, self.plan.setup.base_url
        if base_url:
            self.model = OpenAiModel(base_url, timeout)
        else:
            self.region = (model and model.region) or (session and session.region_name)
            self.model = ConverseModel(self.region, session, timeout)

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

    def list_other_tools(self) -> Collection[str]:
        return [tool.name for tool in self.plan.setup.tools.described]

    def make_judge(self, model: str | None) -> Callable[[str, str], str]:
        answerer = (
            look_up(model) if model else self.plan.start_request(self.plan.spec.folder.model, {}, {}).answerer
        )

        def judge(system: str, message: str) -> str:
            request = ModelRequest(
                answerer=answerer, system=system, messages=[write_message("user", message)]
            )
            return self.model.ask(request).text

        return judge

    def close(self) -> None:
        self._is_closed = True
        self.model.close()

    def _name_unsent(self, request: ModelRequest, owner: str = "") -> Iterator[str]:
        for name in self.model.list_unsent(request):
            yield f"{owner}{name} is left out: there is no common way to send it to this model."

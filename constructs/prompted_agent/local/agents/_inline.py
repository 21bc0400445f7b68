"""Sends a folder to InvokeInlineAgent: the service's own loop, with nothing deployed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.agents._deployment import Deployment
from prompted_agent.local.plan import Plan
from prompted_agent.local.service import LocalService
from prompted_agent.prompts import MEMORY
from prompted_agent.runtime.backends import AgentsBackend
from prompted_agent.runtime.conversation import Exchange, Request, Transcript

_NO_BASE = "An inline run has no knowledge base, so no document is searched."
_ONLY_WHEN_DEPLOYED = ("actionGroupState", "skipResourceInUseCheckOnDelete")


class _InlineOperation(AgentsBackend):
    operation = "invoke_inline_agent"

    def advise_on_denial(self, parameters: Mapping[str, Any]) -> str:
        return (
            "The caller needs bedrock:InvokeInlineAgent, and on the model bedrock:InvokeModel and "
            "bedrock:InvokeModelWithResponseStream."
        )


class InlineService(LocalService):
    target, is_remote = "agent", True

    def __init__(self, plan: Plan, boto_session: Any) -> None:
        super().__init__(plan, boto_session)  # its model is for the judge
        self._service = _InlineOperation(self.arn, self.region, self.name, {})
        self._service.connect(boto_session, plan.setup.limits.seconds, None)
        self.follow(plan)

    def follow(self, plan: Plan) -> None:
        self.plan, self._agent = plan, Deployment(plan)
        self._service.address = _describe(self._agent)

    def list_obstacles(self) -> list[str]:
        return list(self._agent.list_custom_parsers())

    def list_not_run(self) -> list[str]:
        unsearched = [_NO_BASE] if self.plan.spec.folder.documents else []
        return [*self.list_obstacles(), *unsearched, *self._agent.list_idle_steps()]

    def explain_unsearchable(self, document: str) -> str | None:
        return _NO_BASE

    def explain_unsearched(self, *, has_searched: bool) -> str | None:
        return "an inline run searches no document." if self.plan.spec.folder.documents else None

    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange:
        return self._service.start_exchange(request, transcript, system)

    def open_stream(self, parameters: dict[str, Any]) -> AbstractContextManager[Iterable[Mapping[str, Any]]]:
        renamed = {
            "inlineSessionState" if name == "sessionState" else name: value
            for name, value in parameters.items()
            if name != "memoryId"  # an inline agent has no long-term memory
        }
        return self._service.open_stream(renamed)

    def build_ending(self, request: Request) -> dict[str, Any]:
        return self._service.build_ending(request)

    def close(self) -> None:
        super().close()
        self._service.close()


def _describe(agent: Deployment) -> dict[str, Any]:
    """The agent, which travels with every request."""
    deployed = agent.build_properties()
    # The operation knows no memory step, and there is no function here that a custom parser could call.
    steps = [
        {name: value for name, value in step.items() if name != "parserMode"}
        for step in deployed.get("promptOverrideConfiguration", {}).get("promptConfigurations", ())
        if step["promptType"] != MEMORY
    ]
    groups = [
        {name: value for name, value in group.items() if name not in _ONLY_WHEN_DEPLOYED}
        for group in agent.action_groups
    ]
    return drop_empty(
        foundationModel=deployed["foundationModel"],
        instruction=deployed["instruction"],
        promptOverrideConfiguration=drop_empty(promptConfigurations=steps),
        actionGroups=groups,
    )

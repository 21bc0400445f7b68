"""A plan as the agent that synthesis would deploy: its API's values, and the steps that a question takes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from prompted_agent.local.agents._actions import list_actions
from prompted_agent.local.agents._searching import describe_search
from prompted_agent.local.agents._template import Template
from prompted_agent.local.documents import LocalBase
from prompted_agent.local.model import ModelRequest
from prompted_agent.local.plan import Plan
from prompted_agent.models import LLAMA, NOVA
from prompted_agent.prompts import (
    KNOWLEDGE_BASE,
    MEMORY,
    ORCHESTRATION,
    POST_PROCESSING,
    PRE_PROCESSING,
    ROUTING,
)
from prompted_agent.targets.agents import (
    AgentArguments,
    AgentSpec,
    build_action_groups,
    build_agent_properties,
)
from prompted_agent.targets.agents.filling import build_stand_in, list_filled

_NEVER_RUN = {KNOWLEDGE_BASE: "knowledge base", MEMORY: "long-term memory", ROUTING: "collaborators"}
_BARE = {"messages": [{"role": "user", "content": "$question$"}]}  # with ORCHESTRATION disabled


@dataclass(frozen=True)
class RunningStep:
    name: str
    template: Template
    request: ModelRequest  # still without its prompt
    is_overridden: bool


class Deployment:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.spec = plan, cast(AgentSpec, plan.spec)
        self.instruction, self.limits = self.spec.instruction, plan.setup.limits
        self._arguments = self.spec.settle(
            AgentArguments(
                where=plan.setup.options.caller,
                groups=tuple(plan.setup.tools.groups),
                user_input=plan.setup.user_input,
            )
        )
        self.action_groups = [_spell_for_api(group) for group in build_action_groups(self._arguments, {})]
        orchestration = self.spec.steps.get(ORCHESTRATION) or build_stand_in(self.spec.folder)
        family = orchestration.family
        self.is_xml = bool(family and family.tools_in_prompt)
        searches = [describe_search(LocalBase(each)) for each in self.spec.folder.documents]
        # With one base and nothing else, the service searches for the question before it calls a model.
        self.searches_first = len(searches) == 1 and not (self.action_groups or self.spec.steps)
        self.ignores_instruction = self.searches_first and family is not NOVA
        generation = self.spec.steps.get(KNOWLEDGE_BASE)
        if not generation and (self.ignores_instruction or not (self.searches_first or family is LLAMA)):
            generation = build_stand_in(self.spec.folder, KNOWLEDGE_BASE)
        self.steps: dict[str, RunningStep] = {}
        for step in (
            self.spec.steps.get(PRE_PROCESSING),
            orchestration,
            generation if searches else None,
            self.spec.steps.get(POST_PROCESSING),
        ):
            if step and (step.enabled or step is orchestration):
                fields = {name: setting.value for name, setting in step.request_fields.items()}
                self.steps[step.name] = RunningStep(
                    step.name,
                    Template(step.content if step.enabled else _BARE, list_filled(step.name, step.family)),
                    plan.start_request(step.name, step.model, step.inference, fields),
                    is_overridden=step.name in self.spec.steps,
                )
        # How a model that takes plain text calls a tool is not on record.
        self._takes_text = (
            bool(family and family.shape == "text") or self.steps[ORCHESTRATION].template.is_text
        )
        self._deployed_actions = (
            [*list_actions(self.action_groups, plan.setup.handlers), *searches]
            if orchestration.enabled
            else []
        )
        self.actions = [] if self._takes_text and not self.ignores_instruction else self._deployed_actions

    def build_properties(self) -> dict[str, Any]:
        return _spell_for_api(build_agent_properties(self.spec, self._arguments))

    def list_idle_steps(self) -> Iterator[str]:
        for step in self.spec.enabled_steps:
            if step.name in _NEVER_RUN and step.name not in self.steps:
                yield f"{step.name} is not run, since this run has no {_NEVER_RUN[step.name]}."

    def list_custom_parsers(self) -> Iterator[str]:
        for step in self.spec.enabled_steps:
            if step.custom_parser and step.name in self.steps:
                yield f"The custom parser of {step.name} is not run, and the service's own takes its place."

    def list_lost_tools(self) -> Iterator[str]:
        if self._deployed_actions and not self.actions:
            yield "The tools are not offered, since how a plain-text template calls them is not on record."


def _spell_for_api(properties: dict[str, Any]) -> dict[str, Any]:
    """The CDK's keywords have underscores. What is inside them is spelt as in the API already."""
    return {
        re.sub("_(.)", lambda found: found[1].upper(), name): value
        for name, value in properties.items()
        if value is not None
    }

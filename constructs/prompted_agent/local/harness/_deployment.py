"""A plan as the harness that synthesis would deploy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any, cast

from prompted_agent.local.documents import list_differences
from prompted_agent.local.harness._own_tools import define, describe_function, describe_search
from prompted_agent.local.model import ModelRequest
from prompted_agent.local.plan import Plan
from prompted_agent.models import look_up
from prompted_agent.prompts import is_remote_skill
from prompted_agent.runtime import ConfigurationError
from prompted_agent.targets.chat import spell_as_request_field
from prompted_agent.targets.harness import HarnessSpec, list_own_skills

_EXTRA = "the extra `local`, which is: pip install 'strands-agents>=1.70,<2'"


class Deployment:
    def __init__(self, plan: Plan) -> None:
        spec, tools = cast(HarnessSpec, plan.spec), plan.setup.tools
        self._plan, handlers = plan, plan.setup.handlers
        self._folder = folder = spec.folder
        self.system, self.limits, self.is_served = spec.system, plan.setup.limits, plan.setup.is_served
        self.tools = [define(tool) for tool in tools.described if tool.name not in handlers]  # the caller's
        self.own_tools = [
            *(
                describe_function(tool, handlers[tool.name])
                for tool in tools.described
                if tool.name in handlers
            ),
            *(describe_search(each, folder.model) for each in folder.documents),
        ]
        self.has_servers = bool(tools.servers)
        self.allowed: Sequence[str] = ["*"]
        # What a harness has no way to give its model is not deployed, and `check` says so.
        settings = {
            name: value
            for name, value in spec.inference.items()
            if name not in spec.lacking or spell_as_request_field(folder.model, name, value)
        }
        self.request = plan.start_request(
            "harness", folder.model, settings, spec.build_request_fields(None, ())
        )
        skills = [skill.text.text for skill in list_own_skills(folder).values() if skill.text]
        self.skills = skills if find_spec("strands") else []  # the text of each SKILL.md
        self.needs_loop()

    def needs_loop(self) -> bool:
        has_tools = bool(self.tools or self.own_tools or self.has_servers)
        if has_tools and not find_spec("strands"):
            raise ConfigurationError(f"A harness's tools and searches run on Strands, which needs {_EXTRA}")
        return has_tools or bool(self.skills)

    def start_request(self, model: str, settings: Mapping[str, Any]) -> ModelRequest:
        return self._plan.start_request("harness", look_up(model), settings, {})

    def list_not_run(self) -> Iterator[str]:
        yield from list_differences(self._folder.documents)
        for source in filter(is_remote_skill, self._folder.listed_skills):
            yield f"The skill {source} is not fetched."
        for skill in list_own_skills(self._folder).values():
            if not self.skills:
                yield f"The skill {skill.name} is not loaded. That needs {_EXTRA}"
            elif skill.files:
                yield f"Of the skill {skill.name}, the model can read only SKILL.md."

    def list_notes(self) -> Iterator[str]:
        for path, skill in self._folder.skills.items():
            if path not in self._folder.listed_skills:
                yield f"The skill {skill.name} is not loaded, since neither agent.toml nor skills lists it."

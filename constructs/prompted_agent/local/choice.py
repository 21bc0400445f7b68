"""Which service a folder runs as on this machine. Internal."""

from __future__ import annotations

from typing import NamedTuple

from prompted_agent._spelling import squash
from prompted_agent.prompts import ORCHESTRATION, Folder
from prompted_agent.targets import TARGETS

SERVICES = {"agent": "a Bedrock agent", "harness": "a harness"}


class Choice(NamedTuple):
    target: str
    reason: str  # completes "because ..."
    is_stated: bool = True

    def __str__(self) -> str:
        said = f"This runs as {SERVICES[self.target]}, because {self.reason}."
        return said if self.is_stated else f'{said} To state it, put target = "{self.target}" in agent.toml.'


def choose_target(folder: Folder, asked: str | None = None, harness_only: str | None = None) -> Choice:
    """`harness_only` is something that the call gives, and that only a harness takes."""
    if asked:
        return Choice(asked, "that was asked for")
    if harness_only:
        return Choice("harness", f"only a harness takes {harness_only}")
    if (named := folder.settings.get(("target",))) and squash(named.value) in TARGETS:
        return Choice(squash(named.value), "agent.toml says so")
    for step in folder.steps.values():
        if step.whole_file and (step.enabled or step.name == ORCHESTRATION):
            return Choice("agent", f"the folder has a whole {step.name} template", is_stated=False)
        if folder.model and step.part_files and step.enabled and step.name != ORCHESTRATION:
            return Choice("agent", f"the folder has text for {step.name}", is_stated=False)
    return Choice("harness", "the folder names no target", is_stated=False)

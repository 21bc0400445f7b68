"""What a local run is made of, as plain values, and what it leaves out."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prompted_agent.findings import Finding, Location, PromptError, has_errors
from prompted_agent.local.direct import ServedModel
from prompted_agent.prompts import is_remote_skill
from prompted_agent.runtime import ConfigurationError
from prompted_agent.targets.harness import HarnessSpec, list_own_skills
from prompted_agent.tools import McpServer, Tool, ToolSpec, describe_tool

_APPROXIMATE = (
    "This is a harness's loop, without knowledge bases, guardrail, long-term memory, hooks, built-in "
    "tools or IAM. "
    "For Bedrock Agents it is an approximation: that service has a loop and templates of its own."
)


@dataclass(frozen=True)
class LocalPlan:
    spec: HarnessSpec
    model: str
    base_url: str | None
    tools: Sequence[Tool]
    servers: Sequence[McpServer]
    max_iterations: int
    max_tokens: int
    timeout: float

    @property
    def skills(self) -> list[str]:
        """The text of each SKILL.md."""
        return [skill.text.text for skill in list_own_skills(self.spec.folder).values() if skill.text]

    def list_notes(self) -> Iterator[str]:
        yield _APPROXIMATE
        folder = self.spec.folder
        for source in (source for source in folder.listed_skills if is_remote_skill(source)):
            yield f"The skill {source} is not fetched."
        for path, skill in folder.skills.items():
            if path not in folder.listed_skills:
                yield f"The skill {skill.name} is not loaded, since neither agent.toml nor skills lists it."
            elif skill.files:
                yield f"Of the skill {skill.name}, the model can read only SKILL.md."
        for name in ServedModel(self.spec, self.model, self.base_url).left_out if self.base_url else ():
            yield f"{name} is left out: there is no common way to send it to this model."


def sort_tools(
    given: Iterable[Any], where: Location
) -> tuple[list[Callable[..., Any]], list[Tool], list[McpServer]]:
    """The functions that can run here, every tool's description, and the servers."""
    entries = [inner for each in given for inner in _open_group(each)]
    servers = [each for each in entries if isinstance(each, McpServer)]
    for server in servers:
        if server.iam_service or not all(isinstance(value, str) for value in (server.headers or {}).values()):
            raise ConfigurationError(
                f"A local run can neither sign for {server.name} nor read the token vault. Give its "
                "headers as text."
            )
    described = [each for each in entries if not isinstance(each, McpServer)]
    for each in (each for each in described if not (callable(each) or isinstance(each, ToolSpec))):
        raise ConfigurationError(
            f"A local tool is a function, a ToolSpec or an McpServer, not {reprlib.repr(each)}."
        )
    findings: list[Finding] = []
    tools = [describe_tool(each, where, findings) for each in described]
    if has_errors(findings):
        raise PromptError(findings)
    return list(filter(callable, described)), tools, servers


def _open_group(entry: Any) -> Sequence[Any]:
    """`LambdaTools`, `ClientTools` and a `tool_handler` give their functions."""
    return getattr(entry, "functions", None) or [entry]

"""Sorts what a local run is given as tools into the groups that a deployment would have. Internal."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from prompted_agent.findings import Finding, Location, PromptError, has_errors
from prompted_agent.runtime import ConfigurationError
from prompted_agent.tools import McpServer, Tool, ToolGroup, ToolSpec, check_flat, describe_tool, name_group


@dataclass(frozen=True)
class LocalTools:
    functions: Sequence[Callable[..., Any]]  # those that can run here
    groups: Sequence[ToolGroup]
    servers: Sequence[McpServer]

    @property
    def described(self) -> list[Tool]:
        return [tool for group in self.groups for tool in group.tools]

    def check_for_agents(self) -> list[Finding]:
        return [finding for tool in self.described for finding in check_flat(tool)]


def sort_tools(given: Iterable[Any], where: Location) -> LocalTools:
    """`LambdaTools`, `ClientTools` and a `tool_handler` are a group each. Loose functions are one more."""
    entries = list(given)
    servers = [each for each in entries if isinstance(each, McpServer)]
    for server in servers:
        has_key = not all(isinstance(value, str) for value in (server.headers or {}).values())
        if server.iam_service or server.oauth or has_key:
            raise ConfigurationError(
                f"A local run can neither sign for {server.name} nor read the token vault. Give its "
                "headers as text."
            )
    holders = [each for each in entries if getattr(each, "functions", None)]
    loose = [each for each in entries if each not in holders and each not in servers]
    taken: list[Any] = []
    groups = []
    for holder, members in [*((each, each.functions) for each in holders), (None, loose)]:
        # One function may be named twice, as by --tools and by a case file.
        new = []
        for member in members if isinstance(members, list | tuple) else [members]:
            if member not in taken:
                taken.append(member)
                new.append(member)
        if new:
            groups.append(_read_group(holder, new, where))
    return LocalTools(list(filter(callable, taken)), groups, servers)


def _read_group(holder: object, members: Sequence[Any], where: Location) -> ToolGroup:
    findings: list[Finding] = []
    tools = []
    for member in members:
        if not (callable(member) or isinstance(member, ToolSpec)):
            raise ConfigurationError(
                "A local tool is a function, a ToolSpec, a group of those or an McpServer, not "
                f"{reprlib.repr(member)}."
            )
        tools.append(describe_tool(member, where, findings))
    if has_errors(findings):
        raise PromptError(findings)
    listed = getattr(holder, "confirm", ())
    marked = [tool.name for tool in tools if tool.needs_approval]
    return ToolGroup(
        name=getattr(holder, "name", None) or name_group(tools, None),
        where=where,
        function_arn=None,
        description=getattr(holder, "description", None),
        tools=tuple(tools),
        api=None,
        confirm=(*([listed] if isinstance(listed, str) else listed), *marked),
        findings=(),
    )

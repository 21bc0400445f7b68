"""What `--tools` and a case file's `tools` tell of a deployed agent's tools."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prompted_agent._spelling import nearest
from prompted_agent.cases.suite import FoundSuite
from prompted_agent.findings import UsageError
from prompted_agent.local.loading import load_case_tools
from prompted_agent.local.tools import LocalTools, sort_tools
from prompted_agent.runtime.cases import PlainCase, ToolNames, is_operation
from prompted_agent.tools import McpServer

_OF_THE_SERVICE = ("Retrieve", "skills")


class KnownTools:
    def __init__(self, found: FoundSuite, given: Sequence[Any]) -> None:
        """`given` are those of --tools."""
        self.notes: list[str] = []
        listed: list[Any] = []
        for name in found.suite.tools:
            try:
                listed += load_case_tools([name], found.path)
            except UsageError as error:
                self.notes.append(f"The tools of {name} are not known, nor which need approval. {error}")
        self.has_servers = any(isinstance(each, McpServer) for each in (*listed, *given))
        self._is_whole_list = bool(listed) and not (self.has_servers or self.notes)
        self._where = found.folder.where
        self.names = self._list_names([*listed, *given])
        # A deployed harness does not say which client tools need approval. Only their functions do.
        self.marked = [name for group in self._sort(listed).groups for name in group.confirm]
        # A tool_handler is a Lambda function's, and a case file lists functions of either kind.
        loose = [each for each in given if not hasattr(each, "functions")]
        self.of_client = self._list_names([*loose, *filter(_is_client_group, [*listed, *given])])

    def explain_unknown(self, case: PlainCase, name: str) -> str | None:
        own = ToolNames({each: each for each in self.names}).own(name)
        if own in (*self.names, *_OF_THE_SERVICE) or is_operation(own):
            return None
        if meant := nearest(own, self.names):
            return f"and no tool has that name. Did you mean {meant}?"
        # A case that is only for deployed agents may name a tool that has no code here.
        if self._is_whole_list and case.only != "deployed":
            listed = ", ".join(self.names)
            return f"and tools lists only {listed}. If the agent has it, give the case only: deployed."
        return None

    def _sort(self, tools: Sequence[Any]) -> LocalTools:
        return sort_tools([each for each in tools if not isinstance(each, McpServer)], self._where)

    def _list_names(self, tools: Sequence[Any]) -> list[str]:
        return [tool.name for tool in self._sort(tools).described]


def _is_client_group(entry: object) -> bool:
    """By its class's name, since the class belongs to the constructs."""
    return any(kind.__name__ == "ClientTools" for kind in type(entry).__mro__)

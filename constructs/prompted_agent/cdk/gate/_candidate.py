"""What a construct tells its gate: the edit that waits to go live, and what synthesis knows of its tools."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from aws_cdk import CfnResource

from prompted_agent._tokens import is_token
from prompted_agent.cdk._internals import RecordsOverrides, read_l1_properties
from prompted_agent.cdk._role import Statement
from prompted_agent.cdk._state import ConstructState
from prompted_agent.runtime.cases import ToolNames


class OtherTools(NamedTuple):
    """The tools that are in no group, and how the L1 lists them all."""

    names: Sequence[str]
    has_unknown: bool  # such as those of a server
    key: str  # the L1's property
    entries: int  # how many it has, unless someone has edited it


@dataclass(frozen=True, kw_only=True)
class Candidate(ABC):
    state: ConstructState[Any]
    arn: str
    version: str  # changes with the agent
    rights: Sequence[Statement]  # that calling it takes
    agent_id: str | None = None  # where a draft has to be prepared first
    services: Sequence[str] = ()  # that Lambda's own boto3 may be too old to know
    takes_jwts: bool = False
    takes_attributes: bool = True

    @abstractmethod
    def list_other_tools(self, used: Sequence[CfnResource]) -> OtherTools:
        """`used` are the resources that the L1 reaches."""

    def list_servers(self) -> list[str]:
        return []

    def list_marked(self) -> list[str]:
        """The client tools that need approval, where the service does not say so itself."""
        return []

    def list_spellings(self) -> dict[str, str]:
        """A tool's own name, by each name for it that a rule cannot turn into that."""
        operations = (each for group in self.state.groups if group.api for each in group.api.operations)
        spellings = {
            f"{each.verb.upper()} {each.path}": each.name for each in operations
        } | self._list_renamed()
        return {spelling: own for spelling, own in spellings.items() if not is_token(spelling + own)}

    def _list_renamed(self) -> dict[str, str]:
        return {}

    def read_tool_names(self, resource: RecordsOverrides, used: Sequence[CfnResource]) -> ToolNames:
        others, team = self.list_other_tools(used), self.state.arguments.collaborators
        names = [name for group in self.state.groups for name in group.tool_names]
        names += (*(member.name for member in team), *others.names)
        listed = read_l1_properties(resource).get(others.key) or []
        is_edited = not isinstance(listed, list) or len(listed) != others.entries
        is_edited = is_edited or any(
            f".{others.key.lower()}" in path.lower() for path, _ in resource.overrides
        )
        # A collaborator has tools of its own, which never_calls sees too.
        is_complete = not (others.has_unknown or is_edited or team)
        return ToolNames({name: name for name in names} | self.list_spellings(), is_complete)

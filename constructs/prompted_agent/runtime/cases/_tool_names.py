"""One tool has many names: in a case, in each service's trace, and with or without its group."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field

from prompted_agent.runtime._values import Trace

_VERB = "(?i:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)"
_OPERATION = re.compile(rf"({_VERB}) +(/.*)")
# As the model calls an operation, natively or in XML.
_CALLED_OPERATION = re.compile(rf'(?:"name": ?"|<tool_name>\s*)({_VERB})(?:__|::)[\w-]+?(?:__|::)([\w-]+)')


@dataclass(frozen=True)
class ToolNames:
    """What is known of an agent's tools."""

    known: Mapping[str, str] = field(
        default_factory=dict
    )  # each tool's own name, by that and other spellings
    is_complete: bool = False  # the agent has no tool beside these

    def own(self, name: str) -> str:
        """The name that the tool's author gave it. A collaborator goes by its name too."""
        if operation := _OPERATION.fullmatch(name):
            name = f"{operation[1].upper()} {operation[2]}"
            return self.known.get(name, name)
        without_target = name.removeprefix("collaborator ").split("___", 1)[-1]
        without_group = re.split("::|(?<=[^_])__(?=.)", without_target)[-1]
        spellings = (name, without_target, without_group)
        return next((self.known[each] for each in spellings if each in self.known), without_group)

    def knows(self, name: str) -> bool:
        return self.own(name) in self.known.values()


def is_operation(name: str) -> bool:
    """Whether it is a verb and a path, which is all that Bedrock Agents' trace says of an API operation."""
    return bool(_OPERATION.fullmatch(name))


def find_operation_ids(trace: Trace) -> Iterator[tuple[str, str]]:
    """Each operation that was called, with the id that the model's own reply shows for it."""
    written: list[tuple[str, str]] = []
    for step in trace:
        if step.kind == "reply":
            written = _CALLED_OPERATION.findall(step.content)
        elif step.kind == "tool_call" and (operation := _OPERATION.fullmatch(step.name)):
            alike = [each for each in written if each[0].upper() == operation[1].upper()]
            if alike:
                written.remove(alike[0])
                yield step.name, alike[0][1]


def list_without_server(name: str, servers: Container[str]) -> list[str]:
    """A harness calls an MCP server's tool SERVER_TOOL. With no server to match, any `_` may be the joint."""
    splits = [(name[:at], name[at + 1 :]) for at, character in enumerate(name) if character == "_"]
    return [tool for server, tool in splits if server in servers] or [tool for _, tool in splits]

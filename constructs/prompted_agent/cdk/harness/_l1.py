"""The harness's L1. It holds the construct's tools beside whatever the user sets on it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from aws_cdk import Stack
from aws_cdk.aws_bedrockagentcore import CfnHarness

from prompted_agent.cdk._internals import RecordsOverrides, apply_overrides, read_l1_properties
from prompted_agent.cloudformation import flatten_to_text
from prompted_agent.findings import Finding, Location
from prompted_agent.targets import Properties
from prompted_agent.targets.harness import L1_EDIT, HarnessArguments, build_allowed_tools, list_patterns


class HarnessResource(RecordsOverrides, CfnHarness):
    """The harness's L1."""


class ToolList:
    """Writes Tools and AllowedTools. An allow-list that differs from the last one written is the user's."""

    def __init__(self, resource: HarnessResource, allowed: list[str], has_skills: bool) -> None:
        """`allowed` is the allow-list that the resource was made with."""
        self._resource, self._allowed, self._has_skills = resource, allowed, has_skills
        self._signing_paths: list[str] = []
        self.names: list[str] = []  # of the construct's own tools

    def add(self, tools: Sequence[Properties], arguments: HarnessArguments) -> None:
        """`tools` are all of the construct's own. Those that it has written before stay as they are now."""
        new = [tool for tool in tools if tool["name"] not in self.names]
        if not new:
            return
        current = read_l1_properties(self._resource)
        if isinstance(current.get("tools"), list):
            self._resource.tools = self._join(current["tools"], new)
        self.names += [tool["name"] for tool in new]
        allowed = current.get("allowedTools")
        if allowed not in (None, self._allowed):
            for tool in new:
                allowed += list_patterns(tool["name"], tool["type"], arguments.servers)
            self._resource.allowed_tools = allowed
        self.follow_edits(arguments)

    def follow_edits(self, arguments: HarnessArguments) -> None:
        """Allow, and sign for, the tools as they now stand."""
        current = read_l1_properties(self._resource)
        tools = _read_edited_list(self._resource, current, "tools", ("name", "type"))
        kinds = {str(tool["name"]): tool.get("type", "") for tool in tools if tool.get("name")}
        allowed = build_allowed_tools(arguments, kinds, self._has_skills)
        if current.get("allowedTools") == self._allowed != allowed:
            self._resource.allowed_tools = self._allowed = allowed
        # The L1 lacks this property, and an override goes by the tool's place, which may have changed.
        for path in self._signing_paths:
            self._resource.add_property_deletion_override(path)
        self._signing_paths = []
        for server in arguments.servers:
            if server.iam and server.name in kinds:
                place = [tool.get("name") for tool in tools].index(server.name)
                self._signing_paths.append(f"Tools.{place}.Config.RemoteMcp.OutboundAuth")
                self._resource.add_property_override(self._signing_paths[-1], {"AwsIam": dict(server.iam)})

    def _join(self, present: list[Any], new: list[Properties]) -> list[Any]:
        """Sorted by name, so that the order of adding changes nothing. The user's list keeps its order."""
        tools = [
            CfnHarness.HarnessToolProperty(**tool) if isinstance(tool, dict) else tool
            for tool in (*present, *new)
        ]
        if [getattr(tool, "name", None) for tool in tools[: len(present)]] == sorted(self.names):
            tools.sort(key=lambda tool: str(tool.name))
        return tools


def read_system_prompt(resource: HarnessResource) -> str | None:
    """With its tokens. None where an edit has made it anything but a list of texts."""
    blocks = _read_edited_list(resource, read_l1_properties(resource), "systemPrompt", ("text",))
    texts = [block.get("text") for block in blocks]
    if texts and all(isinstance(text, str) for text in texts):
        return "\n\n".join(map(str, texts))
    return None


def read_deployed(resource: HarnessResource, stack: Stack) -> dict[str, Any]:
    """The properties as they will be deployed, resolved, with keys in lower case."""
    overrides = [(path, stack.resolve(value)) for path, value in resource.overrides]
    return apply_overrides(stack.resolve(read_l1_properties(resource)), overrides)


def check_connected_prompt(deployed: Mapping[str, Any], sent: object, where: Location) -> Iterator[Finding]:
    """`sent` is the prompt that connected functions add their variants to, resolved."""
    texts = [block.get("text") for block in _list_tables(deployed.get("systemprompt"))]
    if "\n\n".join(map(flatten_to_text, texts)) != flatten_to_text(sent):
        message = (
            "The system prompt was changed too late for connect to follow, so a variant would undo the edit."
        )
        fix = "Make the edit sooner, such as in an aspect on the stack, or connect with prompts=."
        yield L1_EDIT.at(where, message, fix, liftable=True)


def _read_edited_list(
    resource: HarnessResource, properties: Mapping[str, Any], name: str, fields: Sequence[str]
) -> list[dict[str, Any]]:
    """A list property after the overrides, with its tokens. jsii gives each item as a dict or as a struct."""
    items = properties.get(name)
    if isinstance(items, list):
        items = [
            item if isinstance(item, dict) else {field: getattr(item, field, None) for field in fields}
            for item in items
        ]
    return _list_tables(apply_overrides({name: items}, resource.overrides).get(name.lower()))


def _list_tables(value: object) -> list[dict[str, Any]]:
    """The items of a list property. A token shows nothing, whether it is an item or the whole list."""
    if not isinstance(value, list):
        return []
    return [item if isinstance(item, dict) else {} for item in value]

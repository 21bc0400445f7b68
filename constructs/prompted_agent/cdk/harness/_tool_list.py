"""Writes a harness's Tools and AllowedTools, around whatever the user sets through the L1."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from aws_cdk.aws_bedrockagentcore import CfnHarness

from prompted_agent.cdk.harness._l1 import WatchedHarness
from prompted_agent.targets import Properties
from prompted_agent.targets.harness import HarnessArguments, build_allowed_tools, list_patterns


class ToolList:
    def __init__(self, resource: WatchedHarness, has_skills: bool) -> None:
        self._resource, self._has_skills = resource, has_skills
        self._signing: dict[str, Mapping[str, str]] = {}  # by the path of its override
        self.names: list[str] = []  # of the construct's own tools

    def add(self, tools: Sequence[Properties], arguments: HarnessArguments) -> None:
        """`tools` are all of the construct's own. Those that it has written before stay as they are now."""
        resource = self._resource
        new = [tool for tool in tools if tool["name"] not in self.names]
        self.names += [tool["name"] for tool in new]
        if "tools" not in resource.edited:
            resource.put("tools", [CfnHarness.HarnessToolProperty(**tool) for tool in tools])
        elif isinstance(resource.values["tools"], list | tuple):
            resource.put(
                "tools",
                [*resource.values["tools"], *(CfnHarness.HarnessToolProperty(**tool) for tool in new)],
            )
        if "allowed_tools" in resource.edited and resource.values["allowed_tools"] is not None:
            patterns = [
                each for tool in new for each in list_patterns(tool["name"], tool["type"], arguments.servers)
            ]
            resource.put("allowed_tools", [*resource.values["allowed_tools"], *patterns])
        self.allow(arguments)

    def allow(self, arguments: HarnessArguments) -> None:
        resource, kinds = self._resource, self._resource.list_tools()
        if "allowed_tools" not in resource.edited:
            resource.put("allowed_tools", build_allowed_tools(arguments, kinds, self._has_skills))
        # The L1 lacks this property, and an override goes by the tool's place, which may have changed.
        signing = {
            f"Tools.{list(kinds).index(server.name)}.Config.RemoteMcp.OutboundAuth": server.iam
            for server in arguments.servers
            if server.iam and server.name in kinds
        }
        for path in self._signing:
            resource.put_override(path, None)
        for path, iam_settings in signing.items():
            resource.put_override(path, {"AwsIam": dict(iam_settings)})
        self._signing = signing

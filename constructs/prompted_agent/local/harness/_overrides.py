"""What one call of a harness puts in place of the deployed settings."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from prompted_agent.local.harness._deployment import Deployment
from prompted_agent.local.model import Limits, ToolDefinition, join_text
from prompted_agent.runtime.inference import IN_HARNESS

NO_TOOLS = ["@no_tools"]  # which our own client sends when it asks for a repair


def apply_overrides(deployed: Deployment, request: Mapping[str, Any]) -> Deployment:
    """Each replaces the deployed value, and does not add to it."""
    harness = copy.copy(deployed)
    if "systemPrompt" in request:
        harness.system = join_text(request["systemPrompt"])
    if model := request.get("model", {}).get("bedrockModelConfig"):
        settings = {ours: model[theirs] for ours, theirs in IN_HARNESS.items() if theirs in model}
        harness.request = harness.start_request(model["modelId"], settings)
    names = ("maxIterations", "maxTokens", "timeoutSeconds")
    harness.limits = Limits(
        *(request.get(name, own) for name, own in zip(names, deployed.limits, strict=True))
    )
    if "tools" in request:
        harness.tools, harness.own_tools, harness.has_servers = (
            [*map(_read_function, request["tools"])],
            [],
            False,
        )
    if request.get("allowedTools", NO_TOOLS) != NO_TOOLS:
        allowed = harness.allowed = request["allowedTools"]
        harness.tools = [each for each in harness.tools if is_allowed(each["name"], each["name"], allowed)]
        harness.own_tools = [
            each for each in harness.own_tools if is_allowed("gateway", each.definition["name"], allowed)
        ]
        harness.skills = harness.skills if is_allowed("builtin", "skills", allowed) else []
    harness.request = replace(harness.request, system=harness.system)
    return harness


def is_allowed(server: str, tool: str, patterns: Sequence[str]) -> bool:
    """`@SERVER` is all of its tools, and a bare name is a built-in. A function is a server of its own."""
    spellings = [f"@{server}", f"@{server}/{tool}", *([tool] if server == "builtin" else [])]
    return any(fnmatchcase(each, pattern) for pattern in patterns for each in spellings)


def _read_function(tool: Mapping[str, Any]) -> ToolDefinition:
    function = tool["config"]["inlineFunction"]
    return {"name": tool["name"], "description": function["description"], "schema": function["inputSchema"]}

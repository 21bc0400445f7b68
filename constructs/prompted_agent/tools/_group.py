"""A group of tools as plain values, whichever way it was described and whoever runs it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

from prompted_agent.findings import Finding, Location
from prompted_agent.tools._openapi import ApiSchema
from prompted_agent.tools._tool import Tool


@dataclass(frozen=True)
class ToolGroup:
    name: str
    where: Location
    function_arn: str | None  # None where the caller runs the tools
    description: str | None
    tools: tuple[Tool, ...]
    api: ApiSchema | None  # the schema that the tools came from
    confirm: tuple[str, ...]
    findings: tuple[Finding, ...]  # from reading
    in_s3: tuple[str, str] | None = None  # the bucket and key of a schema that only the service reads
    takes_agents_event: bool = False  # its function was written for Bedrock Agents

    @property
    def functions(self) -> tuple[Tool, ...]:
        return () if self.api else self.tools

    @property
    def tool_names(self) -> list[str]:
        return [tool.name for tool in self.tools]


def name_group(functions: Sequence[Tool], api: ApiSchema | None) -> str:
    """A name that comes from the group alone, and leaves room for a tool's within 64 characters."""
    if api is None:
        return short_name(min((function.name for function in functions), default="tools"), 20)
    info = api.document.get("info")
    title = str(info.get("title", "api")) if isinstance(info, dict) else "api"
    return short_name(api.stem if api.stem not in (None, "api", "openapi", "schema") else title, 20)


def short_name(text: str | None, most: int, separator: str = "_") -> str:
    """ASCII words with single separators. A hash keeps apart what was cut off or could not be spelt."""
    text = text or ""
    name = separator.join(re.findall("[A-Za-z0-9]+", text))
    if name and len(name) <= most and text.isascii():
        return name
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:4]
    return f"{name[: most - 5].rstrip(separator) or 'tools'}{separator}{digest}"

"""A group of tools as plain values, whichever way it was described and whoever runs it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from prompted_agent.files import KeyPath
from prompted_agent.findings import Finding, Location

TYPES = ("string", "number", "integer", "boolean", "array")
_VERBS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")


@dataclass(frozen=True)
class ParameterSchema:
    name: str
    type: str
    description: str
    required: bool
    item_type: str | None = None
    choices: tuple[Any, ...] = ()

    @property
    def full_description(self) -> str:
        """The description, with what neither service's schema has a field for."""
        notes = [f"A list of {self.item_type}s."] if self.item_type else []
        if self.choices:
            values = ", ".join(json.dumps(choice, ensure_ascii=False) for choice in self.choices)
            notes.append(f"{'Each is one' if self.type == 'array' else 'One'} of: {values}.")
        return " ".join([self.description, *notes]).strip()


@dataclass(frozen=True)
class FunctionSchema:
    name: str
    description: str
    parameters: tuple[ParameterSchema, ...]
    where: Location
    written_out: bool = False


@dataclass(frozen=True)
class Operation:
    verb: str
    path: str
    content: dict[str, Any]

    @property
    def name(self) -> str:
        id = self.content.get("operationId")
        return id if isinstance(id, str) and id else f"{self.verb.upper()} {self.path}"


@dataclass(frozen=True)
class ApiSchema:
    document: dict[str, Any]
    locate: Callable[[KeyPath], Location]
    stem: str | None = None  # of its file

    @property
    def operations(self) -> list[Operation]:
        paths = self.document.get("paths")
        return [
            Operation(verb, path, content)
            for path, item in (paths.items() if isinstance(paths, dict) else ())
            for verb, content in (item.items() if isinstance(item, dict) else ())
            if verb in _VERBS and isinstance(content, dict)
        ]


@dataclass
class ToolGroup:
    name: str
    where: Location
    in_caller: bool
    description: str | None = None
    functions: Sequence[FunctionSchema] = ()
    api: ApiSchema | None = None
    confirm: Sequence[str] = ()
    findings: list[Finding] = field(default_factory=list)  # from reading

    @property
    def tool_names(self) -> list[str]:
        return [tool.name for tool in (self.api.operations if self.api else self.functions)]


def default_name(functions: Sequence[FunctionSchema], api: ApiSchema | None) -> str:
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

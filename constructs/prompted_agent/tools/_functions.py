"""Derives a function's schema from its type hints and docstring, or reads one that is written out."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

from prompted_agent._call_site import code_location
from prompted_agent._spelling import suggestion
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding, Location
from prompted_agent.tools._spec import ToolSpec
from prompted_agent.tools._tool import FLAT_TYPES, PARAMETER, Tool, build_object_schema

_KEYS = ("type", "description", "required", "items", "enum", "default", "title")


def describe_tool(tool: Callable[..., Any] | ToolSpec, where: Location, findings: list[Finding]) -> Tool:
    from prompted_agent.runtime.tools import read_parameters, tool_name

    if isinstance(tool, ToolSpec):
        return _written_out(tool, where, findings)
    inner = inspect.unwrap(tool)
    while isinstance(inner, functools.partial):
        inner = inspect.unwrap(inner.func)
    if code := getattr(inner, "__code__", None):
        where = code_location(code.co_filename, code.co_firstlineno)
    summary, documented = _read_docstring(inspect.getdoc(inner) or "")
    name, properties, required = tool_name(tool), {}, []
    for parameter in read_parameters(tool):
        if parameter.problem:
            fix = "Hint it as str, int, float, bool, a Literal or a list. A harness takes a dataclass too."
            findings.append(
                PARAMETER.at(where, f"Parameter {parameter.name} of {name} {parameter.problem}.", fix)
            )
            continue
        description = _unwrapped(parameter.description or documented.get(parameter.name, ""))
        properties[parameter.name] = parameter.shape.schema | drop_empty(description=description)
        if parameter.required:
            required.append(parameter.name)
    return Tool(name, summary, build_object_schema(properties, required), where)


@functools.lru_cache(maxsize=256)
def _read_docstring(text: str) -> tuple[str, dict[str, str]]:
    import docstring_parser

    try:
        # The parser dedents again, which needs the summary on a line of its own.
        parsed = docstring_parser.parse(f"\n{text}")
    except docstring_parser.ParseError:
        return _unwrapped(text), {}
    documented = {
        name.strip(): parameter.description or ""
        for parameter in parsed.params
        for name in parameter.arg_name.split(",")
    }
    return _unwrapped(parsed.description or ""), documented


def _unwrapped(text: str) -> str:
    """The text without the line breaks that only kept the source narrow."""
    return re.sub(r"(?<=\S)[ \t]*\n[ \t]*(?=[^\s*-])", " ", re.sub(r"\n{3,}", "\n\n", text)).strip()


def _written_out(spec: ToolSpec, where: Location, findings: list[Finding]) -> Tool:
    given, required = spec.parameters, ()
    if given.get("type") == "object":
        given, required = given.get("properties", {}), given.get("required", ())
    properties, needed = {}, []
    for name, detail in given.items():
        subject = f"Parameter {name} of {spec.name}"
        fields = (
            {str(key).lower(): value for key, value in detail.items()} if isinstance(detail, Mapping) else {}
        )
        for key in (key for key in fields if key not in _KEYS):
            findings.append(
                PARAMETER.at(where, f"{subject} has the key {key!r}.", suggestion(key, _KEYS[:5]))
            )
        if fields.get("type") not in FLAT_TYPES:
            fix = f'Write {{"type": ..., "description": ...}}, with a type of: {", ".join(FLAT_TYPES)}.'
            findings.append(PARAMETER.at(where, f"{subject} has the type {fields.get('type')!r}.", fix))
            continue
        schema = drop_empty(type=fields["type"], description=fields.get("description"))
        items, choices = fields.get("items", {}), list(fields.get("enum", ()))
        item_type = items.get("type") if isinstance(items, Mapping) else items
        # An array's own enum can only mean its items.
        if fields["type"] == "array":
            properties[name] = schema | drop_empty(items=drop_empty(type=item_type, enum=choices))
        else:
            properties[name] = schema | drop_empty(items=drop_empty(type=item_type), enum=choices)
        if fields.get("required", name in required):
            needed.append(name)
    return Tool(spec.name, spec.description or "", build_object_schema(properties, needed), where, True)

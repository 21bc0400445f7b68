"""Derives a function's schema from its type hints and docstring, or reads one that is written out."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any

from prompted_agent._call_site import code_location
from prompted_agent._spelling import suggestion
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding, Location
from prompted_agent.tools._docstrings import read_docstring, unwrap_lines
from prompted_agent.tools._spec import ToolSpec
from prompted_agent.tools._tool import FLAT_TYPES, PARAMETER, Tool, build_object_schema, is_nested

_KEYS = ("type", "description", "required", "items", "enum", "default", "title")
_YES, _NO = ("true", "yes", "1", "required"), ("false", "no", "0", "optional", "")
# With one of these, or a type that is not flat, a parameter is taken as the JSON Schema that it is.
_SCHEMA_KEYS = (
    *(
        "properties",
        "additionalProperties",
        "anyOf",
        "oneOf",
        "allOf",
        "const",
        "format",
        "pattern",
        "examples",
    ),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "nullable", "uniqueItems"),
    *("minLength", "maxLength", "minItems", "maxItems"),
)


def describe_tool(tool: Callable[..., Any] | ToolSpec, where: Location, findings: list[Finding]) -> Tool:
    from prompted_agent.runtime.tools import is_from, is_marked_for_approval, read_parameters, tool_name

    if isinstance(tool, ToolSpec):
        return _written_out(tool, where, findings)
    if is_from(tool, "aws_lambda_powertools"):
        fix = "Pass openapi=app.get_openapi_json_schema() to LambdaTools, in place of functions."
        findings.append(PARAMETER.at(where, f"A {type(tool).__name__} holds routes, and is no tool.", fix))
        return Tool("resolver", "Powertools' resolver.", build_object_schema({}, ()), where)
    inner = inspect.unwrap(tool)
    while isinstance(inner, functools.partial):
        inner = inspect.unwrap(inner.func)
    if code := getattr(inner, "__code__", None):
        where = code_location(code.co_filename, code.co_firstlineno)
    summary, documented = read_docstring(inner)
    given_summary, given = _read_decorator(tool)
    summary, documented = given_summary or summary, documented | given
    name, properties, required = tool_name(tool), {}, []
    for parameter in read_parameters(tool):
        if parameter.problem:
            fix = "Hint it as str, int, float, bool, a Literal or a list. A harness takes a dataclass too."
            findings.append(
                PARAMETER.at(where, f"Parameter {parameter.name} of {name} {parameter.problem}.", fix)
            )
            continue
        description = unwrap_lines(parameter.description or documented.get(parameter.name, ""))
        properties[parameter.name] = parameter.shape.schema | drop_empty(description=description)
        if parameter.required:
            required.append(parameter.name)
    return Tool(
        name,
        summary,
        build_object_schema(properties, required),
        where,
        needs_approval=is_marked_for_approval(tool),
    )


def _read_decorator(function: object) -> tuple[str | None, dict[str, str]]:
    """The descriptions that the author gave to the decorator of Strands or Powertools, if any."""
    from prompted_agent.runtime.tools import find_registration, find_strands_tool

    if registration := find_registration(function):
        return registration.description, {}
    if (made := find_strands_tool(function)) is None:
        return None, {}
    # Strands mixes what it was given with what it derives, such as "Parameter city". Subtract the latter.
    try:
        derived = import_module("strands").tool(made.__wrapped__).tool_spec
    except ValueError:  # it takes Strands' own context, for which its parameter has a finding
        return made.tool_spec["description"], {}
    given = {}
    if (schema := made.tool_spec["inputSchema"]) != derived["inputSchema"]:
        properties = schema.get("json", schema).get("properties", {})
        given = {name: each["description"] for name, each in properties.items() if "description" in each}
    summary = made.tool_spec["description"]
    return None if summary == derived["description"] else summary, given


def _written_out(spec: ToolSpec, where: Location, findings: list[Finding]) -> Tool:
    given, whole = spec.parameters, {}
    if given.get("type") == "object":
        given, whole = given.get("properties", {}), dict(given)
    properties, needed, listed = {}, [], whole.get("required", ())
    for name, detail in given.items():
        fields = (
            {_spell_key(key): value for key, value in detail.items()} if isinstance(detail, Mapping) else {}
        )
        subject = f"Parameter {name} of {spec.name}"
        if problems := list(_check_parameter(subject, fields, where)):
            findings += problems
            continue
        # An object's own `required` is a list of its fields.
        is_needed = name in ([listed] if isinstance(listed, str) else listed)
        if not isinstance(fields.get("required", []), list):
            is_needed = _read_required(fields.pop("required"), subject, where, findings)
        if is_needed:
            needed.append(name)
        if isinstance(fields.get("items"), str):
            fields["items"] = {"type": fields["items"]}
        properties[name] = fields if is_nested(fields) or fields.keys() - _KEYS else _flatten(fields)
    schema = build_object_schema(properties, needed)
    return Tool(
        spec.name,
        spec.description or "",
        whole | schema if any(map(is_nested, properties.values())) else schema,
        where,
        True,
    )


def _read_required(value: object, subject: str, where: Location, findings: list[Finding]) -> bool:
    """Schemas that were written for boto3 or the console often have the text "False"."""
    if not isinstance(value, str):
        return bool(value)
    word = value.strip().lower()
    if word not in (*_YES, *_NO):
        message = f"{subject} has {value!r} for required, which is taken as True."
        findings.append(PARAMETER.at(where, message, "Write True or False.", certain=False))
    return word not in _NO


def _spell_key(key: object) -> str:
    return next((known for known in (*_KEYS, *_SCHEMA_KEYS) if known.lower() == str(key).lower()), str(key))


def _check_parameter(subject: str, fields: Mapping[str, Any], where: Location) -> Iterator[Finding]:
    for key in (key for key in fields if key not in (*_KEYS, *_SCHEMA_KEYS)):
        yield PARAMETER.at(where, f"{subject} has the key {key!r}.", suggestion(key, _KEYS[:5]))
    kinds = fields.get("type")
    known = all(
        kind in (*FLAT_TYPES, "object", "null") for kind in (kinds if isinstance(kinds, list) else [kinds])
    )
    if not (known or (kinds is None and fields.keys() & {"anyOf", "oneOf", "allOf"})):
        fix = f'Write {{"type": ..., "description": ...}}, with a type of: {", ".join(FLAT_TYPES)}.'
        yield PARAMETER.at(where, f"{subject} has the type {kinds!r}.", fix)


def _flatten(fields: Mapping[str, Any]) -> dict[str, Any]:
    schema = drop_empty(type=fields["type"], description=fields.get("description"))
    items, choices = fields.get("items", {}), list(fields.get("enum", ()))
    item_type = items.get("type") if isinstance(items, Mapping) else items
    # An array's own enum can only mean its items.
    if fields["type"] == "array":
        return schema | drop_empty(items=drop_empty(type=item_type, enum=choices))
    return schema | drop_empty(items=drop_empty(type=item_type), enum=choices)

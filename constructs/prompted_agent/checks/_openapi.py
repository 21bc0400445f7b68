"""The service's rules for an OpenAPI schema."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from prompted_agent import _evidence
from prompted_agent._spelling import suggestion
from prompted_agent._tokens import EXPANDED
from prompted_agent.checks._losses import check_text
from prompted_agent.files import KeyPath
from prompted_agent.findings import Finding, Rule
from prompted_agent.tools import INVALID, TYPES, ApiSchema, Operation

INCOMPLETE = Rule(
    "openapi-incomplete",
    "error",
    "An operation needs a description and responses, and GET and DELETE take no body. "
    "A warning for a missing operationId or parameter description.",
    _evidence.API_SCHEMA,
)
ENUM = Rule(
    "openapi-enum",
    "warning",
    "AWS documents `enum` as unsupported, although its own samples use it.",
    _evidence.API_SCHEMA,
)

_TYPES = (*TYPES, "object")


def check(api: ApiSchema) -> Iterator[Finding]:
    version = api.document.get("openapi")
    if not _is_3_0(api):
        message = f"The schema is OpenAPI {version}." if version else "The schema names no openapi version."
        yield INVALID.at(api.locate(("openapi",)), message, 'Write it as OpenAPI 3.0, with openapi: "3.0.0".')
    if not api.operations:
        yield INVALID.at(api.locate(("paths",)), "The schema has no operations.", "Add one under paths.")
    for operation in api.operations:
        yield from _operation(api, operation)
    for path, value in _walk(api.document, ()):
        if isinstance(value, dict):
            yield from _keywords(api, path, value)
        elif isinstance(value, str) and EXPANDED.search(value):
            yield from check_text("The schema", value, api.locate(path), from_file=api.stem is not None)


def _is_3_0(api: ApiSchema) -> bool:
    return re.fullmatch(r"3\.0(\.\d+)?", str(api.document.get("openapi"))) is not None


def _operation(api: ApiSchema, operation: Operation) -> Iterator[Finding]:
    path: KeyPath = ("paths", operation.path, operation.verb)
    name, content = operation.name, operation.content
    if not operation.path.startswith("/"):
        yield INVALID.at(api.locate(path[:2]), f"The path {operation.path} has no leading /.", "Add it.")
    if not content.get("operationId"):
        fix = "Add one: it becomes the tool's name, which must match [a-zA-Z0-9_-]{1,64}."
        yield INCOMPLETE.at(api.locate(path), f"{name} has no operationId.", fix, certain=False)
    for key in ("description", "responses"):
        if not content.get(key):
            yield INCOMPLETE.at(api.locate(path), f"{name} has no {key}.", "Add it: the model reads it.")
    if operation.verb in ("get", "delete") and "requestBody" in content:
        message = f"{name} is a {operation.verb.upper()} with a request body."
        yield INCOMPLETE.at(api.locate((*path, "requestBody")), message, "Use parameters, or POST.")
    for owner, table in ((path, content), (path[:2], api.document["paths"][operation.path])):
        parameters = table.get("parameters")
        for index, given in enumerate(parameters if isinstance(parameters, list) else ()):
            parameter = _target(api, given["$ref"]) if isinstance(given, dict) and "$ref" in given else given
            if isinstance(parameter, dict) and not parameter.get("description"):
                message = f"Parameter {parameter.get('name')} of {name} has no description."
                yield INCOMPLETE.at(
                    api.locate((*owner, "parameters", index)), message, "Add one.", certain=False
                )


def _keywords(api: ApiSchema, path: KeyPath, table: dict[str, Any]) -> Iterator[Finding]:
    if {"example", "examples", "default"} & set(path[-2:]) and "properties" not in path[-3:]:
        return
    place = ".".join(map(str, path))
    if isinstance(table.get("enum"), list):
        fix = "List the values in the description too, and check them in the function."
        yield ENUM.at(api.locate((*path, "enum")), f"{place} uses enum, which the service may ignore.", fix)
    if table.get("type") == "null" or isinstance(table.get("type"), list):
        fix = "Use OpenAPI 3.0: one type, with nullable: true."
        message = f"{place} has a type that only OpenAPI 3.1 allows."
        # One of AWS's own samples has this in a schema that calls itself 3.0.
        yield INVALID.at(api.locate((*path, "type")), message, fix, certain=not _is_3_0(api))
    elif (
        isinstance(table.get("type"), str)
        and {"schema", "schemas"} & set(path)
        and table["type"] not in _TYPES
    ):
        message = f"{place} has the type {table['type']!r}."
        yield INVALID.at(
            api.locate((*path, "type")), message, suggestion(table["type"], _TYPES), certain=False
        )
    if isinstance(table.get("$ref"), str) and _target(api, table["$ref"]) is None:
        fix = "Point it at a part of this file, such as #/components/schemas/Name."
        yield INVALID.at(api.locate((*path, "$ref")), f"The reference {table['$ref']} leads nowhere.", fix)


def _walk(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    yield path, value
    for key, item in (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    ):
        yield from _walk(item, (*path, key))


def _target(api: ApiSchema, reference: object) -> Any:
    start, *parts = str(reference).split("/")
    value: Any = api.document if start == "#" else None
    for part in parts:
        table = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
        key = unquote(part).replace("~1", "/").replace("~0", "~")
        value = table.get(key) if isinstance(table, dict) else None
    return value

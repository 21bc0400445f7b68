"""The service's rules for an OpenAPI schema."""

import re
from collections.abc import Iterator
from typing import Any

from prompted_agent import _evidence
from prompted_agent._spelling import suggestion
from prompted_agent.checks import check_joined_name, check_schema_text
from prompted_agent.files import KeyPath, walk_values
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.tools import FLAT_TYPES, INVALID_OPENAPI, ApiSchema, Operation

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

_TYPES = (*FLAT_TYPES, "object")


def check_openapi(api: ApiSchema) -> Iterator[Finding]:
    version = api.document.get("openapi")
    if not _is_3_0(api):
        message = f"The schema is OpenAPI {version}." if version else "The schema names no openapi version."
        yield INVALID_OPENAPI.at(
            api.locate(("openapi",)), message, 'Write it as OpenAPI 3.0, with openapi: "3.0.0".'
        )
    if not api.operations:
        yield INVALID_OPENAPI.at(
            api.locate(("paths",)), "The schema has no operations.", "Add one under paths."
        )
    for operation in api.operations:
        yield from _operation(api, operation)
    for path, value in walk_values(api.document, ()):
        if isinstance(value, dict):
            yield from _keywords(api, path, value)
    yield from check_schema_text(api)


def check_operation_names(group: str, api: ApiSchema) -> Iterator[Finding]:
    for verb, path, content in api.operations:
        if name := content.get("operationId"):
            # Finding a line takes a while, so it is done only for a name that is wrong.
            subject = f"{verb.upper()}__{group}__{name}", str(name)
            if any(check_joined_name(*subject, Location())):
                yield from check_joined_name(*subject, api.locate(("paths", path, verb)))


def _is_3_0(api: ApiSchema) -> bool:
    return re.fullmatch(r"3\.0(\.\d+)?", str(api.document.get("openapi"))) is not None


def _operation(api: ApiSchema, operation: Operation) -> Iterator[Finding]:
    path: KeyPath = ("paths", operation.path, operation.verb)
    name, content = operation.name, operation.content
    if not operation.path.startswith("/"):
        yield INVALID_OPENAPI.at(
            api.locate(path[:2]), f"The path {operation.path} has no leading /.", "Add it."
        )
    if not content.get("operationId"):
        fix = "Add one: it becomes the tool's name, which must match [a-zA-Z0-9_-]{1,64}."
        yield INCOMPLETE.at(api.locate(path), f"{name} has no operationId.", fix, certain=False)
    for key in ("description", "responses"):
        if not content.get(key):
            yield INCOMPLETE.at(api.locate(path), f"{name} has no {key}.", "Add it: the model reads it.")
    if operation.verb in ("get", "delete") and "requestBody" in content:
        message = f"{name} is a {operation.verb.upper()} with a request body."
        yield INCOMPLETE.at(api.locate((*path, "requestBody")), message, "Use parameters, or POST.")
    for place, parameter in api.list_parameters(operation):
        if not parameter.get("description"):
            message = f"Parameter {parameter.get('name')} of {name} has no description."
            yield INCOMPLETE.at(api.locate(place), message, "Add one.", certain=False)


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
        yield INVALID_OPENAPI.at(api.locate((*path, "type")), message, fix, certain=not _is_3_0(api))
    elif (
        isinstance(table.get("type"), str)
        and {"schema", "schemas"} & set(path)
        and table["type"] not in _TYPES
    ):
        message = f"{place} has the type {table['type']!r}."
        yield INVALID_OPENAPI.at(
            api.locate((*path, "type")), message, suggestion(table["type"], _TYPES), certain=False
        )
    if isinstance(table.get("$ref"), str) and api.follow(table) is None:
        fix = "Point it at a part of this file, such as #/components/schemas/Name."
        yield INVALID_OPENAPI.at(
            api.locate((*path, "$ref")), f"The reference {table['$ref']} leads nowhere.", fix
        )

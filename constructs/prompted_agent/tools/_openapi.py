"""Reads an OpenAPI schema, in JSON or YAML, and writes it as the service takes it."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

from prompted_agent import _evidence
from prompted_agent.files import (
    KeyPath,
    Reader,
    TextFile,
    WrittenNumber,
    drop_empty,
    dump_json,
    locate_value,
    parse_json,
    parse_yaml,
    walk_values,
)
from prompted_agent.findings import Location, PromptError, Rule
from prompted_agent.tools._tool import Tool, build_object_schema

OpenApiSource: TypeAlias = str | os.PathLike[str] | Traversable | Mapping[str, Any]

INVALID_OPENAPI = Rule(
    "openapi-invalid",
    "error",
    "A schema is OpenAPI 3.0, with paths that start with / and references that resolve. "
    "A warning for a type that 3.0 lacks.",
    _evidence.API_SCHEMA,
)

_MOST_INLINED = 2000
_VERBS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")


class Operation(NamedTuple):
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
        return [
            Operation(verb, path, content)
            for path, item in _as_table(self.document.get("paths")).items()
            for verb, content in _as_table(item).items()
            if verb in _VERBS and isinstance(content, dict)
        ]

    def follow(self, value: Any) -> Any:
        """What a `$ref` leads to, or None. Any other value is itself."""
        if not isinstance(value, dict) or "$ref" not in value:
            return value
        start, *parts = str(value["$ref"]).split("/")
        value = self.document if start == "#" else None
        for part in parts:
            table = {str(at): item for at, item in enumerate(value)} if isinstance(value, list) else value
            value = _as_table(table).get(unquote(part).replace("~1", "/").replace("~0", "~"))
        return value

    def list_parameters(self, operation: Operation) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
        """The parameters of the operation's path and its own, each with its place."""
        shared = ("paths", operation.path), self.document["paths"][operation.path]
        for owner, table in (shared, ((*shared[0], operation.verb), operation.content)):
            given = table.get("parameters")
            for index, parameter in enumerate(map(self.follow, given if isinstance(given, list) else ())):
                if isinstance(parameter, dict):
                    yield (*owner, "parameters", index), parameter

    def describe(self, operation: Operation, where: Location) -> Tool:
        """Its parameters and the properties of its body, side by side."""
        properties, required = {}, []
        for _, parameter in self.list_parameters(operation):
            name, schema = str(parameter.get("name")), self._inline(parameter.get("schema"))
            properties[name] = (
                {"type": "string"} | schema | drop_empty(description=parameter.get("description"))
            )
            if parameter.get("required"):
                required.append(name)
        _, body = self.find_body(operation)
        arguments = self.name_body_arguments(operation)
        properties = {name: body["properties"][field] for field, name in arguments.items()} | properties
        required += (arguments[field] for field in body.get("required", ()) if field in arguments)
        content = operation.content
        description = (
            content.get("description")
            or content.get("summary")
            or f"{operation.verb.upper()} {operation.path}"
        )
        return Tool(
            operation.name,
            str(description),
            build_object_schema(properties, dict.fromkeys(required)),
            where,
            True,
        )

    def name_body_arguments(self, operation: Operation) -> dict[str, str]:
        """The argument for each field of the body. Where a parameter has its name, it starts with body_."""
        parameters = {str(parameter.get("name")) for _, parameter in self.list_parameters(operation)}
        fields = self.find_body(operation)[1].get("properties", {})
        arguments: dict[str, str] = {}
        for field in fields:
            name = field
            if field in parameters:
                while name in {*parameters, *fields, *arguments.values()}:
                    name = f"body_{name}"
            arguments[field] = name
        return arguments

    def find_body(self, operation: Operation) -> tuple[str | None, dict[str, Any]]:
        """The media type, and a schema for an object. A body of another type is that object's `body`."""
        contents = _as_table(_as_table(self.follow(operation.content.get("requestBody"))).get("content"))
        media_type = "application/json" if "application/json" in contents else next(iter(contents), None)
        if media_type is None:
            return None, {}
        schema = self._inline(_as_table(contents[media_type]).get("schema"))
        return media_type, schema if schema.get("properties") else build_object_schema(
            {"body": schema}, ["body"]
        )

    def _inline(
        self, schema: Any, within: tuple[int, ...] = (), budget: list[int] | None = None
    ) -> dict[str, Any]:
        """A schema without references. One that holds itself, or is vast, ends as a bare object."""
        budget = budget or [_MOST_INLINED]
        budget[0] -= 1
        beside = {key: value for key, value in _as_table(schema).items() if key == "description"}
        schema = _as_table(self.follow(schema))
        if id(schema) in within or len(within) > 12 or budget[0] < 0:
            return {"type": "object"}
        inner = partial(self._inline, within=(*within, id(schema)), budget=budget)
        if "$ref" in schema:
            return inner(schema) | beside
        own = {key: value for key, value in schema.items() if key not in ("allOf", "properties", "required")}
        own |= {
            key: inner(own[key])
            for key in ("items", "additionalProperties")
            if isinstance(own.get(key), dict)
        }
        own |= {
            key: list(map(inner, own[key])) for key in ("anyOf", "oneOf") if isinstance(own.get(key), list)
        }
        properties = {name: inner(each) for name, each in _as_table(schema.get("properties")).items()}
        required = list(schema["required"]) if isinstance(schema.get("required"), list) else []
        for part in map(inner, schema["allOf"] if isinstance(schema.get("allOf"), list) else ()):
            properties, required, own = (
                part.pop("properties", {}) | properties,
                required + part.pop("required", []),
                part | own,
            )
        return own | beside | drop_empty(properties=properties, required=required)


def _as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def read_openapi(given: OpenApiSource, where: Location, reader: Reader) -> ApiSchema:
    """`given` is a file, the schema's own text, or its parsed value."""
    if isinstance(given, Mapping):
        return ApiSchema(
            _normalised(json.loads(json.dumps(dict(given), default=str)), where), lambda _: where
        )
    if isinstance(given, str) and (given.lstrip().startswith("{") or "\n" in given):
        source, stem = TextFile(f"{where} (openapi)", given), None
    else:
        file = Path(given) if isinstance(given, str | os.PathLike) else given
        source, stem = reader.read(file), file.name.partition(".")[0]
    is_json = source.file.lower().endswith(".json") or source.text.lstrip().startswith("{")
    document = parse_json(source.text, source.at) if is_json else parse_yaml(source)
    return ApiSchema(_normalised(document, Location(source.file, 1)), partial(locate_value, source), stem)


def write_payload(api: ApiSchema, confirm: Sequence[str]) -> str:
    """Strict JSON, so that only a change of meaning moves the alias."""
    copy = ApiSchema(json.loads(json.dumps(api.document)), api.locate)
    for operation in copy.operations:
        if operation.name in confirm:
            operation.content["x-requireConfirmation"] = "ENABLED"
    return dump_json(copy.document)


def _normalised(document: object, where: Location) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise PromptError(
            [INVALID_OPENAPI.at(where, "This is not an OpenAPI schema.", "Give one with openapi and paths.")]
        )
    # Without quotes, YAML reads these versions as numbers.
    for table, key in ((document, "openapi"), (document.get("info"), "version")):
        if isinstance(table, dict) and isinstance(table.get(key), int | float):
            table[key] = str(table[key])
    for _, schema in walk_values(document, ()):
        if isinstance(schema, dict) and schema.get("type") == "string":
            schema |= {
                key: _keep_spelling(schema[key]) for key in ("enum", "default", "example") if key in schema
            }
    return document


def _keep_spelling(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_keep_spelling, value))
    return str(value) if isinstance(value, WrittenNumber) and str(value) != repr(value) else value

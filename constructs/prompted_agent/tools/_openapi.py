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
        properties, required = {}, []
        for _, parameter in self.list_parameters(operation):
            name, schema = str(parameter.get("name")), _as_table(self.follow(parameter.get("schema")))
            properties[name] = schema | drop_empty(description=parameter.get("description"))
            if parameter.get("required"):
                required.append(name)
        description = str(operation.content.get("description") or "")
        return Tool(operation.name, description, build_object_schema(properties, required), where, True)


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

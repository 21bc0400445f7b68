"""Reads an OpenAPI schema, in JSON or YAML, and writes it as the service takes it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeAlias

from prompted_agent import _evidence
from prompted_agent.files import Reader, TextFile, dump_json, locate_value, parse_json, parse_yaml
from prompted_agent.findings import Location, PromptError, Rule
from prompted_agent.tools._group import ApiSchema

OpenApiSource: TypeAlias = str | os.PathLike[str] | Traversable | Mapping[str, Any]

INVALID = Rule(
    "openapi-invalid",
    "error",
    "A schema is OpenAPI 3.0, with paths that start with / and references that resolve. "
    "A warning for a type that 3.0 lacks.",
    _evidence.API_SCHEMA,
)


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


def payload(api: ApiSchema, confirm: Sequence[str]) -> str:
    """Strict JSON, so that only a change of meaning moves the alias."""
    copy = ApiSchema(json.loads(json.dumps(api.document)), api.locate)
    for operation in copy.operations:
        if operation.name in confirm:
            operation.content["x-requireConfirmation"] = "ENABLED"
    return dump_json(copy.document)


def _normalised(document: object, where: Location) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise PromptError(
            [INVALID.at(where, "This is not an OpenAPI schema.", "Give one with openapi and paths.")]
        )
    # Without quotes, YAML reads these versions as numbers.
    for table, key in ((document, "openapi"), (document.get("info"), "version")):
        if isinstance(table, dict) and isinstance(table.get(key), int | float):
            table[key] = str(table[key])
    return document

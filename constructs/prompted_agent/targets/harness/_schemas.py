"""Narrows a tool's JSON Schema to what a harness, or its gateway, takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from prompted_agent.files import drop_empty, dump_json, walk_values
from prompted_agent.tools import FLAT_TYPES, Schema, Tool, build_object_schema, describe_in_words, is_nested

# What a gateway's dialect has no field for, and `describe_in_words` does not say.
_IN_WORDS = {
    "format": "Format",
    "const": "Always",
    "default": "Default",
    "additionalProperties": "Each value",
}


def build_inline_schema(tool: Tool) -> dict[str, Any]:
    """An inline function takes any JSON Schema, but CloudFormation may not deliver every one."""
    properties = {}
    for name, schema in tool.properties.items():
        properties[name] = dict(schema)
        if not is_nested(schema):
            properties[name] |= drop_empty(description=describe_in_words(schema))
            if schema["type"] == "array":
                properties[name]["items"] = {"type": "string", **schema.get("items", {})}
            else:
                properties[name].pop("items", None)
        properties[name] = _put_numbers_in_words(properties[name], is_described=not is_nested(schema))
    return _put_numbers_in_words({**tool.parameters, "properties": properties})


def _put_numbers_in_words(schema: object, *, is_described: bool = False) -> dict[str, Any]:
    """CloudFormation has turned the numbers and flags of free-form JSON into text, which breaks a schema.

    `is_described` says that the description has the limits and choices already.
    """
    kept: dict[str, Any] = {}
    moved: dict[str, Any] = {}
    for key, value in schema.items() if isinstance(schema, Mapping) else ():
        if key in ("properties", "patternProperties", "$defs", "definitions") and isinstance(value, Mapping):
            kept[key] = {name: _put_numbers_in_words(each) for name, each in value.items()}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems") and isinstance(value, list):
            kept[key] = list(map(_put_numbers_in_words, value))
        elif key in ("items", "additionalProperties") and isinstance(value, Mapping):
            kept[key] = _put_numbers_in_words(value, is_described=is_described and key == "items")
        elif not any(isinstance(each, int | float) for _, each in walk_values(value, ())):
            kept[key] = value
        elif key != "additionalProperties":  # a model needs no telling to keep to the listed ones
            moved[key] = value
    notes = [] if is_described else [describe_in_words(moved)]
    for key, value in moved.items():
        if not describe_in_words({key: value}):
            notes.append(f"{_IN_WORDS.get(key, key)}: {dump_json(value)}.")
    if any(notes):
        kept["description"] = " ".join(filter(None, [kept.get("description"), *notes]))
    return kept


def build_gateway_schema(schema: Schema, *, is_described: bool = False) -> dict[str, Any]:
    """A gateway knows only type, description, properties, required and items. The rest goes into words."""
    schema, others = _choose_alternative(schema)
    kind, items = schema["type"], schema.get("items")
    notes = [] if is_described else [describe_in_words(schema)]
    for key, label in _IN_WORDS.items():
        if schema.get(key) not in (None, {}) and not (
            key == "additionalProperties" and isinstance(schema[key], bool)
        ):
            notes.append(f"{label}: {dump_json(schema[key])}.")
    notes += (f"It may instead be: {dump_json(other)}." for other in others)
    narrowed = drop_empty(type=kind, description=" ".join(filter(None, notes)))
    if kind == "array":
        items = items if isinstance(items, Mapping) else {}
        # The array's own description has said what there is to say of plain items.
        is_plain = (
            not is_nested({"type": "string", **items})
            and items.get("type") != "array"
            and "description" not in items
        )
        narrowed["items"] = build_gateway_schema(items, is_described=is_plain)
    elif "properties" in schema:
        properties = {name: build_gateway_schema(each) for name, each in schema["properties"].items()}
        narrowed |= build_object_schema(properties, schema.get("required", ()))
    return narrowed


def _choose_alternative(schema: Schema) -> tuple[dict[str, Any], list[Any]]:
    """The schema with one type, and what else it allows apart from null."""
    options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []
    if isinstance(schema.get("type"), list):
        options = [{"type": kind} for kind in schema["type"]]
    options = [option for option in options if isinstance(option, Mapping) and option.get("type") != "null"]
    own = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf", "allOf")}
    if isinstance(own.get("type"), list):
        del own["type"]
    if options:
        first, more = _choose_alternative(options[0])
        return first | own, more + options[1:]
    if own.get("type") not in (*FLAT_TYPES, "object"):
        own["type"] = "object" if "properties" in own else "string"
    return own, []

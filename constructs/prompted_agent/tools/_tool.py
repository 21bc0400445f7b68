"""The one definition of a tool. A target narrows it to its own format."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from prompted_agent import _evidence
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding, Location, Rule

PARAMETER = Rule(
    "tool-parameter",
    "error",
    "A parameter needs a type that JSON can carry. Bedrock Agents' function schemas have no object type.",
    _evidence.AGENT_SCHEMA,
)

FLAT_TYPES = ("string", "number", "integer", "boolean", "array")
Schema = Mapping[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Schema  # JSON Schema for an object
    where: Location
    written_out: bool = False  # it has no docstring or hints to mend
    needs_approval: bool = False  # it is marked so, which the client sees too

    @property
    def properties(self) -> Mapping[str, Schema]:
        return cast(Mapping[str, Schema], self.parameters["properties"])

    @property
    def required(self) -> Sequence[str]:
        return cast(Sequence[str], self.parameters.get("required", ()))


def build_object_schema(properties: Mapping[str, Schema], required: Iterable[str]) -> dict[str, Any]:
    return {"type": "object", "properties": dict(properties), **drop_empty(required=list(required))}


def describe_in_words(schema: Schema) -> str:
    """A parameter's description, with what a service's own format may have no field for."""
    from prompted_agent.runtime.tools import describe_limits

    items = schema["items"] if isinstance(schema.get("items"), Mapping) else {}
    notes = [f"A list of {items['type']}s."] if isinstance(items.get("type"), str) else []
    if choices := items.get("enum") or schema.get("enum"):
        values = ", ".join(json.dumps(choice, ensure_ascii=False) for choice in choices)
        notes.append(f"{'Each is one' if schema.get('type') == 'array' else 'One'} of: {values}.")
    for subject, limited in (("Allowed", schema), ("Allowed for each", items)):
        if limits := describe_limits(limited):
            notes.append(f"{subject}: {', '.join(limits)}.")
    return " ".join([str(schema.get("description") or ""), *notes]).strip()


def is_nested(schema: Schema) -> bool:
    """Whether it is more than one plain value or a list of them."""
    items = schema.get("items")
    return schema.get("type") not in FLAT_TYPES or (
        isinstance(items, Mapping) and items.get("type") in ("object", "array")
    )


def check_flat(tool: Tool) -> Iterator[Finding]:
    for name, schema in tool.properties.items():
        # A ToolSpec's items reach the model only in the description, so they may be anything.
        if is_nested(schema) and not (tool.written_out and schema.get("type") == "array"):
            message = f"Parameter {name} of {tool.name} holds an object, a nested list or a union."
            message += " A function's schema has no object type."
            fix = 'Split it into its fields, or use PromptedHarness and target = "harness" in agent.toml.'
            yield PARAMETER.at(tool.where, message, fix)

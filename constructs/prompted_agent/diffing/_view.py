"""What `diff` compares: an agent as named values, spelt the same for a folder and for a template."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

# What only the call in the stack can decide starts with a capital, as in CloudFormation.
# The rest is named as in the folder: "instruction", "model", "ORCHESTRATION.inference.top_k".
Values = dict[str, Any]
DENIAL = "the denial of "  # starts an entry of `rights` that takes one away


class Prose(str):
    """Text that is compared by line, however short it is."""


@dataclass(frozen=True)
class Secret:
    """A value that is compared, and never shown."""

    value: object


class TextDocument(str):
    """A document's digest, with a way to its words. They are read only if it has changed."""

    read: Callable[[], str]


@dataclass(frozen=True)
class Alias:
    logical_id: str
    version: str | None  # where it is pinned
    trigger: object = None  # CloudFormation updates the alias when this changes
    also_on: str = ""  # deploy-time values whose change would do the same


@dataclass
class View:
    kind: str  # a target, or "function"
    label: str
    values: Values
    logical_id: str | None = None
    name: str | None = None
    aliases: dict[str, Alias] = field(default_factory=dict)
    versioned: object = None  # all that a new version would be made from
    dependencies: Values = field(default_factory=dict)  # outside its own properties
    role: str | None = None
    rights: set[str] = field(default_factory=set)
    targets: dict[str, str] = field(default_factory=dict)  # the logical id of each gateway target, by name


def step_values(step: str, table: str, values: Mapping[str, Any]) -> Values:
    return {f"{step}.{table}.{name}": value for name, value in values.items()}


def as_prose(value: object) -> Prose:
    return Prose(value if isinstance(value, str) else "\n".join(_outline(value)))


def _outline(value: object) -> Iterator[str]:
    """A JSON value laid out like YAML, so that each line of its texts is a line."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            lines = list(_outline(item))
            if len(lines) == 1 and not (item and isinstance(item, dict | list)):
                yield f"{key}: {lines[0]}"
            else:
                yield from (f"{key}:", *(f"  {line}" for line in lines))
    elif isinstance(value, list) and value:
        for item in value:
            yield from (("  " if index else "- ") + line for index, line in enumerate(_outline(item)))
    elif isinstance(value, str) and not _reads_as_other(value):
        yield from value.split("\n")
    else:
        yield json.dumps(value, ensure_ascii=False)


def _reads_as_other(text: str) -> bool:
    return text in ("", "true", "false", "null", "{}", "[]") or text.lstrip("-").replace(".", "").isdigit()

"""Constraints from pydantic's `Field` and from annotated-types, neither of which is imported."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

_KEYWORDS = {
    "gt": "exclusiveMinimum",
    "ge": "minimum",
    "lt": "exclusiveMaximum",
    "le": "maximum",
    "multiple_of": "multipleOf",
    "min_length": "minLength",
    "max_length": "maxLength",
    "pattern": "pattern",
}
# For each keyword: how it is said, and whether a value keeps to it.
_LIMITS: dict[str, tuple[str, Callable[[Any, Any], object]]] = {
    "exclusiveMinimum": ("more than {}", operator.gt),
    "minimum": ("at least {}", operator.ge),
    "exclusiveMaximum": ("less than {}", operator.lt),
    "maximum": ("at most {}", operator.le),
    "multipleOf": ("a multiple of {}", lambda value, step: abs(math.remainder(value, step)) < 1e-9),
    "minLength": ("at least {} characters", lambda text, least: len(text) >= least),
    "maxLength": ("at most {} characters", lambda text, most: len(text) <= most),
    "minItems": ("at least {} items", lambda items, least: len(items) >= least),
    "maxItems": ("at most {} items", lambda items, most: len(items) <= most),
    "pattern": ("matching {}", lambda text, pattern: re.search(pattern, text)),
}
_APPLIES_TO = {
    "string": ("min_length", "max_length", "pattern"),
    "array": ("min_length", "max_length"),
    **dict.fromkeys(("integer", "number"), ("gt", "ge", "lt", "le", "multiple_of")),
}


def is_pydantic_field(value: Any) -> bool:
    return callable(getattr(value, "is_required", None)) and hasattr(value, "metadata")


def read_limits(notes: Iterable[Any], kind: str | None) -> dict[str, Any]:
    """The constraints among a hint's notes. Raises `ValueError` for one that would not be honoured."""
    limits: dict[str, Any] = {}
    for note in notes:
        if is_pydantic_field(note):
            if note.alias or note.validation_alias:
                raise ValueError("a Field's alias is not honoured")
            limits = read_limits(note.metadata, kind) | limits
        elif type(note).__module__.partition(".")[0] in ("annotated_types", "pydantic"):
            limits = _read_constraint(note, kind) | limits
    return limits


def describe_limits(schema: Mapping[str, Any]) -> list[str]:
    return [words.format(schema[keyword]) for keyword, (words, _) in _LIMITS.items() if keyword in schema]


def is_within(value: Any, limits: Mapping[str, Any]) -> bool:
    return all(_LIMITS[keyword][1](value, limit) for keyword, limit in limits.items())


def _read_constraint(note: Any, kind: str | None) -> dict[str, Any]:
    given = {name: getattr(note, name, None) for name in dir(note) if not name.startswith("_")}
    given = {
        name: value
        for name, value in given.items()
        if value not in (None, False) or type(value) in (int, float)
    }
    limits = {}
    # `strict` is about coercion, which a service that sends only text makes unavoidable.
    for name in sorted(given.keys() - {"strict", "documentation", "allow_inf_nan"}):
        if name not in _APPLIES_TO.get(kind or "", ()):
            raise ValueError(
                f"its {type(note).__name__.strip('_')} is not honoured: check that in the function"
            )
        keyword = _KEYWORDS[name].replace("Length", "Items") if kind == "array" else _KEYWORDS[name]
        limits[keyword] = getattr(given[name], "pattern", given[name])
    return limits

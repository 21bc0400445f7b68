"""Turns the objects that people use into what JSON can hold."""

from __future__ import annotations

import dataclasses
from collections.abc import ItemsView, Iterator, KeysView, Mapping, MappingView, Sequence, Set, ValuesView
from enum import Enum
from typing import Any


def to_plain(value: Any) -> Any:
    """For `default=` of `json.dumps`."""
    from datetime import date, time  # which most tools' cold starts do not need

    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set) and not isinstance(value, MappingView):
        return sorted(value, key=str)
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if hasattr(value, "tolist"):  # an array, or one of numpy's numbers
        return value.tolist()
    return (
        list(value)
        if isinstance(value, Sequence | KeysView | ValuesView | ItemsView | Iterator)
        else str(value)
    )

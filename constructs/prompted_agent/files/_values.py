"""Helpers for plain data, whichever format it came from or goes to."""

import json
from collections.abc import Iterator
from typing import Any

KeyPath = tuple[str | int, ...]


def drop_empty(**table: Any) -> dict[str, Any]:
    return {name: value for name, value in table.items() if value not in (None, {}, [], "")}


def as_plain(value: Any) -> Any:
    """As it would come back from a file: with lists for tuples, and only text that UTF-8 can hold."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def strings_in(value: object) -> Iterator[str]:
    """Every string in a JSON value, keys too."""
    waiting = [value]
    for item in waiting:
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            waiting += [*item, *item.values()]
        elif isinstance(item, list | tuple):
            waiting += item


def walk_values(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from walk_values(item, (*path, key))

"""What the tool decorators of Strands and Powertools were told. Neither package is imported to find out."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple


class Registration(NamedTuple):
    name: str
    description: str | None


def is_from(value: object, package: str) -> bool:
    """Whether its class, or a base of that, is the package's."""
    return any(str(kind.__module__).partition(".")[0] == package for kind in type(value).__mro__)


def find_strands_tool(function: object) -> Any:
    """The object that Strands' `@tool` made, also beneath other decorators and partials, or None."""
    tools = (each for each in _list_layers(function) if is_from(each, "strands"))
    return next((each for each in tools if hasattr(each, "tool_spec")), None)


def find_registration(function: object) -> Registration | None:
    """What `@app.tool(...)` of a Powertools resolver in the function's module has noted of it."""
    layers = list(_list_layers(function))
    for value in list(getattr(layers[-1], "__globals__", {}).values()):
        if not is_from(value, "aws_lambda_powertools"):
            continue
        # The decorator leaves no mark on the function, and the resolver has no public list.
        for name, entry in getattr(value, "__dict__", {}).get("_tools", {}).items():
            if any(entry["function"] is layer for layer in layers):
                return Registration(name, entry["description"])
    return None


def _list_layers(function: object) -> Iterator[Any]:
    while function is not None:
        yield function
        is_partial = isinstance(function, functools.partial)
        function = getattr(function, "func" if is_partial else "__wrapped__", None)

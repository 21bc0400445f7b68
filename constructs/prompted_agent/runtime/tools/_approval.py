"""The mark on a tool that a person has to agree to."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

_MARK = "__needs_approval__"
Function = TypeVar("Function", bound=Callable[..., Any])


def needs_approval(function: Function) -> Function:
    """Mark a tool, so that each call waits for a decision. The constructs and the clients both see the mark.

    On a harness, only a tool that the caller runs can wait.
    """
    if not inspect.isfunction(function):  # a bound method takes no attribute
        marked = functools.partial(function)
        function = cast(
            Function, functools.update_wrapper(marked, function) if inspect.ismethod(function) else marked
        )
    setattr(function, _MARK, True)
    return function


def is_marked_for_approval(function: object) -> bool:
    """Also beneath decorators and partials."""
    inner = (
        function.func if isinstance(function, functools.partial) else getattr(function, "__wrapped__", None)
    )
    marked = any(getattr(each, _MARK, False) is True for each in (function, type(function).__call__))
    return marked or (inner is not None and is_marked_for_approval(inner))

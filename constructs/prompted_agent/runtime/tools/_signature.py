"""The one reader of a tool's signature, so that its schema and its calls cannot disagree."""

from __future__ import annotations

import functools
import inspect
import types
import typing
from collections.abc import Callable, Iterator
from typing import Annotated, Any, get_args, get_origin

from prompted_agent.runtime.tools._context import ToolContext
from prompted_agent.runtime.tools._decorators import find_registration, find_strands_tool
from prompted_agent.runtime.tools._shapes import NotCarried, Parameter, list_alternatives, read_parameter

_OF_STRANDS = ("ToolContext", "Agent")


def tool_name(function: Callable[..., Any]) -> str:
    """The name that the model calls the function by."""
    if (made := find_strands_tool(function)) and made.tool_name != getattr(made, "__name__", None):
        return str(made.tool_name)
    if registration := find_registration(function):
        return registration.name
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def read_parameters(function: Callable[..., Any]) -> tuple[Parameter, ...]:
    """The parameters that the model fills in, in order. One that cannot be carried has a `problem`."""
    return tuple(_read(declared, hint) for declared, hint in _hints(function) if not _is_context(hint))


def context_parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    """The names of the parameters that receive the `ToolContext`."""
    return tuple(declared.name for declared, hint in _hints(function) if _is_context(hint))


def _hints(function: Callable[..., Any]) -> Iterator[tuple[inspect.Parameter, Any]]:
    """Each parameter with its resolved hint, or with the exception that resolving it raised."""
    inner, bound = inspect.unwrap(function), set[str]()
    while isinstance(inner, functools.partial):
        # What the author bound is not the model's to replace.
        bound.update(inner.keywords)
        inner = inspect.unwrap(inner.func)
    if not hasattr(inner, "__globals__"):
        inner = inspect.unwrap(type(inner).__call__)
    # ToolContext is found even where it was imported under TYPE_CHECKING.
    names = {"ToolContext": ToolContext, **getattr(inner, "__globals__", {})}
    for declared in inspect.signature(function).parameters.values():
        if declared.name in bound:
            continue
        # One at a time, so that a bad hint is blamed on its own parameter.
        holder = types.SimpleNamespace(__annotations__={"hint": declared.annotation})
        try:
            hint = typing.get_type_hints(holder, names, {}, include_extras=True)["hint"]
        except Exception as error:
            hint = error
        yield declared, hint


def _is_context(hint: Any) -> bool:
    return any(option is ToolContext for option in list_alternatives(hint, []))


def _read(declared: inspect.Parameter, hint: Any) -> Parameter:
    if declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD):
        return Parameter(declared.name, problem="takes any number of arguments, and a schema names each one")
    if declared.annotation is declared.empty:
        return Parameter(declared.name, problem="has no type hint")
    if isinstance(hint, Exception):
        return Parameter(
            declared.name, problem=f"has a type hint that cannot be resolved in its module ({hint})"
        )
    if (
        getattr(hint, "__module__", "").startswith("strands.")
        and getattr(hint, "__name__", "") in _OF_STRANDS
    ):
        problem = f"is Strands' {hint.__name__}, where only prompted_agent's ToolContext is supplied"
        return Parameter(declared.name, problem=problem)
    try:
        return read_parameter(declared.name, hint, declared.default)
    except NotCarried as reason:
        shown = inspect.formatannotation(get_args(hint)[0] if get_origin(hint) is Annotated else hint)
        return Parameter(declared.name, problem=f"has the type {shown}, but {reason}")

"""The one reader of a tool's signature, so that its schema and its calls cannot disagree."""

from __future__ import annotations

import functools
import inspect
import types
import typing
from collections import abc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Annotated, Any, Literal, get_args, get_origin

from prompted_agent.runtime.tools._context import ToolContext

TypeName = Literal["string", "number", "integer", "boolean", "array"]

_SCALARS: dict[Any, TypeName] = {str: "string", float: "number", int: "integer", bool: "boolean"}
_CONTAINERS: dict[Any, type] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    tuple: tuple,
    frozenset: frozenset,
}
_CARRIED = "a tool takes str, int, float, bool, a Literal, an Enum or a list of one of these"


@dataclass(frozen=True)
class Parameter:
    """A parameter that the model fills in.

    For an array, `choices` and `enum` describe its items. `choices` holds plain values, also for an Enum.
    `problem` is a clause that follows the parameter's name, such as "has no type hint".
    """

    name: str
    type: TypeName | None = None
    item_type: TypeName | None = None
    required: bool = True
    choices: tuple[Any, ...] = ()
    description: str | None = None
    problem: str | None = None
    nullable: bool = False
    enum: Callable[[Any], Enum] | None = None
    container: Callable[[list[Any]], Any] = list
    length: int | None = None

    @property
    def schema(self) -> dict[str, Any]:
        """Its type as JSON Schema."""
        is_array = self.type == "array"
        item: dict[str, Any] = {"type": self.item_type if is_array else self.type}
        if self.choices:
            item["enum"] = list(self.choices)
        if not is_array:
            return item
        return {"type": "array", "items": item} if self.item_type else {"type": "array"}


class _NotCarried(Exception):
    pass


def tool_name(function: Callable[..., Any]) -> str:
    """The name that the model calls the function by."""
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


def _flatten(hint: Any, notes: list[Any]) -> list[Any]:
    """The alternatives of a hint, less aliases and `Annotated`, whose metadata goes to `notes`."""
    origin = get_origin(hint)
    if origin is Annotated:
        notes.extend(reversed(hint.__metadata__))
        return _flatten(get_args(hint)[0], notes)
    if origin in (typing.Union, types.UnionType):
        return [option for member in get_args(hint) for option in _flatten(member, notes)]
    if origin is Literal and None in get_args(hint):
        return [*(Literal[value] for value in get_args(hint) if value is not None), types.NoneType]
    if isinstance(hint, typing.NewType):
        return _flatten(hint.__supertype__, notes)
    if type(hint).__name__ == "TypeAliasType":
        return _flatten(hint.__value__, notes)
    return [hint]


def _is_context(hint: Any) -> bool:
    return any(option is ToolContext for option in _flatten(hint, []))


def _read(declared: inspect.Parameter, hint: Any) -> Parameter:
    notes: list[Any] = []
    alternatives = _flatten(hint, notes)
    options = [option for option in alternatives if option is not types.NoneType]
    nullable = len(options) < len(alternatives)
    parameter = Parameter(
        declared.name,
        required=declared.default is declared.empty and not nullable,
        description=next(filter(None, map(_description, notes)), None),
        nullable=nullable,
    )
    if declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD):
        return replace(parameter, problem="takes any number of arguments, and a schema names each one")
    if declared.annotation is declared.empty:
        return replace(parameter, problem="has no type hint")
    if isinstance(hint, Exception):
        return replace(parameter, problem=f"has a type hint that cannot be resolved in its module ({hint})")
    try:
        if len(options) == 1 and (get_origin(options[0]) or options[0]) in list(_CONTAINERS):
            return _array(parameter, options[0])
        return _scalar(parameter, options)
    except _NotCarried as reason:
        shown = inspect.formatannotation(get_args(hint)[0] if get_origin(hint) is Annotated else hint)
        return replace(parameter, problem=f"has the type {shown}, but {reason}")


def _description(note: Any) -> str | None:
    # The attributes are those of pydantic's Field and of typing_extensions.Doc.
    text = getattr(note, "description", None) or getattr(note, "documentation", note)
    return inspect.cleandoc(text) if isinstance(text, str) else None


def _array(parameter: Parameter, hint: Any) -> Parameter:
    container, items = _CONTAINERS[get_origin(hint) or hint], get_args(hint)
    array = replace(parameter, type="array", container=container)
    if not items or items[0] is Any:
        return array
    if container is tuple and items[-1] is not ...:
        if any(item != items[0] for item in items):
            raise _NotCarried("the items of an array all have one type")
        array = replace(array, length=len(items))
    item = _scalar(array, _flatten(items[0], []))
    return replace(item, type="array", item_type=item.type)


def _scalar(parameter: Parameter, options: list[Any]) -> Parameter:
    if options and all(get_origin(option) is Literal for option in options):
        return _choice(parameter, [value for option in options for value in get_args(option)])
    if len(options) == 1 and isinstance(options[0], type) and issubclass(options[0], Enum):
        return _choice(parameter, list(options[0]))
    kinds = [get_origin(option) or option for option in options]
    if any(isinstance(kind, type) and issubclass(kind, abc.Mapping) for kind in kinds):
        raise _NotCarried("a function's schema has no object type")
    return replace(parameter, type=_one_type(kinds))


def _choice(parameter: Parameter, members: list[Any]) -> Parameter:
    values = [member.value if isinstance(member, Enum) else member for member in members]
    kind = _one_type([type(value) for value in values])
    enum = type(members[0]) if isinstance(members[0], Enum) else None
    return replace(parameter, type=kind, choices=tuple(dict.fromkeys(values)), enum=enum)


def _one_type(kinds: list[Any]) -> TypeName:
    if not kinds or not all(isinstance(kind, type) and kind in _SCALARS for kind in kinds):
        raise _NotCarried(_CARRIED)
    names = {_SCALARS[kind] for kind in kinds}
    if names == {"integer", "number"}:
        return "number"
    if len(names) > 1:
        raise _NotCarried("a parameter has one type")
    return names.pop()

"""What a type hint asks of a JSON value. The schema and the conversion both come from here."""

from __future__ import annotations

import dataclasses
import inspect
import types
import typing
from collections import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from typing import Annotated, Any, Literal, get_args, get_origin

from prompted_agent.runtime.tools._limits import is_pydantic_field, read_limits

_SCALARS: dict[Any, str] = {str: "string", float: "number", int: "integer", bool: "boolean"}
_CONTAINERS: dict[Any, type] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    tuple: tuple,
    frozenset: frozenset,
}
_CARRIED = (
    "a tool takes str, int, float, bool, a Literal, an Enum, an object's class or a list of one of these"
)
_NO_DEFAULT = inspect.Parameter.empty


class NotCarried(Exception):
    """The message is a clause that says why JSON cannot carry a type."""


@dataclass(frozen=True)
class Shape:
    type: str | None = None  # as JSON Schema names it. None is any value.
    choices: tuple[Any, ...] = ()  # plain values, also for an Enum
    items: Shape | None = None  # of an array
    length: int | None = None  # of a tuple
    fields: tuple[Parameter, ...] = ()  # of an object
    values: Shape | None = None  # of an object with any keys
    limits: Mapping[str, Any] = field(default_factory=dict)  # by JSON Schema's keywords
    build: Callable[[Any], Any] | None = None  # makes the Python value
    own_schema: Mapping[str, Any] | None = None  # a pydantic model describes and validates itself

    @property
    def schema(self) -> dict[str, Any]:
        if self.own_schema:
            return dict(self.own_schema)
        schema: dict[str, Any] = {"type": self.type} if self.type else {}
        if self.choices:
            schema["enum"] = list(self.choices)
        if self.items and self.items.type:
            schema["items"] = self.items.schema
        if self.values:
            schema["additionalProperties"] = self.values.schema
        elif self.type == "object":
            schema["properties"] = {each.name: each.schema for each in self.fields}
            if required := [each.name for each in self.fields if each.required]:
                schema["required"] = required
        return schema | dict(self.limits)


@dataclass(frozen=True)
class Parameter:
    """A parameter or a field that the model fills in.

    `problem` is a clause that follows its name, such as "has no type hint".
    """

    name: str
    shape: Shape = Shape()
    required: bool = True
    description: str | None = None
    problem: str | None = None
    make_default: Callable[[], Any] | None = None  # where Python itself would not supply the right one
    takes_none: bool = False

    @property
    def schema(self) -> dict[str, Any]:
        return self.shape.schema | ({"description": self.description} if self.description else {})


def read_parameter(
    name: str, hint: Any, default: Any = _NO_DEFAULT, within: tuple[type, ...] = ()
) -> Parameter:
    """Raises `NotCarried`. `within` holds the classes that are being read."""
    notes = [default] if is_pydantic_field(default) else []
    alternatives = list_alternatives(hint, notes)
    options = [option for option in alternatives if option is not types.NoneType]
    optional = takes_none = len(options) < len(alternatives)
    make_default: Callable[[], Any] | None = None
    if default is _NO_DEFAULT or is_pydantic_field(default):
        defaults = (note for note in notes if is_pydantic_field(note) and not note.is_required())
        if given := next(defaults, None):
            optional, make_default = True, partial(given.get_default, call_default_factory=True)
        elif optional:
            make_default = types.NoneType
    else:
        optional = True
    description = next(filter(None, map(_read_description, notes)), None)
    shape = _read_shape(options, notes, within)
    return Parameter(name, shape, not optional, description, None, make_default, takes_none)


def list_alternatives(hint: Any, notes: list[Any]) -> list[Any]:
    """The members of a union, without aliases and `Annotated`, whose metadata goes to `notes`."""
    origin = get_origin(hint)
    if origin is Annotated:
        notes.extend(reversed(hint.__metadata__))
        return list_alternatives(get_args(hint)[0], notes)
    if origin in (typing.Union, types.UnionType, typing.Required, typing.NotRequired):
        return [option for member in get_args(hint) for option in list_alternatives(member, notes)]
    if origin is Literal and None in get_args(hint):
        return [*(Literal[value] for value in get_args(hint) if value is not None), types.NoneType]
    if isinstance(hint, typing.NewType):
        return list_alternatives(hint.__supertype__, notes)
    if type(hint).__name__ == "TypeAliasType":
        return list_alternatives(hint.__value__, notes)
    return [hint]


def _read_description(note: Any) -> str | None:
    # The attributes are those of pydantic's Field and of typing_extensions.Doc.
    text = getattr(note, "description", None) or getattr(note, "documentation", note)
    return inspect.cleandoc(text) if isinstance(text, str) else None


def _read_shape(options: list[Any], notes: list[Any], within: tuple[type, ...]) -> Shape:
    kind = (get_origin(options[0]) or options[0]) if len(options) == 1 else None
    if options and all(get_origin(option) is Literal for option in options):
        shape = _read_choice([value for option in options for value in get_args(option)])
    elif not isinstance(kind, type) or kind in _SCALARS:
        shape = Shape(_find_one_type(options))
    elif kind in _CONTAINERS:
        shape = _read_array(options[0], _CONTAINERS[kind], within)
    elif issubclass(kind, Enum):
        shape = _read_choice(list(kind))
    else:
        shape = _read_object(options[0], kind, within)
    try:
        return replace(shape, limits=read_limits(notes, shape.type))
    except ValueError as error:
        raise NotCarried(str(error)) from None


def _read_inner(hint: Any, within: tuple[type, ...]) -> Shape:
    notes: list[Any] = []
    return Shape() if hint is Any else _read_shape(list_alternatives(hint, notes), notes, within)


def _read_array(hint: Any, container: type, within: tuple[type, ...]) -> Shape:
    items, length = get_args(hint) or (Any,), None
    if container is tuple and items[0] is not Any and items[-1] is not ...:
        if any(item != items[0] for item in items):
            raise NotCarried("the items of an array all have one type")
        length = len(items)
    return Shape("array", items=_read_inner(items[0], within), length=length, build=container)


def _read_object(hint: Any, kind: Any, within: tuple[type, ...]) -> Shape:
    if kind in within:
        raise NotCarried(f"{kind.__name__} holds itself, and a tool's schema has no references")
    if hasattr(kind, "model_json_schema"):
        schema = kind.model_json_schema()
        return Shape(
            "object", own_schema=_inline(schema, schema.get("$defs", {}), ()), build=kind.model_validate
        )
    if kind in (dict, abc.Mapping, abc.MutableMapping):
        keys, values = get_args(hint) or (str, Any)
        if keys is not str:
            raise NotCarried("an object's keys are strings")
        return Shape("object", values=_read_inner(values, within))
    if not (dataclasses.is_dataclass(kind) or hasattr(kind, "__required_keys__")):
        raise NotCarried(_CARRIED)
    try:
        hints = typing.get_type_hints(kind, localns={kind.__name__: kind}, include_extras=True)
    except NameError as error:
        raise NotCarried(f"a hint of {kind.__name__} cannot be resolved in its module ({error})") from None
    fields = []
    for name, default in _list_defaults(kind, hints).items():
        try:
            fields.append(read_parameter(name, hints[name], default, (*within, kind)))
        except NotCarried as reason:
            raise NotCarried(f"in {kind.__name__}.{name}, {reason}") from None
    return Shape("object", fields=tuple(fields), build=lambda values: kind(**values))


def _list_defaults(kind: Any, hints: Mapping[str, Any]) -> dict[str, Any]:
    """Each field that a caller sets, with its default."""
    if not hasattr(kind, "__required_keys__"):
        return {
            name: each.default for name, each in inspect.signature(kind).parameters.items() if name in hints
        }
    # Under postponed annotations, a TypedDict does not know of its own Required and NotRequired.
    marks = {typing.Required: True, typing.NotRequired: False}
    required = {
        name: marks.get(get_origin(hint), name in kind.__required_keys__) for name, hint in hints.items()
    }
    return {name: _NO_DEFAULT if is_required else None for name, is_required in required.items()}


def _inline(schema: Any, definitions: Mapping[str, Any], within: tuple[str, ...]) -> Any:
    if isinstance(schema, list):
        return [_inline(item, definitions, within) for item in schema]
    if not isinstance(schema, dict):
        return schema
    # A field that is called "title" has a schema, not a text, as its value.
    own = {
        key: _inline(value, definitions, within)
        for key, value in schema.items()
        if key not in ("$defs", "$ref") and not (key == "title" and isinstance(value, str))
    }
    if "$ref" not in schema:
        return own
    name = schema["$ref"].rpartition("/")[2]
    if name in within:
        raise NotCarried(f"{name} holds itself, and a tool's schema has no references")
    return _inline(definitions[name], definitions, (*within, name)) | own


def _read_choice(members: list[Any]) -> Shape:
    values = [member.value if isinstance(member, Enum) else member for member in members]
    kind = _find_one_type([type(value) for value in values])
    enum = type(members[0]) if isinstance(members[0], Enum) else None
    return Shape(kind, tuple(dict.fromkeys(values)), build=enum)


def _find_one_type(kinds: list[Any]) -> str:
    if not kinds or not all(isinstance(kind, type) and kind in _SCALARS for kind in kinds):
        raise NotCarried(_CARRIED)
    names = {_SCALARS[kind] for kind in kinds}
    if names == {"integer", "number"}:
        return "number"
    if len(names) > 1:
        raise NotCarried("a parameter has one type")
    return names.pop()

"""Turns what a model sent, as strings or as typed JSON, into the values that a tool's hints ask for."""

import json
import math
import re
import reprlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from prompted_agent.runtime.tools._failure import ToolError
from prompted_agent.runtime.tools._limits import describe_limits, is_within
from prompted_agent.runtime.tools._shapes import Parameter, Shape

_INTEGER = re.compile(r"([+-]?\d{1,1000})(?:\.0*)?")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")
_ITEM = re.compile(r"""\s*(?:("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')\s*|([^,]*))(?:,|\Z)""", re.DOTALL)
_EXPECTED = {
    None: "any value",
    "string": "a string",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
    "object": "a JSON object",
}


class WrongArguments(Exception):
    """The message is written for the model."""


class _WrittenNumber(float):
    """A number that Python would print in another way, such as the version 1.10."""

    text: str


def read_float(text: str) -> float:
    """For JSON's `parse_float`, so that a number which is wanted as a string stays as it was written."""
    if repr(float(text)) == text:
        return float(text)
    number = _WrittenNumber(text)
    number.text = text
    return number


def _to_plain_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _to_plain_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_to_plain_numbers, value))
    return float(value) if isinstance(value, _WrittenNumber) else value


def convert_arguments(
    parameters: Sequence[Parameter], given: Mapping[str, Any], path: str = ""
) -> dict[str, Any]:
    """The arguments by name. Raises `WrongArguments` with every mistake at once."""
    names = [parameter.name for parameter in parameters]
    owner = f"{path[:-1]} has no field" if path else "There is no parameter"
    mistakes = [
        f"{owner} {reprlib.repr(name)} (it has: {', '.join(names) or 'none'})."
        for name in given
        if name not in names
    ]
    values: dict[str, Any] = {}
    for parameter in parameters:
        value, shape = given.get(parameter.name), parameter.shape
        if value is None or (not parameter.required and _stands_for_nothing(shape, value)):
            if parameter.required:
                mistakes.append(f"{path}{parameter.name} is required: give {_expected(shape)}.")
            elif path and parameter.takes_none and parameter.name in given and value != "":
                # Only in an object. For a tool's own parameter, null is how models leave it out.
                values[parameter.name] = None
            elif parameter.make_default:
                values[parameter.name] = parameter.make_default()
            continue
        try:
            values[parameter.name] = convert_value(shape, value, path + parameter.name)
        except WrongArguments as error:
            mistakes.append(str(error))
    if mistakes:
        raise WrongArguments(" ".join(mistakes[:20]))
    return values


def convert_value(shape: Shape, value: Any, path: str) -> Any:
    try:
        return _convert(shape, value, path)
    except (ValueError, RecursionError, OverflowError):
        raise WrongArguments(f"{path} must be {_expected(shape)}, not {reprlib.repr(value)}.") from None


def _stands_for_nothing(shape: Shape, value: Any) -> bool:
    free_text = shape.type == "string" and not shape.choices
    return not free_text and value in ("", "null", "None") and value not in (shape.items or shape).choices


def _expected(shape: Shape) -> str:
    if shape.items:
        kind = f"an array of {f'{shape.length} ' if shape.length else ''}items, each {_expected(shape.items)}"
    elif shape.choices:
        kind = "one of " + ", ".join(json.dumps(choice, ensure_ascii=False) for choice in shape.choices)
    else:
        kind = _EXPECTED[shape.type]
    return f"{kind} ({', '.join(describe_limits(shape.limits))})" if shape.limits else kind


def _convert(shape: Shape, value: Any, path: str) -> Any:
    if shape.type is None:
        return _to_plain_numbers(value)
    if shape.type == "object":
        parsed = json.loads(value, parse_float=read_float) if isinstance(value, str) else value
        return _convert_object(shape, parsed, path)
    if shape.items:
        items = _split(value, shape.items.type) if isinstance(value, str) else value
        if not isinstance(items, list) or shape.length not in (None, len(items)):
            raise ValueError
        value = [_convert(shape.items, item, f"{path}[{index}]") for index, item in enumerate(items)]
    else:
        value = _scalar(shape.type, value)
    if shape.choices and value not in shape.choices:
        folded = str(value).strip().casefold()
        # Unpacking raises ValueError unless just one choice differs by case alone.
        [value] = [choice for choice in shape.choices if str(choice).casefold() == folded]
    if not is_within(value, shape.limits):
        raise ValueError
    try:
        return shape.build(value) if shape.build else value
    except TypeError:  # A set of lists.
        raise ValueError from None


def _convert_object(shape: Shape, value: Any, path: str) -> Any:
    if not isinstance(value, Mapping):
        raise ValueError
    if shape.values:
        return {key: convert_value(shape.values, item, f"{path}.{key}") for key, item in value.items()}
    values = (
        _to_plain_numbers(value) if shape.own_schema else convert_arguments(shape.fields, value, f"{path}.")
    )
    try:
        return shape.build(values) if shape.build else values
    except (ValueError, TypeError, AssertionError, ToolError) as error:  # from the class's own validation
        listed = error.errors() if hasattr(error, "errors") else [{"loc": (), "msg": str(error)}]
        mistakes = (
            f"{'.'.join((path, *map(str, each['loc'])))}: {each['msg']:.300}." for each in listed[:20]
        )
        raise WrongArguments(" ".join(mistakes)) from None


def _split(text: str, kind: str | None) -> list[Any]:
    """Bedrock Agents writes an array as JSON on some models, and as `[red, dark blue]` on others."""
    text = text.strip()
    # In `[1,500, 2,500]` a comma is a thousands separator, or is not. Only the model knows.
    if kind in ("integer", "number") and re.search(r"\d,\d", text) and re.search(r",\s", text):
        raise ValueError
    with suppress(ValueError):
        # Numbers stay as written, or the version 1.10 would become "1.1".
        as_text = kind not in (None, "object", "array")
        parsed = json.loads(text, parse_int=str if as_text else int, parse_float=read_float)
        if isinstance(parsed, list):
            return parsed
    if text.startswith("["):
        if not text.endswith("]"):
            raise ValueError
        text = text[1:-1].strip()
    if text.startswith(("{", "[")) or (kind in ("integer", "number") and re.search(r"\d,0\d", text)):
        raise ValueError
    return [
        _unquote(match[1]) if match[1] else match[2].strip() for match in _ITEM.finditer(text) if match[0]
    ]


def _unquote(literal: str) -> str:
    """A string as Python prints it. A backslash that starts no escape is itself."""
    return re.sub(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|[\\'\"nrt])", _unescape, literal[1:-1])


def _unescape(escape: re.Match[str]) -> str:
    try:
        return escape[0].encode().decode("unicode_escape")
    except UnicodeError:
        return escape[0]


def _scalar(kind: str, value: Any) -> Any:
    if not isinstance(value, str | int | float):
        raise ValueError
    text = value if isinstance(value, str) else json.dumps(value)
    if kind == "string":
        return value.text if isinstance(value, _WrittenNumber) else text
    text = text.strip().lower()
    if kind == "boolean" and text in ("true", "false"):
        return text == "true"
    if kind == "integer" and (whole := _INTEGER.fullmatch(text)):
        return int(whole[1])
    if kind == "number" and _NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    raise ValueError

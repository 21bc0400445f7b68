"""Turns what a model sent, as strings or as typed JSON, into the values that a tool's hints ask for."""

import json
import math
import re
import reprlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from prompted_agent.runtime.tools._signature import Parameter

_INTEGER = re.compile(r"([+-]?\d{1,1000})(?:\.0*)?")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?")
_ITEM = re.compile(r"""\s*(?:"([^"]*)"\s*|'([^']*)'\s*|([^,]*))(?:,|\Z)""")
_EXPECTED = {
    None: "any value",
    "string": "a string",
    "number": "a number",
    "integer": "a whole number",
    "boolean": "true or false",
}


class WrongArguments(Exception):
    """The message is written for the model."""


def convert_arguments(parameters: Sequence[Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments by name, less those left out. Raises `WrongArguments` with every mistake at once."""
    names = [parameter.name for parameter in parameters]
    mistakes = [
        f"There is no parameter {reprlib.repr(name)} (it has: {', '.join(names) or 'none'})."
        for name in given
        if name not in names
    ]
    values = {}
    for parameter in parameters:
        value = given.get(parameter.name)
        if value is None or (not parameter.required and _stands_for_nothing(parameter, value)):
            if parameter.required:
                mistakes.append(f"{parameter.name} is required: give {_expected(parameter)}.")
            continue
        try:
            convert = _array if parameter.type == "array" else _item
            values[parameter.name] = convert(parameter, value)
        except (ValueError, RecursionError):
            mistakes.append(f"{parameter.name} must be {_expected(parameter)}, not {reprlib.repr(value)}.")
    if mistakes:
        raise WrongArguments(" ".join(mistakes))
    return values


def _stands_for_nothing(parameter: Parameter, value: Any) -> bool:
    free_text = parameter.type == "string" and not parameter.choices
    return not free_text and value in ("", "null", "None") and value not in parameter.choices


def _expected(parameter: Parameter) -> str:
    item = _EXPECTED[parameter.item_type if parameter.type == "array" else parameter.type]
    if parameter.choices:
        item = "one of " + ", ".join(json.dumps(choice, ensure_ascii=False) for choice in parameter.choices)
    if parameter.type != "array":
        return item
    return f"an array of {f'{parameter.length} ' if parameter.length else ''}items, each {item}"


def _array(parameter: Parameter, value: Any) -> Any:
    items = _split(value, as_text=parameter.item_type is not None) if isinstance(value, str) else value
    if not isinstance(items, list) or parameter.length not in (None, len(items)):
        raise ValueError
    try:
        return parameter.container([_item(parameter, item) for item in items])
    except TypeError:  # A set of lists.
        raise ValueError from None


def _split(text: str, *, as_text: bool) -> list[Any]:
    """Bedrock Agents writes an array as JSON on some models, and as `[red, dark blue]` on others."""
    with suppress(ValueError):
        # Numbers stay as written, or the version 1.10 would become "1.1".
        parsed = json.loads(text, parse_int=str, parse_float=str) if as_text else json.loads(text)
        if isinstance(parsed, list):
            return parsed
    text = text.strip()
    if text.startswith("["):
        if not text.endswith("]"):
            raise ValueError
        text = text[1:-1].strip()
    if text.startswith(("{", "[")):
        raise ValueError
    found = [match for match in _ITEM.finditer(text) if match[0]]
    return [match[1] or match[2] or (match[3] or "").strip() for match in found]


def _item(parameter: Parameter, value: Any) -> Any:
    kind = parameter.item_type if parameter.type == "array" else parameter.type
    if kind is None:
        return value
    value = _scalar(kind, value)
    if parameter.choices and value not in parameter.choices:
        folded = str(value).strip().casefold()
        # Unpacking raises ValueError unless just one choice differs by case alone.
        [value] = [choice for choice in parameter.choices if str(choice).casefold() == folded]
    return parameter.enum(value) if parameter.enum else value


def _scalar(kind: str, value: Any) -> Any:
    if not isinstance(value, str | int | float):
        raise ValueError
    text = value if isinstance(value, str) else json.dumps(value)
    if kind == "string":
        return text
    text = text.strip().lower()
    if kind == "boolean" and text in ("true", "false"):
        return text == "true"
    if kind == "integer" and (whole := _INTEGER.fullmatch(text)):
        return int(whole[1])
    if kind == "number" and _NUMBER.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    raise ValueError

from __future__ import annotations

import functools
from collections.abc import Sequence
from enum import Enum
from typing import Annotated, Any, Literal, NewType, Optional

import pytest

from prompted_agent.runtime import ToolContext
from prompted_agent.runtime.tools._signature import context_parameters, read_parameters, tool_name


class Unit(Enum):
    CELSIUS = "c"
    KELVIN = "k"


def only_parameter(hint):
    def tool(value): ...

    tool.__annotations__ = {"value": hint, "return": "NotDefinedAnywhere"}
    [parameter] = read_parameters(tool)
    return parameter


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        (str, ("string", None, True, ())),
        ("bool", ("boolean", None, True, ())),
        (int | float, ("number", None, True, ())),
        (Optional[int], ("integer", None, False, ())),  # noqa: UP045
        ("float | None", ("number", None, False, ())),
        (NewType("OrderId", str), ("string", None, True, ())),
        (Literal[1, 2], ("integer", None, True, (1, 2))),
        (Literal["a", None], ("string", None, False, ("a",))),
        ("Unit", ("string", None, True, ("c", "k"))),
        (list, ("array", None, True, ())),
        (Sequence[int], ("array", "integer", True, ())),
        (tuple[float, float], ("array", "number", True, ())),
        (tuple[str, ...], ("array", "string", True, ())),
        (set["Unit"] | None, ("array", "string", False, ("c", "k"))),
    ],
)
def test_a_hint_decides_how_an_argument_is_read(hint, expected):
    found = only_parameter(hint)
    shape, item = found.shape, found.shape.items or found.shape
    kinds = shape.type, shape.items and item.type
    assert (*kinds, found.required, item.choices, found.problem) == (*expected, None)


@pytest.mark.parametrize(
    ("hint", "cause"),
    [
        (dict[int, str], "keys are strings"),
        (Any, "a tool takes str"),
        (None, "a tool takes str"),
        (str | int, "one type"),
        (Literal["a", 1], "one type"),
        (tuple[str, int], "one type"),
        ("Missing", "name 'Missing' is not defined"),
    ],
)
def test_a_hint_that_cannot_be_carried_is_refused(hint, cause):
    found = only_parameter(hint)
    assert found.shape.type is None
    assert cause in found.problem


@pytest.mark.parametrize("hint", [Annotated[str | None, 3, "The city"], Annotated[str, "The city"] | None])
def test_annotated_describes_a_parameter(hint):
    found = only_parameter(hint)
    assert (found.shape.type, found.description, found.required) == ("string", "The city", False)


def test_unhinted_and_variadic_parameters_have_problems():
    def tool(plain, *more: int, fine: int = 1, **rest: int): ...

    assert [found.name for found in read_parameters(tool) if found.problem] == ["plain", "more", "rest"]


def test_wrappers_are_seen_through_and_the_context_is_left_out():
    def convert(unit: Unit, context: ToolContext, key: str = ""): ...

    class Converter:
        def __call__(self, unit: Unit, context: ToolContext | None = None): ...

    partial = functools.partial(functools.cache(convert), key="secret")
    for tool, name in [(partial, "convert"), (Converter(), "Converter"), (Converter().__call__, "__call__")]:
        assert [(found.name, found.shape.choices) for found in read_parameters(tool)] == [
            ("unit", ("c", "k"))
        ]
        assert (tool_name(tool), context_parameters(tool)) == (name, ("context",))

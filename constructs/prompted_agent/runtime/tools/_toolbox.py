"""Runs a tool for the model, in Lambda or in the caller. Whatever happens becomes text that it can read."""

import dataclasses
import inspect
import json
import logging
import reprlib
from collections.abc import (
    Awaitable,
    Callable,
    ItemsView,
    Iterable,
    Iterator,
    KeysView,
    Mapping,
    MappingView,
    Sequence,
    Set,
    ValuesView,
)
from datetime import date, time
from enum import Enum
from typing import Any, NamedTuple

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.tools._arguments import WrongArguments, convert_arguments
from prompted_agent.runtime.tools._context import ToolContext
from prompted_agent.runtime.tools._signature import context_parameters, read_parameters, tool_name

# Lambda and the gateway both stop at 6 MB, and the envelope needs some of that.
MAX_RESULT_BYTES = 6_000_000
_MAX_MESSAGE = 1000
_log = logging.getLogger("prompted_agent.runtime")


class Outcome(NamedTuple):
    text: str
    failed: bool = False
    is_json: bool = False


class _Tool:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise ConfigurationError(
                f"A tool is a function, and {reprlib.repr(function)} is not. Pass each one itself."
            )
        self.name = tool_name(function)
        self.parameters = read_parameters(function)
        self._function = function
        self._signature = inspect.signature(function)
        self._context_names = context_parameters(function)
        if problems := [f"{found.name} {found.problem}" for found in self.parameters if found.problem]:
            raise ConfigurationError(f"The tool {self.name} cannot be called: {'; '.join(problems)}.")

    def call(self, arguments: Mapping[str, Any], context: ToolContext) -> Any:
        values = {**arguments, **dict.fromkeys(self._context_names, context)}
        positional = []
        for name, declared in self._signature.parameters.items():
            if declared.kind is declared.POSITIONAL_ONLY:
                positional.append(values.pop(name, declared.default))
        result = self._function(*positional, **values)
        result = run_to_end(result) if inspect.isawaitable(result) else result
        return list(result) if isinstance(result, Iterator) else result


class Toolbox:
    def __init__(self, functions: Iterable[Callable[..., Any]], limit: int = MAX_RESULT_BYTES) -> None:
        self.tools: dict[str, _Tool] = {}
        self._limit = limit
        for tool in map(_Tool, functions):
            if self.tools.setdefault(tool.name, tool) is not tool:
                raise ConfigurationError(f"Two tools are named {tool.name}. Rename one.")

    def converted(self, name: str, given: Any) -> Mapping[str, Any]:
        """The arguments as the tool would get them. Raises `WrongArguments`."""
        if not isinstance(given, Mapping):
            raise WrongArguments("The arguments must be one JSON object.")
        return convert_arguments(self.tools[name].parameters, given)

    def run(self, name: str, given: Any, context: ToolContext) -> Outcome:
        if name not in self.tools:
            _log.error("The agent called %r, which is not among the tools given here.", name)
            return Outcome(f"There is no tool {name!r} here. There are: {', '.join(self.tools)}.", True)
        try:
            arguments = self.converted(name, given)
        except WrongArguments as error:
            return Outcome(f"{name} was not run. {error} Correct the call and try again.", True)
        try:
            outcome = _encode(self.tools[name].call(arguments, context))
        except Exception as error:
            _log.exception("The tool %s failed.", name)
            return Outcome(f"{name} failed with {_summary(error)}", True)
        # Escaped as it will travel, where one character can take twelve bytes.
        if (size := len(json.dumps(outcome.text))) > self._limit:
            return Outcome(
                f"{name} ran, but its result is too large to return: {size:,} bytes, and the limit is "
                f"{self._limit:,}. Ask it for less.",
                True,
            )
        return outcome


def run_to_end(awaitable: Awaitable[Any]) -> Any:
    from prompted_agent.runtime.tools._shared_loop import wait_for  # asyncio is slow to load

    return wait_for(awaitable)


def _summary(error: Exception) -> str:
    # A failed subprocess or remote call can carry a traceback inside its message.
    message = str(error).partition("Traceback (most recent call last)")[0].strip()[:_MAX_MESSAGE]
    return _encodable(f"{type(error).__name__}: {message}" if message else type(error).__name__)


def _encode(result: Any) -> Outcome:
    if isinstance(result, str):
        return Outcome(_encodable(result))
    try:
        return Outcome(_encodable(json.dumps(result, ensure_ascii=False, default=_plain)), is_json=True)
    except (TypeError, ValueError):  # Keys that JSON lacks, or a cycle.
        return Outcome(_encodable(str(result)))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _plain(value: Any) -> Any:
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

"""Runs a tool for the model, in Lambda or in the caller. Whatever happens becomes text that it can read."""

from __future__ import annotations

import inspect
import json
import reprlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from prompted_agent.runtime._plain import to_plain
from prompted_agent.runtime.tools._approval import is_marked_for_approval
from prompted_agent.runtime.tools._arguments import WrongArguments, convert_arguments
from prompted_agent.runtime.tools._context import ToolContext
from prompted_agent.runtime.tools._failure import describe_failure
from prompted_agent.runtime.tools._signature import context_parameters, read_parameters, tool_name

# Lambda and the gateway both stop at 6 MB, and the envelope needs some of that.
MAX_RESULT_BYTES = 6_000_000


class Outcome(NamedTuple):
    text: str
    failed: bool = False
    is_json: bool = False


class _Tool:
    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise misconfigured(
                f"A tool is a function, and {reprlib.repr(function)} is not. Pass each one itself."
            )
        self.name = tool_name(function)
        self.parameters = read_parameters(function)
        self.needs_approval = is_marked_for_approval(function)
        self.is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
        self._function = function
        self._signature = inspect.signature(function)
        self._context_names = context_parameters(function)
        if problems := [f"{found.name} {found.problem}" for found in self.parameters if found.problem]:
            raise misconfigured(f"The tool {self.name} cannot be called: {'; '.join(problems)}.")

    def call(self, arguments: Mapping[str, Any], context: ToolContext) -> Any:
        """The result, or for an async tool what gives it."""
        values = {**arguments, **dict.fromkeys(self._context_names, context)}
        positional = []
        for name, declared in self._signature.parameters.items():
            if declared.kind is declared.POSITIONAL_ONLY:
                positional.append(values.pop(name, declared.default))
        result = self._function(*positional, **values)
        if isinstance(result, AsyncIterator):
            return _take_last(result)
        return list(result) if isinstance(result, Iterator) and not inspect.isawaitable(result) else result

    def convert(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        return convert_arguments(self.parameters, given)


async def _take_last(values: AsyncIterator[Any]) -> Any:
    """As in Strands, what an async tool yields before its last value only reports progress."""
    last = None
    async for value in values:
        last = value
    return last


class _ScriptedTool:
    """Gives a fixed result. Where the function is at hand, its arguments and its mark still count."""

    is_async = False

    def __init__(self, result: Any, real: _Tool | _ScriptedTool | None, needs_approval: bool) -> None:
        self.needs_approval: bool = real.needs_approval if real else needs_approval
        self.convert: Callable[[Mapping[str, Any]], Mapping[str, Any]] = real.convert if real else dict
        self.call = lambda arguments, context: result


class Toolbox:
    def __init__(self, functions: Iterable[Callable[..., Any]], limit: int = MAX_RESULT_BYTES) -> None:
        self.tools: dict[str, _Tool | _ScriptedTool] = {}
        self._limit = limit
        for tool in map(_Tool, functions):
            if self.tools.setdefault(tool.name, tool) is not tool:
                raise misconfigured(f"Two tools are named {tool.name}. Rename one.")

    def converted(self, name: str, given: Any) -> Mapping[str, Any]:
        """The arguments as the tool would get them. Raises `WrongArguments`."""
        if not isinstance(given, Mapping):
            raise WrongArguments("The arguments must be one JSON object.")
        return self.tools[name].convert(given)

    def copy(self) -> Toolbox:
        other = Toolbox((), self._limit)
        other.tools = dict(self.tools)
        return other

    def script(self, name: str, result: Any, needs_approval: bool) -> None:
        """From now on the tool only gives this result."""
        self.tools[name] = _ScriptedTool(result, self.tools.get(name), needs_approval)

    def run(self, name: str, given: Any, context: ToolContext) -> Outcome:
        call = self.bind(name, given, context)
        if isinstance(call, Outcome):
            return call
        try:
            result = call()
            return self.report(name, run_to_end(result) if inspect.isawaitable(result) else result)
        except Exception as error:
            return report_failure(name, error)

    def bind(self, name: str, given: Any, context: ToolContext) -> Callable[[], Any] | Outcome:
        """The call, ready to be made, or else why it cannot be."""
        if name not in self.tools:
            _find_log().error("The agent called %r, which is not among the tools given here.", name)
            return Outcome(f"There is no tool {name!r} here. There are: {', '.join(self.tools)}.", True)
        try:
            return partial(self.tools[name].call, self.converted(name, given), context)
        except WrongArguments as error:
            return Outcome(f"{name} was not run. {error} Correct the call and try again.", True)
        except Exception as error:  # from the class of an argument, which is the author's code too
            return report_failure(name, error)

    def report(self, name: str, result: Any) -> Outcome:
        outcome = _encode(result)
        # Escaped as it will travel, where one character can take twelve bytes.
        if (size := len(json.dumps(outcome.text))) > self._limit:
            return Outcome(
                f"{name} ran, but its result is too large to return: {size:,} bytes, and the limit is "
                f"{self._limit:,}. Ask it for less.",
                True,
            )
        return outcome


def misconfigured(message: str) -> Exception:
    # The errors bring the client's values with them, which is a sixth of a tool's cold start.
    from prompted_agent.runtime._errors import ConfigurationError

    return ConfigurationError(message)


def report_failure(name: str, error: Exception) -> Outcome:
    _find_log().error("The tool %s failed.", name, exc_info=error)
    return Outcome(_encodable(describe_failure(name, error)), True)


def _find_log() -> Any:
    import logging  # slow to load, and only a failure needs it

    return logging.getLogger("prompted_agent.runtime")


def run_to_end(awaitable: Awaitable[Any]) -> Any:
    from prompted_agent.runtime.tools._shared_loop import wait_for  # asyncio is slow to load

    return wait_for(awaitable)


def _encode(result: Any) -> Outcome:
    if isinstance(result, str):
        return Outcome(_encodable(result))
    try:
        return Outcome(_encodable(json.dumps(result, ensure_ascii=False, default=to_plain)), is_json=True)
    except (TypeError, ValueError):  # Keys that JSON lacks, or a cycle.
        return Outcome(_encodable(str(result)))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()

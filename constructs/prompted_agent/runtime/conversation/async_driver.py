"""Does a conversation's I/O on an event loop. The package does not load it, since asyncio is slow to load."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import Executor
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from prompted_agent.runtime._errors import AgentError
from prompted_agent.runtime._values import Event
from prompted_agent.runtime.conversation._course import Course
from prompted_agent.runtime.conversation._exchange import Request
from prompted_agent.runtime.conversation._loop import AsyncConfirm, Await, Caller, Decide, Fetch, Run, Send
from prompted_agent.runtime.conversation._pending import Pending
from prompted_agent.runtime.tools import Outcome, Toolbox, report_failure


async def converse_async(
    caller: Caller, request: Request, pending: Pending | None, decide: AsyncConfirm | None, threads: Executor
) -> AsyncGenerator[Event, None]:
    """Plain tools, and a plain `confirm`, run in `threads`."""
    course = Course(caller, request, pending, decide)
    reply: Any = None
    with course.run():
        while action := course.take_action(reply):
            reply = None
            if isinstance(action, Send):
                try:
                    async with caller.backend.open_async_stream(action.parameters) as batches:
                        async for batch in batches:
                            for event in chain.from_iterable(map(action.read_event, batch)):
                                yield event
                except AgentError as error:
                    reply = error
            elif isinstance(action, Fetch):
                reply = await asyncio.get_running_loop().run_in_executor(threads, action.read)
            elif isinstance(action, Decide):
                is_async = inspect.iscoroutinefunction(action.confirm)
                reply = await _call(partial(action.confirm, action.call), None if is_async else threads)
                if isinstance(reply, _Raised):
                    raise reply.error
            elif isinstance(action, Run):
                with course.observer.watch_tool(action.call) as note:
                    note(reply := await _run_tool(caller.toolbox, action, threads))
            elif isinstance(action, Await):
                reply = await asyncio.wrap_future(action.result)
            else:
                yield action
    yield course.finished


async def _run_tool(toolbox: Toolbox, action: Run, threads: Executor) -> Outcome:
    name = action.call.name
    call = toolbox.bind(name, action.call.written_arguments, action.context)
    if isinstance(call, Outcome):
        return call
    try:
        result = await _call(call, None if toolbox.tools[name].is_async else threads)
        if isinstance(result, _Raised):
            return report_failure(name, result.error)
        return toolbox.report(name, result)
    except Exception as error:
        return report_failure(name, error)


class _Raised(NamedTuple):
    """An exception in a thread, as a value. asyncio hangs on a `StopIteration`, and replaces some others."""

    error: Exception


def _catch(function: Callable[[], Any]) -> Any:
    try:
        return function()
    except Exception as error:
        return _Raised(error)


async def _call(function: Callable[[], Any], threads: Executor | None) -> Any:
    if threads:
        result = await asyncio.get_running_loop().run_in_executor(
            threads, contextvars.copy_context().run, _catch, function
        )
    else:
        result = function()
    return await result if inspect.isawaitable(result) else result

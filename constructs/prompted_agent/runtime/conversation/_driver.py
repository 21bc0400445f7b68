"""Does a conversation's I/O in the calling thread."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable
from itertools import chain
from typing import Any, cast

from prompted_agent.runtime._errors import AgentError
from prompted_agent.runtime._values import Answer, Event, Finished
from prompted_agent.runtime.conversation._course import Course
from prompted_agent.runtime.conversation._exchange import Request
from prompted_agent.runtime.conversation._loop import AsyncConfirm, Await, Caller, Decide, Fetch, Run, Send
from prompted_agent.runtime.conversation._pending import Pending


def converse(
    caller: Caller, request: Request, pending: Pending | None = None, decide: AsyncConfirm | None = None
) -> Generator[Event, None, None]:
    course = Course(caller, request, pending, decide)
    reply: Any = None
    with course.run():
        while action := course.take_action(reply):
            reply = None
            if isinstance(action, Send):
                try:
                    with caller.backend.open_stream(action.parameters) as stream:
                        yield from chain.from_iterable(map(action.read_event, stream))
                except AgentError as error:
                    reply = error
            elif isinstance(action, Fetch):
                reply = action.read()
            elif isinstance(action, Decide):
                reply = action.confirm(action.call)
            elif isinstance(action, Run):
                with course.observer.watch_tool(action.call) as note:
                    call = action.call
                    note(reply := caller.toolbox.run(call.name, call.written_arguments, action.context))
            elif isinstance(action, Await):
                reply = action.result.result()
            else:
                yield action
    yield course.finished


def wait_for_answer(events: Iterable[Event]) -> Answer:
    return cast(Finished, deque(events, maxlen=1)[0]).answer

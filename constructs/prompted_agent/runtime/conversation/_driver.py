"""Does a conversation's I/O in the calling thread."""

import time
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import chain
from typing import Any, cast

from prompted_agent.runtime._values import Answer, Event, Finished
from prompted_agent.runtime.conversation._exchange import Request
from prompted_agent.runtime.conversation._loop import (
    Action,
    Await,
    Caller,
    Confirm,
    Conversation,
    Decide,
    Run,
    Send,
)
from prompted_agent.runtime.conversation._pending import Pending


def converse(
    caller: Caller, request: Request, pending: Pending | None = None, decide: Confirm | None = None
) -> Generator[Event, None, None]:
    conversation = Conversation(caller, request, time.time)
    actions, reply = conversation.plan_actions(pending or Pending(), decide), None
    with conversation.explain_failures(), closing(actions):
        while not isinstance(action := actions.send(reply), Finished):
            reply = yield from _perform(action, caller)
    yield action


def _perform(action: Action, caller: Caller) -> Generator[Event, None, Any]:
    if isinstance(action, Decide):
        return action.confirm(action.call)
    if isinstance(action, Run):
        return caller.toolbox.run(action.call.name, action.call.arguments, action.context)
    if isinstance(action, Await):
        return action.result.result()
    if isinstance(action, Send):
        with caller.backend.open_stream(action.parameters) as stream:
            yield from chain.from_iterable(map(action.read_event, stream))
    else:
        yield action
    return None


def wait_for_answer(events: Iterable[Event]) -> Answer:
    return cast(Finished, deque(events, maxlen=1)[0]).answer

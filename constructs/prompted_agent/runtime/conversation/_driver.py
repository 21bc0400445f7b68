"""Does a conversation's I/O in the calling thread."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from itertools import chain
from typing import Any, cast

from prompted_agent.runtime._values import Answer, Event, Finished
from prompted_agent.runtime.conversation._exchange import Call, Request
from prompted_agent.runtime.conversation._loop import Action, Caller, Confirm, Conversation, Decide, Run, Send


def converse(
    caller: Caller, request: Request, pending: Sequence[Call] = (), decide: Confirm | None = None
) -> Generator[Event, None, None]:
    conversation = Conversation(caller, request, time.time)
    actions, reply = conversation.plan_actions(pending, decide), None
    with conversation.explain_failures():
        while not isinstance(action := actions.send(reply), Finished):
            reply = yield from _perform(action, caller)
    yield action


def _perform(action: Action, caller: Caller) -> Generator[Event, None, Any]:
    if isinstance(action, Decide):
        return action.confirm(action.call)
    if isinstance(action, Run):
        return caller.toolbox.run(action.call.name, action.call.arguments, action.context)
    if isinstance(action, Send):
        with caller.backend.open_stream(action.parameters) as stream:
            yield from chain.from_iterable(map(action.read_event, stream))
    else:
        yield action
    return None


def wait_for_answer(events: Iterable[Event]) -> Answer:
    return cast(Finished, deque(events, maxlen=1)[0]).answer

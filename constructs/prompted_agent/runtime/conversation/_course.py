"""What both drivers do around a conversation."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from prompted_agent.runtime._values import Finished
from prompted_agent.runtime.conversation._exchange import Request
from prompted_agent.runtime.conversation._loop import Action, AsyncConfirm, Caller, Conversation
from prompted_agent.runtime.conversation._pending import Pending
from prompted_agent.runtime.conversation._telemetry import start_observer


class Course:
    """A question's actions, with its errors explained and its span ended, however it ends."""

    def __init__(
        self, caller: Caller, request: Request, pending: Pending | None, decide: AsyncConfirm | None
    ) -> None:
        self.observer = start_observer(caller, request)
        self._conversation = Conversation(caller, self.observer.request, time.time)
        self._actions = self._conversation.plan_actions(pending or Pending(), decide)
        self.finished: Finished

    def take_action(self, reply: Any) -> Action | None:
        """The next one, given the reply to the last. None once there is an answer."""
        action = self._actions.send(reply)
        if isinstance(action, Finished):
            self.finished = action
            return None
        return action

    @contextmanager
    def run(self) -> Iterator[None]:
        try:
            with self._conversation.explain_failures(), closing(self._actions):
                yield
        except BaseException as error:
            self.observer.end(self._conversation, error)
            raise
        self.observer.end(self._conversation, self.finished.answer)

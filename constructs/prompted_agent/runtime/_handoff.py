"""Deals with the calls that an agent hands to its caller: to approve, to run, or both."""

from __future__ import annotations

import json
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from prompted_agent.runtime._arguments import WrongArguments
from prompted_agent.runtime._errors import ConfigurationError, ConfirmationRequired, MissingToolError
from prompted_agent.runtime._exchange import Call, Request, Result
from prompted_agent.runtime._tool_context import ToolContext
from prompted_agent.runtime._toolbox import Outcome, Toolbox
from prompted_agent.runtime._transcript import Transcript
from prompted_agent.runtime._values import Event, ToolCall, TraceStep

Confirm = Callable[[ToolCall], bool]
_DENIED = Outcome("The user refused this call, and it was not run. Do not try it again.", failed=True)


@dataclass(frozen=True)
class Handoff:
    arn: str
    toolbox: Toolbox
    confirm_all: bool

    def serve(
        self, request: Request, transcript: Transcript, calls: Sequence[Call], confirm: Confirm | None
    ) -> Generator[Event, None, list[Result]]:
        """Run the calls, but none until all are known to be possible and have been decided."""
        tools = self.toolbox.tools
        if missing := [call.name for call in calls if call.needs_result and call.name not in tools]:
            raise MissingToolError(
                f"The agent asks its caller to run {', '.join(missing)}. Pass the function to AgentClient "
                f"in tools=, which now has: {', '.join(tools) or 'none'}."
            )
        if confirm is None and any(call.needs_confirmation for call in calls):
            raise self._suspend(request, calls)
        approvals = [self._approves(confirm, call) for call in calls]
        context = ToolContext(
            session_id=request.session,
            session_attributes=request.session_attributes,
            prompt_session_attributes=request.prompt_session_attributes,
        )
        results = []
        for call, approved in zip(calls, approvals, strict=True):
            outcome = None if approved else _DENIED
            if approved and call.needs_result:
                outcome = self.toolbox.run(call.name, call.arguments, context)
            results.append(Result(call, outcome, approved))
            if outcome:
                details = {"failed": True} if outcome.failed else {}
                step = TraceStep("tool_result", outcome.text, name=call.name, details=details)
                yield transcript.record(step)
        return results

    def restore(self, pending: str) -> tuple[Request, list[Call]]:
        try:
            state = json.loads(pending)
            arn, request = state["arn"], Request(**state["request"])
            calls = [Call(**call) for call in state["calls"]]
        except (ValueError, LookupError, TypeError) as error:
            raise ConfigurationError("resume takes the `pending` of a ConfirmationRequired.") from error
        if arn != self.arn:
            raise ConfigurationError(f"These calls belong to {arn}. Resume them with a client for that ARN.")
        return request, calls

    def _suspend(self, request: Request, calls: Sequence[Call]) -> ConfirmationRequired:
        waiting = tuple(self._shown(call) for call in calls if call.needs_confirmation)
        error = ConfirmationRequired(
            f"The agent wants approval to call {', '.join(call.name for call in waiting)}. Give the client "
            "confirm=, or pass this error's `pending` to resume()."
        )
        state = {"arn": self.arn, "request": asdict(request), "calls": [asdict(call) for call in calls]}
        error.calls, error.pending = waiting, json.dumps(state, default=str)
        return error

    def _approves(self, confirm: Confirm | None, call: Call) -> bool:
        if confirm is None or not (call.needs_confirmation or self.confirm_all):
            return True
        decision = confirm(self._shown(call))
        if not isinstance(decision, bool | None):
            # The text "no", or a coroutine, would count as approval.
            raise ConfigurationError(f"A confirmation must be True or False, not {decision!r}.")
        return bool(decision)

    def _shown(self, call: Call) -> ToolCall:
        if call.needs_result:
            with suppress(WrongArguments):
                return ToolCall(call.name, self.toolbox.converted(call.name, call.arguments))
        return ToolCall(call.name, dict(call.arguments) if isinstance(call.arguments, dict) else {})

"""The course of one question. It does no I/O: it yields what must be done, and a driver does it."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from prompted_agent.runtime._errors import (
    AgentError,
    ConfigurationError,
    ConfirmationRequired,
    IncompleteAnswerError,
    MissingToolError,
)
from prompted_agent.runtime._values import Event, Finished, ToolCall, TraceStep
from prompted_agent.runtime.conversation._exchange import Backend, Call, Request, Result
from prompted_agent.runtime.conversation._pending import write_pending
from prompted_agent.runtime.conversation._transcript import Transcript
from prompted_agent.runtime.tools import Outcome, Toolbox, ToolContext, WrongArguments

Confirm = Callable[[ToolCall], bool]
_DENIED = Outcome("The user refused this call, and it was not run. Do not try it again.", failed=True)


class Send(NamedTuple):
    """Open a stream with these parameters, and show the caller what `read_event` makes of each event."""

    parameters: dict[str, Any]
    read_event: Callable[[Mapping[str, Any]], Iterable[Event]]


class Decide(NamedTuple):
    """Ask `confirm` about the call, and send back its decision."""

    confirm: Confirm
    call: ToolCall


class Run(NamedTuple):
    """Run the tool, and send back its `Outcome`."""

    call: Call
    context: ToolContext


Action = Send | Decide | Run | Event


@dataclass(frozen=True)
class Caller:
    """What the caller brings to each of its conversations."""

    backend: Backend
    system: str = ""
    toolbox: Toolbox = field(default_factory=lambda: Toolbox(()))
    confirm: Confirm | None = None
    max_rounds: int = 10


class Conversation:
    def __init__(self, caller: Caller, request: Request, clock: Callable[[], float]) -> None:
        self._caller, self._request, self._transcript = caller, request, Transcript(clock)

    def plan_actions(self, pending: Sequence[Call], decide: Confirm | None) -> Generator[Action, Any, None]:
        """Ask the question, or go on from calls that waited for `decide`."""
        caller, transcript = self._caller, self._transcript
        exchange = caller.backend.start_exchange(self._request, transcript, caller.system)
        results = yield from self._serve_calls(pending, decide)
        for rounds_left in range(caller.max_rounds, -1, -1):
            yield from exchange.start_stream()
            yield Send(exchange.build_request(results), exchange.read_event)
            yield from exchange.end_stream()
            yield from transcript.flush()
            calls = exchange.find_calls(caller.toolbox.tools)
            if not calls:
                break
            if not rounds_left:
                raise IncompleteAnswerError(
                    f"The agent still asked for {calls[0].name} after {caller.max_rounds} rounds of "
                    "tools. See the error's trace for a loop, or raise max_rounds."
                )
            results = yield from self._serve_calls(calls, caller.confirm)
        yield Finished(transcript.answer(self._request.session))

    @contextmanager
    def explain_failures(self) -> Iterator[None]:
        """Put what had arrived on any error of ours."""
        try:
            yield
        except AgentError as error:
            self._transcript.flush()
            error.arn, error.session = self._caller.backend.arn, self._request.session
            error.text, error.trace = self._transcript.text_so_far, self._transcript.trace
            raise

    def _serve_calls(
        self, calls: Sequence[Call], confirm: Confirm | None
    ) -> Generator[Action, Any, list[Result]]:
        """Run the calls, but none until all are known to be possible and have been decided."""
        request, tools = self._request, self._caller.toolbox.tools
        if missing := [call.name for call in calls if call.needs_result and call.name not in tools]:
            raise MissingToolError(
                f"The agent asks its caller to run {', '.join(missing)}. Pass the function to AgentClient "
                f"in tools=, which now has: {', '.join(tools) or 'none'}."
            )
        if confirm is None and any(call.needs_confirmation for call in calls):
            raise self._suspend(calls)
        approvals = []
        for call in calls:
            approvals.append((yield from self._seek_approval(call, confirm)))
        context = ToolContext(
            session_id=request.session,
            session_attributes=request.session_attributes,
            prompt_session_attributes=request.prompt_session_attributes,
        )
        results = []
        for call, approved in zip(calls, approvals, strict=True):
            outcome = None if approved else _DENIED
            if approved and call.needs_result:
                outcome = yield Run(call, context)
            results.append(Result(call, outcome, approved))
            if outcome:
                details = {"failed": True} if outcome.failed else {}
                step = TraceStep(
                    "tool_result", outcome.text, name=call.name, details=details, call_id=call.id
                )
                yield self._transcript.record(step)
        return results

    def _seek_approval(self, call: Call, confirm: Confirm | None) -> Generator[Action, Any, bool]:
        if confirm is None or (self._caller.backend.marks_calls and not call.needs_confirmation):
            return True
        decision = yield Decide(confirm, self._show_call(call))
        if not isinstance(decision, bool | None):
            # The text "no", or a coroutine, would count as approval.
            raise ConfigurationError(f"A confirmation must be True or False, not {decision!r}.")
        return bool(decision)

    def _suspend(self, calls: Sequence[Call]) -> ConfirmationRequired:
        waiting = tuple(self._show_call(call) for call in calls if call.needs_confirmation)
        error = ConfirmationRequired(
            f"The agent wants approval to call {', '.join(call.name for call in waiting)}. Give the client "
            "confirm=, or pass this error's `pending` to resume()."
        )
        error.calls, error.pending = waiting, write_pending(self._caller.backend.arn, self._request, calls)
        return error

    def _show_call(self, call: Call) -> ToolCall:
        if call.needs_result:
            with suppress(WrongArguments):
                return ToolCall(call.name, self._caller.toolbox.converted(call.name, call.arguments))
        return ToolCall(call.name, dict(call.arguments) if isinstance(call.arguments, dict) else {})

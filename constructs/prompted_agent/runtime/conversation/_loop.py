"""The course of one question. It does no I/O: it yields what must be done, and a driver does it."""

import re
import reprlib
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from prompted_agent.runtime._errors import (
    AccessDeniedError,
    AgentError,
    ConfigurationError,
    ConfirmationRequired,
    IncompleteAnswerError,
    InvalidOutputError,
    MissingToolError,
    ThrottledError,
)
from prompted_agent.runtime._values import Event, Finished, ToolCall, Trace, TraceStep
from prompted_agent.runtime.conversation._endings import ANSWERED
from prompted_agent.runtime.conversation._exchange import HAS_BEGUN, Backend, Call, Exchange, Request, Result
from prompted_agent.runtime.conversation._ledger import Ledger
from prompted_agent.runtime.conversation._output import WantedOutput
from prompted_agent.runtime.conversation._pending import Pending, write_pending
from prompted_agent.runtime.conversation._transcript import Transcript
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.runtime.tools import Outcome, Toolbox, ToolContext, WrongArguments

Confirm = Callable[[ToolCall], bool]
AsyncConfirm = Callable[[ToolCall], bool | Awaitable[bool]]
_ASK_AGAIN = re.compile(r" Ask again[^.]*\.")
_DENIED = Outcome("The user refused this call, and it was not run. Do not try it again.", failed=True)
_NOT_AGAIN = Outcome("No tool is run now. Give the answer from what you have.", failed=True)
_INTERRUPTED = Outcome("This call was interrupted, and may have taken effect. Do not try it again.", True)
_ABANDONED = Outcome("The caller gave up on this call, and has no result. Call no tool, and stop here.", True)
_MOST_CLOSING_REQUESTS = 10


class Send(NamedTuple):
    """Open a stream with these parameters, and show the caller what `read_event` makes of each event.

    If that fails, send back the `AgentError`.
    """

    parameters: dict[str, Any]
    read_event: Callable[[Mapping[str, Any]], Iterable[Event]]


class Fetch(NamedTuple):
    """Call `read`, which may wait for the network, and send back its text."""

    read: Callable[[], str]


class Decide(NamedTuple):
    """Ask `confirm` about the call, and send back its decision."""

    confirm: AsyncConfirm
    call: ToolCall


class Run(NamedTuple):
    """Run the tool, and send back its `Outcome`."""

    call: Call
    context: ToolContext


class Await(NamedTuple):
    """Wait for the result of a call that another conversation runs, and send it back."""

    result: Future[Result]


Action = Send | Fetch | Decide | Run | Await | Event


@dataclass(frozen=True)
class Caller:
    """What the caller brings to each of its conversations."""

    backend: Backend
    prompts: RenderedPrompts = field(default_factory=lambda: RenderedPrompts(""))
    toolbox: Toolbox = field(default_factory=lambda: Toolbox(()))
    confirm: AsyncConfirm | None = None
    max_rounds: int = 10
    max_repairs: int = 2
    records_text: bool = False  # in telemetry
    ledger: Ledger = field(default_factory=Ledger)
    confirms_unmarked: bool = True  # where the service cannot mark calls
    note_call: Callable[[Call], object] = lambda call: None  # told of each call that is handed over
    note_server: Callable[[str], object] = lambda name: None  # told of each MCP server that a harness calls


class Conversation:
    def __init__(self, caller: Caller, request: Request, clock: Callable[[], float]) -> None:
        self._caller, self._request, self._clock = caller, request, clock
        self._transcript = Transcript(clock, caller.note_server)
        history = tuple((question, answer) for question, answer in request.history)
        self._transcript.heading = Trace(question=request.text, history=history, variants=request.variants)
        self._undelivered: Sequence[Result] = ()
        self.system = caller.prompts.system  # the deployed prompt, where it is known

    def plan_actions(self, pending: Pending, decide: AsyncConfirm | None) -> Generator[Action, Any, None]:
        """Ask the question, or go on from calls that waited for `decide`."""
        if not (pending.calls or pending.results):
            if self._request.history and self._caller.ledger.has_begun(self._request.conversation):
                raise ConfigurationError(HAS_BEGUN)
            self._request = replace(self._request, asked_at=self._clock())
        elif self._caller.ledger.is_left_behind(self._request):
            raise ConfigurationError(
                "The session has had another question since this call began to wait, or was ended. That "
                "closed the call, so nothing is run now. Discard this pending."
            )
        request, backend = self._request, self._caller.backend
        if request.added_text and backend.replaces_prompt and not self.system:
            self.system = yield Fetch(backend.read_prompt)
        exchange = backend.start_exchange(request, self._transcript, self.system)
        results = pending.results or (yield from self._serve_calls(pending.calls, decide, pending.id))
        yield from self._take_rounds(exchange, results)
        output = (yield from self._read_output(exchange, request.output)) if request.output else None
        yield Finished(self._transcript.answer(request.session, output))

    def _take_rounds(
        self, exchange: Exchange, results: Sequence[Result], *, is_repair: bool = False
    ) -> Generator[Action, Any, None]:
        caller = self._caller
        for rounds_left in range(caller.max_rounds, -1, -1):
            yield from exchange.start_stream()
            self._undelivered = results
            yield from self._send(exchange, results)
            self._undelivered = ()
            caller.ledger.note_beginning(self._request.conversation)
            yield from exchange.end_stream()
            yield from self._transcript.flush()
            calls = exchange.find_calls(caller.toolbox.tools)
            if not calls:
                return
            for call in calls:
                caller.note_call(call)
            if not rounds_left:
                yield from self._close_calls(calls)
                self._transcript.stop_reason = "max_rounds_exceeded"
                raise IncompleteAnswerError(
                    f"The agent still asked for {calls[0].name} after {caller.max_rounds} rounds of "
                    "tools. See the error's trace for a loop, or raise max_rounds."
                )
            if is_repair:
                results = [Result(call, _NOT_AGAIN, False) for call in calls]
                continue
            try:
                results = yield from self._serve_calls(list(map(self._mark, calls)), caller.confirm)
            except MissingToolError:
                yield from self._close_calls(calls)
                raise

    def _send(self, exchange: Exchange, results: Sequence[Result]) -> Generator[Action, Any, None]:
        """A question that is refused for an earlier one's open call is sent again, once that is closed."""
        sending = Send(exchange.build_request(results), exchange.read_event)
        ledger, session = self._caller.ledger, self._request.conversation
        before = 0.0 if results else ledger.note_moving_on(session, self._request.asked_at)
        error = yield sending
        if error is None:
            return
        call = self._caller.backend.find_open_call(error)
        has_begun = results or self._transcript.text or any(step.kind == "tool_call" for step in self.trace)
        if call and not has_begun:
            if self._request.history:
                ledger.note_moving_on(session, before)
                raise ConfigurationError(HAS_BEGUN)
            yield from self._close_calls([call])
            error = yield sending
        elif isinstance(error, AccessDeniedError | ThrottledError) and not has_begun:
            ledger.note_moving_on(session, before)  # it was turned away, so an earlier call still waits
        if error is not None:
            raise error

    def _close_calls(self, calls: Sequence[Call]) -> Generator[Action, Any, None]:
        """Give failed results to calls that will not run, so that the session takes questions again.

        What the model says to that is not shown. If this fails, the session's next question tries again.
        """
        backend, aside = self._caller.backend, Transcript()
        if not backend.waits_for_results:
            return
        exchange = backend.start_exchange(self._request, aside, self.system)
        exchange.follow_up("")  # which switches the tools off

        def read_unseen(event: Mapping[str, Any]) -> Iterable[Event]:
            steps = (each for each in exchange.read_event(event) if isinstance(each, TraceStep))
            return [self._transcript.record(step) for step in steps if step.usage]

        for _ in range(_MOST_CLOSING_REQUESTS):
            results = [Result(call, _ABANDONED, False) for call in calls]
            error = yield Send(exchange.build_request(results), read_unseen)
            if error is not None:
                # The service wants all the results at once, and names one missing call at a time.
                further = backend.find_open_call(error)
                if further is None or any(call.id == further.id for call in calls):
                    return
                calls = [*calls, further]
                continue
            closed = ", ".join(call.id for call in calls)
            yield self._transcript.record(TraceStep("note", closed, name="abandoned calls"))
            try:
                calls = exchange.find_calls(self._caller.toolbox.tools)
            except AgentError:
                return
            if not calls:
                return

    def _mark(self, call: Call) -> Call:
        tool = self._caller.toolbox.tools.get(call.name)
        return replace(call, is_marked=True) if tool and tool.needs_approval else call

    def _read_output(self, exchange: Exchange, wanted: WantedOutput) -> Generator[Action, Any, Any]:
        repairs = 0
        while True:
            if (reason := self._transcript.stop_reason) not in (None, *ANSWERED):
                raise InvalidOutputError(f"The answer ended with {reason}, so it is no whole {wanted.name}.")
            try:
                return wanted.read(self._transcript.text)
            except WrongArguments as error:
                mistake = str(error)
            problem = f"The answer is no valid {wanted.name}. {mistake}"
            if repairs == self._caller.max_repairs:
                raise InvalidOutputError(f"{problem} Describe its fields, or raise max_repairs.")
            if not exchange.follow_up(wanted.write_repair(mistake)):
                raise InvalidOutputError(
                    f"{problem} No repair was asked for, since that could repeat a tool."
                )
            repairs += 1
            yield self._transcript.record(TraceStep("note", mistake, name="repair"))
            yield from self._take_rounds(exchange, (), is_repair=True)

    @property
    def trace(self) -> Trace:
        return self._transcript.trace

    @contextmanager
    def explain_failures(self) -> Iterator[None]:
        """Put what had arrived on any error of ours."""
        try:
            yield
        except AgentError as error:
            self._transcript.flush()
            if not isinstance(error, ConfirmationRequired):
                self._say_what_ran(error)
            error.arn, error.session = self._caller.backend.arn, self._request.session
            error.stop_reason = self._transcript.stop_reason
            error.text, error.trace = self._transcript.text_so_far, self._transcript.trace
            raise

    def _say_what_ran(self, error: AgentError) -> None:
        ran = [
            step.name for step in self._transcript.steps if step.kind == "tool_result" and not step.details
        ]
        ran += [call.name for call, outcome, _ in self._undelivered if outcome and not outcome.failed]
        said = str(error)
        if ran:
            names = ", ".join(dict.fromkeys(name or "A tool" for name in ran))
            said = f"{_ASK_AGAIN.sub('', said)} {names} already ran, and would run again for a new question."
        if self._undelivered:
            error.pending = write_pending(self._caller.backend.arn, self._request, (), self._undelivered)
            said += " To send the result again without running anything, call resume(error.pending)."
        error.args = (said,)

    def _serve_calls(
        self, calls: Sequence[Call], confirm: AsyncConfirm | None, resumed: str = ""
    ) -> Generator[Action, Any, list[Result]]:
        """Run the calls, but none until all are known to be possible and have been decided."""
        tools = self._caller.toolbox.tools
        if missing := [call.name for call in calls if call.needs_result and call.name not in tools]:
            error = MissingToolError(
                f"The agent asks its caller to run {', '.join(missing)}. Pass the function to AgentClient "
                f"in tools=, which now has: {', '.join(tools) or 'none'}."
            )
            error.names = tuple(missing)
            raise error
        # A call that cannot run goes back to the model, and nobody is asked about it.
        shown = [self._show_call(call) for call in calls]
        waiting = [each for call, each in zip(calls, shown, strict=True) if each and call.needs_approval]
        if waiting and confirm is None:
            raise self._suspend(calls, waiting)
        approvals, asks_about_all = (
            [],
            self._caller.confirms_unmarked and not self._caller.backend.marks_calls,
        )
        for call, each in zip(calls, shown, strict=True):
            is_asked = call.needs_approval or (asks_about_all and not resumed)
            approvals.append(
                not (confirm and each and is_asked) or (yield from self._seek_approval(each, confirm))
            )
        results = []
        for call, approved in zip(calls, approvals, strict=True):
            result = yield from (
                self._settle_once(call, approved, resumed) if resumed else self._settle(call, approved)
            )
            results.append(result)
            self._transcript.note_serving(
                call.name if call.needs_result and not self._caller.backend.hands_over_every_tool else None,
                result.approved if call.needs_approval else None,
            )
            if outcome := result.outcome:
                details = {"failed": True} if outcome.failed else {}
                details |= {} if result.approved else {"refused": True}
                step = TraceStep(
                    "tool_result", outcome.text, name=call.name, details=details, call_id=call.id
                )
                yield self._transcript.record(step)
        return results

    def _settle(self, call: Call, approved: bool) -> Generator[Action, Any, Result]:
        if not (approved and call.needs_result):
            return Result(call, None if approved else _DENIED, approved)
        context = ToolContext(
            session_id=self._request.session,
            session_attributes=self._request.session_attributes,
            prompt_session_attributes=self._request.prompt_session_attributes,
            call_id=call.id,
            context=self._request.context,
            memory_id=self._request.memory_id,
        )
        return Result(call, (yield Run(call, context)), approved)

    def _settle_once(self, call: Call, approved: bool, resumed: str) -> Generator[Action, Any, Result]:
        """A `pending` can be resumed any number of times. The first decision and result stand."""
        future, is_first = self._caller.ledger.claim(f"{resumed} {call.id}", call)
        if not is_first:
            return cast(Result, (yield Await(future)))
        result = Result(call, _INTERRUPTED, approved)
        try:
            result = yield from self._settle(call, approved)
        finally:
            future.set_result(result)
        return result

    def _seek_approval(self, call: ToolCall, confirm: AsyncConfirm) -> Generator[Action, Any, bool]:
        decision = yield Decide(confirm, call)
        if not isinstance(decision, bool | None):
            # The text "no", or a coroutine, would count as approval.
            raise ConfigurationError(f"A confirmation must be True or False, not {reprlib.repr(decision)}.")
        return bool(decision)

    def _suspend(self, calls: Sequence[Call], waiting: Sequence[ToolCall]) -> ConfirmationRequired:
        error = ConfirmationRequired(
            f"The agent wants approval to call {', '.join(call.name for call in waiting)}. Give the client "
            "confirm=, or pass this error's `pending` to resume()."
        )
        error.calls, error.pending = (
            tuple(waiting),
            write_pending(self._caller.backend.arn, self._request, calls),
        )
        return error

    def _show_call(self, call: Call) -> ToolCall | None:
        if not call.needs_result:
            return ToolCall(
                call.name, dict(call.arguments) if isinstance(call.arguments, dict) else {}, id=call.id
            )
        try:
            arguments = self._caller.toolbox.converted(call.name, call.written_arguments)
            return ToolCall(call.name, arguments, id=call.id)
        except WrongArguments:
            return None

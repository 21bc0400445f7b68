"""One attempt at a case: a new session, a new actor, and its turns in order."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from prompted_agent.runtime._errors import (
    AccessDeniedError,
    AgentError,
    IncompleteAnswerError,
    MissingToolError,
    ThrottledError,
)
from prompted_agent.runtime._values import ToolCall, Trace
from prompted_agent.runtime.cases._case import PlainCase, Status, Turn, Verdict
from prompted_agent.runtime.cases._expectations import EXPECTATIONS, MadeCall, Seen, find_miss, show
from prompted_agent.runtime.cases._judge import Judge, ask_judge
from prompted_agent.runtime.clients import AgentClient, find_caller, with_caller
from prompted_agent.runtime.conversation import Call, total_usage

# The agent's own doing. Any other way of stopping short is the service's.
_OWN_ENDINGS = (
    *("max_iterations_exceeded", "max_output_tokens_exceeded", "max_rounds_exceeded", "max_tokens"),
    *("model_context_window_exceeded", "hook_stopped", "guardrail_intervened", "content_filtered"),
    "post_processing_unreadable",
)
_ON_AWS = "That decides the answer, so test the deployed agent."


@dataclass(frozen=True)
class Subject:
    """What cases run against."""

    client: AgentClient
    judge: Judge | None = None
    tool_names: Mapping[str, str] = field(default_factory=dict)  # by what the service calls each


class _Stop(Exception):
    def __init__(self, status: Status, line: int, message: str, may_pass_later: bool = False) -> None:
        self.verdict = Verdict(status=status, line=line, message=message, may_pass_later=may_pass_later)


class Attempt:
    def __init__(self, case: PlainCase, subject: Subject) -> None:
        self._case, self._subject = case, subject
        self._session, self._tokens = f"case-{uuid.uuid4()}", 0
        self._notes: list[str] = []

    def run(self) -> Verdict:
        verdict = Verdict(status="passed", line=self._case.line)
        try:
            if obstacles := find_caller(self._subject.client).backend.list_obstacles():
                raise _Stop("error", self._case.line, " ".join([*obstacles, _ON_AWS]))
            self._check_names()
            for turn in self._case.turns:
                self._check(turn, self._take(turn))
        except _Stop as stop:
            verdict = stop.verdict
        except Exception as error:  # such as one of the caller's own dynamic_prompt
            verdict = replace(verdict, status="error", message=f"{type(error).__name__}: {error}")
        backend = find_caller(self._subject.client).backend
        return replace(
            verdict,
            notes=tuple(dict.fromkeys(self._notes)),
            target=backend.target,
            not_run=tuple(backend.list_not_run()),
            tokens=self._tokens,
        )

    def _check_names(self) -> None:
        caller = find_caller(self._subject.client)
        if (others := caller.backend.list_other_tools()) is None:
            return
        for name in self._case.results:
            if name not in caller.toolbox.tools and name not in others:
                message = (
                    f"results has {name}, and the model is offered no such tool. Name its module in tools."
                )
                raise _Stop("error", self._case.line, message)
        for name in (name for turn in self._case.turns for name in turn.expects.get("never_calls", ())):
            if name not in caller.toolbox.tools and name not in others:
                self._notes.append(
                    f"The model is offered no tool {name}, so never_calls proves nothing of it."
                )

    def _take(self, turn: Turn) -> Seen:
        handed_over: list[Call] = []
        caller = find_caller(self._subject.client)
        caller = replace(
            caller,
            toolbox=caller.toolbox.script(self._case.results),
            confirm=partial(self._decide, turn),
            confirms_unmarked=False,
            note_call=handed_over.append,
        )
        try:
            answer = with_caller(self._subject.client, caller).ask(
                turn.ask, context=self._case.context, session=self._session, memory_id=self._session
            )
        except AgentError as error:
            seen = self._read(error.text, error.trace, error.stop_reason or "", handed_over)
            if isinstance(error, MissingToolError):
                missing = (
                    f"a result for {', '.join(error.names)}, which the caller runs. Script one under results"
                )
                raise _Stop("failed", turn.line, _describe(missing, turn, seen)) from None
            if not (isinstance(error, IncompleteAnswerError) and seen.stop_reason in _OWN_ENDINGS):
                raise _give_up(turn.line, error) from None
            if "stop_reason" not in turn.expects:
                raise _Stop("failed", turn.line, _describe("a whole answer", turn, seen)) from None
            return seen
        return self._read(answer.text, answer.trace, answer.stop_reason, handed_over)

    def _decide(self, turn: Turn, call: ToolCall) -> bool:
        if turn.approve is None:
            made = MadeCall(call.name, call.arguments)
            message = (
                f"The agent wants approval for {made}. If it should, give the turn approve: true or false."
            )
            raise _Stop("failed", turn.line, message)
        return turn.approve

    def _read(self, text: str, trace: Trace, stop_reason: str, handed_over: Sequence[Call]) -> Seen:
        usage = total_usage(trace)
        self._tokens += usage.input_tokens + usage.output_tokens
        calls = [
            MadeCall(self._name(step.name), step.details)
            for step in trace
            if step.kind == "tool_call" and not step.collaborator
        ]
        # Bedrock Agents' trace may lack a call that was handed to the caller.
        traced = Counter(call.name for call in calls)
        for call in handed_over:
            traced[name := self._name(call.name)] -= 1
            if traced[name] < 0:
                calls.append(MadeCall(name, call.arguments))
        served_here = {call.name for call in handed_over if call.needs_result}
        for name in (call.name for call in calls if call.name in self._case.results.keys() - served_here):
            self._notes.append(
                f"The result of {name} could not be scripted: the service runs it, so the real one ran."
            )
        return Seen(
            text, calls, stop_reason, usage.output_tokens if any(step.usage for step in trace) else None
        )

    def _name(self, name: str) -> str:
        """A tool's own name, without its group. A collaborator goes by its name too."""
        name = self._subject.tool_names.get(name, name)
        return name.removeprefix("collaborator ").split("___", 1)[-1]

    def _check(self, turn: Turn, seen: Seen) -> None:
        for kind in (kind for kind in EXPECTATIONS if kind in turn.expects):
            wanted, line = turn.expects[kind], turn.lines[kind]
            if kind == "max_output_tokens" and seen.output_tokens is None:
                raise _Stop(
                    "error", line, "The service reported no tokens, so max_output_tokens cannot be checked."
                )
            miss = self._judge(wanted, turn, seen) if kind == "judge" else find_miss(kind, wanted, seen)
            if miss:
                raise _Stop("failed", line, _describe(miss, turn, seen))

    def _judge(self, rubric: str, turn: Turn, seen: Seen) -> str | None:
        if self._subject.judge is None:
            raise _Stop(
                "error", turn.lines["judge"], "No model is there to judge. Name one as the judge's model."
            )
        try:
            reason = ask_judge(self._subject.judge, rubric, turn.ask, seen.text)
        except AgentError as error:
            raise _give_up(turn.lines["judge"], error) from None
        return (
            None
            if reason is None
            else f"that the judge agrees with {show(rubric)}, but it said {show(reason)}"
        )


def _give_up(line: int, error: AgentError) -> _Stop:
    return _Stop("error", line, str(error), isinstance(error, ThrottledError | AccessDeniedError))


def _describe(expected: str, turn: Turn, seen: Seen) -> str:
    lines = [f"Expected {expected}.", f"asked: {show(turn.ask, 200)}", f"answer: {show(seen.text)}"]
    if seen.stop_reason != "end_turn":
        lines.append(f"stop reason: {seen.stop_reason or 'none'}")
    return "\n".join([*lines, f"calls: {', '.join(map(str, seen.calls[:10])) or 'none'}"])

"""One attempt at a case: a new session, a new actor, and its turns in order."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from prompted_agent.runtime._errors import AgentError, IncompleteAnswerError, MissingToolError
from prompted_agent.runtime._values import ToolCall, Trace
from prompted_agent.runtime.cases._case import NoVerdict, PlainCase, Stop, Turn, Verdict
from prompted_agent.runtime.cases._checking import Checker
from prompted_agent.runtime.cases._readiness import list_objections, list_unsent_variants
from prompted_agent.runtime.cases._seen import MadeCall, Seen, find_cut_reply, read_calls, read_turn, show
from prompted_agent.runtime.cases._subject import Subject
from prompted_agent.runtime.cases._tool_names import ToolNames
from prompted_agent.runtime.cases._witness import Witness
from prompted_agent.runtime.clients import open_client
from prompted_agent.runtime.conversation import ANSWERED, OWN_ENDINGS, Call, total_usage


class Attempt:
    def __init__(self, case: PlainCase, subject: Subject, number: int) -> None:
        self._case, self._subject, self._number = case, subject, number
        self._caller, self._service, self._session = subject.caller, subject.service, f"case-{uuid.uuid4()}"
        self._names, self._servers = ToolNames(), set(subject.servers)
        self._line, self._tokens, self._milliseconds = case.line, 0, 0
        self._seen: list[Seen] = []
        self._traces: list[Trace] = []
        self._notes: list[str] = []

    def run(self) -> Verdict:
        witness = Witness()
        try:
            with witness.listen():
                self._subject = self._subject.for_case(self._case)
                self._caller, self._service = self._subject.caller, self._subject.service
                with self._service.watch_attempt(self._case, self._number):
                    verdict = self._judge_case()
        except Stop as stop:
            verdict = stop.verdict
        except NoVerdict as error:
            verdict = Verdict(status="error", line=self._line, message=str(error))
        except BaseException as error:  # such as one of the caller's own dynamic_prompt, or a tool's sys.exit
            verdict = Verdict(status="error", line=self._line, message=f"{type(error).__name__}: {error}")
        return replace(
            verdict,
            notes=tuple(dict.fromkeys(self._notes)),
            answers=(self._seen[-1].text if self._seen else "",),
            traces=tuple(self._traces) if self._subject.keeps_traces else (),
            not_run=(*self._subject.not_run, *self._service.list_not_run()),
            answered_by=tuple(witness.answerers or filter(None, map(self._name_agent, self._traces))),
            judged_by=tuple(witness.judges),
            tokens=self._tokens,
            milliseconds=self._milliseconds,
        )

    def _name_agent(self, trace: Trace) -> str | None:
        """Where no model of ours was called. An inline run's trace names its model."""
        if self._service.is_local:
            prompts = (step for step in trace if step.kind == "prompt" and self._caller.backend.is_remote)
            return next((step.name for step in prompts if step.stage == "ORCHESTRATION"), None)
        arn = self._caller.backend.arn
        return f"{arn} (version {trace.version})" if trace.version else arn

    def _judge_case(self) -> Verdict:
        """Raises where there is no verdict."""
        self._learn_names()
        for line, message in list_objections(self._case, self._subject, self._names):
            raise Stop("error", line, message)
        self._notes += list_unsent_variants(self._case, self._subject)
        try:
            for turn in self._case.turns:
                self._line = turn.line
                self._check(turn, self._take(turn))
        except Stop as stop:
            if stop.verdict.status == "failed":
                return stop.verdict
            raise
        self._note_unknown_names()
        return Verdict(status="passed", line=self._case.line)

    def _learn_names(self) -> None:
        offered = self._service.list_tool_names()
        known = {**{name: name for name in self._caller.toolbox.tools}, **self._subject.tool_names}
        self._names = ToolNames(known | dict(offered or {}), is_complete=offered is not None)

    def _note_unknown_names(self) -> None:
        for name, key, _ in self._case.list_tools():
            if key == "never_calls" and not self._names.knows(name):
                self._notes.append(
                    f"It is not known whether the agent has a tool {name}. If not, never_calls cannot fail."
                )

    def _take(self, turn: Turn) -> Seen:
        case, handed_over, asked = self._case, list[Call](), list[ToolCall]()
        scripted = {
            self._names.own(name): result for name, result in {**case.results, **turn.own_results}.items()
        }
        toolbox = self._caller.toolbox.copy()
        for name, result in scripted.items():
            toolbox.script(name, result, name in self._subject.needs_approval)

        def note_call(call: Call) -> None:
            handed_over.append(call)
            if (name := self._names.own(call.name)) in scripted:
                toolbox.script(call.name, scripted[name], name in self._subject.needs_approval)

        def decide(call: ToolCall) -> bool:
            asked.append(call)
            return _decide(turn, call)

        caller = replace(
            self._caller,
            toolbox=toolbox,
            confirm=decide,
            confirms_unmarked=False,
            note_call=note_call,
            note_server=self._servers.add,
        )
        # A subclass's own `ask` need not know of history, unless a case has some.
        earlier: dict[str, Any] = {"history": case.history} if case.history and not self._seen else {}
        try:
            answer = open_client(caller, self._subject.client).ask(
                turn.ask,
                context=case.context,
                session=self._session,
                memory_id=self._session,
                # Once, or each turn would undo what a tool has set.
                session_attributes=None if self._seen else case.session_attributes,
                prompt_session_attributes=case.prompt_session_attributes,
                **earlier,
            )
        except AgentError as error:
            seen = self._read(turn, error.text, error.trace, error.stop_reason or "", handed_over)
            _judge_failure(turn, seen, error)
        else:
            cut = find_cut_reply(answer.trace) if self._caller.backend.is_remote else None
            ending = answer.stop_reason if answer.stop_reason not in ANSWERED else cut or answer.stop_reason
            seen = self._read(turn, answer.text, answer.trace, ending, handed_over)
            sources = [source.location for source in answer.sources]
            seen = replace(seen, sources=sources, is_blank=not (answer.text.strip() or answer.files))
            _judge_ending(turn, seen)
        served_here = {self._names.own(call.name) for call in handed_over if call.needs_result}
        for name in scripted.keys() - served_here:
            if any(call.is_of(name) for call in seen.calls):
                raise NoVerdict(
                    f"The service kept the call of {name}, so the real one may have run. Use only: local."
                )
        expects_a_call = any(each.kind == "calls" and each.wanted for each in turn.expects)
        if turn.approve is False and expects_a_call and seen.calls and not asked:
            raise Stop("failed", turn.line, _describe("a call that waits for approval, to refuse it", seen))
        return seen

    def _read(
        self, turn: Turn, text: str, trace: Trace, stop_reason: str, handed_over: Sequence[Call]
    ) -> Seen:
        self._traces.append(trace)
        usage = total_usage(trace)
        self._tokens += usage.input_tokens + usage.output_tokens
        self._milliseconds += sum(step.milliseconds or 0 for step in trace if step.kind == "reply")
        is_deployed_harness = self._caller.backend.target == "harness" and not self._names.is_complete
        calls = read_calls(trace, handed_over, self._names, self._servers if is_deployed_harness else None)
        self._seen.append(read_turn(turn.ask, text, trace, stop_reason, calls))
        return self._seen[-1]

    def _check(self, turn: Turn, seen: Seen) -> None:
        given = [Seen(question, text, text, (), "end_turn", None) for question, text in self._case.history]
        checker = Checker(self._subject, self._names, [*given, *self._seen[:-1], seen])
        if miss := checker.find_miss(turn.expects):
            raise Stop("failed", miss[0], _describe(miss[1], seen))


def _decide(turn: Turn, call: ToolCall) -> bool:
    if turn.approve is None:
        made = MadeCall(call.name, call.arguments)
        message = f"The agent wants approval for {made}. If it should, give the turn approve: true or false."
        raise Stop("failed", turn.line, message)
    return turn.approve


def _judge_failure(turn: Turn, seen: Seen, error: AgentError) -> None:
    """Returns only where the agent stopped short, and the turn has a stop reason to check."""
    if isinstance(error, MissingToolError):
        missing = f"a result for {', '.join(error.names)}, which the caller runs. Script one under results"
        raise Stop("failed", turn.line, _describe(missing, seen)) from None
    is_known = seen.stop_reason in (*OWN_ENDINGS, *_list_endings(turn)) and seen.stop_reason not in ANSWERED
    if not (isinstance(error, IncompleteAnswerError) and is_known):
        raise Stop.for_failure(turn.line, error) from None
    _judge_ending(turn, seen)


def _judge_ending(turn: Turn, seen: Seen) -> None:
    """Returns only for an answer that is known to be whole, or where the turn has a stop reason to check."""
    expected = _list_endings(turn)
    if seen.stop_reason not in (*ANSWERED, *OWN_ENDINGS, *expected):
        raise NoVerdict(f"A reply ended with {seen.stop_reason}, so it is not known to be whole. Try again.")
    if seen.shortfall and not expected:
        raise Stop("failed", turn.line, _describe(seen.shortfall, seen)) from None


def _list_endings(turn: Turn) -> list[str]:
    return [each.wanted for each in turn.find("stop_reason")]


def _describe(expected: str, seen: Seen) -> str:
    lines = [f"Expected {expected}.", f"asked: {show(seen.question, 200)}", f"answer: {show(seen.text)}"]
    if seen.stop_reason != "end_turn":
        lines.append(f"stop reason: {seen.stop_reason or 'none'}")
    return "\n".join([*lines, f"calls: {', '.join(map(str, seen.calls[:10])) or 'none'}"])

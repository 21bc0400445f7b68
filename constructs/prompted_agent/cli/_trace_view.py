"""Prints a trace for a person."""

import io
import json
import shutil
import textwrap
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, TextIO

from prompted_agent._terminal import one_line, printable
from prompted_agent.cli._style import Style, paint
from prompted_agent.runtime import Trace, TraceStep, Usage
from prompted_agent.runtime.conversation import total_usage
from prompted_agent.traces import find_instruction, leaked_reasoning, read_prompt, read_reply, read_tools

_FIX_FOR_AGENTS = (
    'Set strategy = "direct" in agent.toml, which asks for no reasoning. To keep the reasoning, have the '
    "template ask for the reply inside <answer></answer>, and drop any wording that forbids tags."
)
_FIX_FOR_OTHERS = 'Take the request for <thinking> tags out of the prompt, or set strategy = "direct".'


def show_trace(trace: Trace, out: TextIO, instruction: str | None = None) -> None:
    _View(out, instruction).show(trace)


def write_trace(trace: Trace) -> str:
    show_trace(trace, out := io.StringIO())
    return out.getvalue().rstrip("\n")


class _View:
    def __init__(self, out: TextIO, instruction: str | None) -> None:
        self._out, self._instruction = out, instruction
        self._width = max(shutil.get_terminal_size().columns - 6, 30) if out.isatty() else None
        self._number, self._gap = 0, ""
        self._place: tuple[str, str] | None = None
        self._prompts: dict[tuple[str, str], tuple[str, list[tuple[str, str]]]] = {}

    def show(self, trace: Trace) -> None:
        if trace.question:
            version = trace.version and f"to version {trace.version}"
            self._heading(_joined("Question", version, _pairs(trace.variants, ", ")))
            self._quote(trace.question)
            for question, answer in trace.history:
                self._section("given as an earlier question", question, "dim")
                self._section("and its answer", answer, "dim")
        answers = [step for step in trace if step.kind == "answer" and not step.collaborator]
        last = answers[-1] if answers else None
        # What ended the call comes last, after whatever had been said.
        ending = [*takewhile(lambda step: step.kind == "failure", reversed(trace.steps))] if last else []
        for index, step in enumerate(trace):
            if any(step is each for each in ending):
                continue
            if step.kind == "answer" and last and not step.collaborator and _same(step.content, last.content):
                continue
            self._step(step, trace.steps[index + 1 : index + 3])
        if last:
            self._heading("Answer, cut short" if ending else "Answer")
            self._quote(last.content)
        for step in ending:
            self._heading(_joined("The call ended in a failure", step.name), "red")
            self._quote(step.content)
        times = [step.milliseconds for step in answers if step.milliseconds]
        total = total_usage(trace) if any(step.usage for step in trace) else None
        if measures := _measures(total, sum(times) or sum(step.milliseconds or 0 for step in trace)):
            self._heading(f"Total: {measures}")
        if leak := leaked_reasoning(trace):
            self._heading("Warning: the model's reasoning leaked into its answer", "yellow")
            self._quote(leak)
            fix = _FIX_FOR_AGENTS if any(step.stage for step in trace) else _FIX_FOR_OTHERS
            print(f"  Fix: {fix}", file=self._out)

    def _step(self, step: TraceStep, following: Sequence[TraceStep]) -> None:
        place = (step.stage, step.collaborator)
        if step.kind == "guardrail" and not step.details.get("intervened") and self._place:
            # A streamed answer is checked every few words, which is no new step.
            place = self._place
        if step.kind == "prompt" or self._place is None or (step.stage and place != self._place):
            self._number, self._place = self._number + 1, place
            model = step.name if step.kind == "prompt" else ""
            owner = step.collaborator and f"collaborator {step.collaborator}"
            self._heading(_joined(f"{self._number}. {step.stage or 'MODEL'}", owner, model))
        measures = _measures(step.usage, step.milliseconds)
        if step.kind == "prompt":
            self._prompt(step)
        elif step.kind == "reply":
            reply = read_reply(step.content)
            for later in following:
                if later.kind == "reasoning" and later.content.strip():
                    reply = reply.replace(later.content, "(the reasoning below)", 1)
            verdict = "input rejected" if step.details.get("accepted") is False else ""
            self._section(_joined("reply", measures, verdict), reply)
        elif step.kind == "tool_call":
            self._section(_joined("tool call", step.name), _pairs(step.details, "\n"))
        elif step.kind == "guardrail":
            intervened = step.details.get("intervened")
            label = _joined("guardrail", step.name, "INTERVENED" if intervened else "passed", measures)
            self._section(label, step.content, "red" if intervened else "dim")
        else:
            failed = "failed" if step.details.get("failed") else ""
            kind = {"answer": "proposed answer"}.get(step.kind, step.kind.replace("_", " "))
            style: Style = "red" if failed or step.kind == "failure" else "cyan"
            self._section(_joined(kind, step.name, failed, measures), step.content, style)

    def _prompt(self, step: TraceStep) -> None:
        if step.details:
            self._section(_joined("settings", _pairs(step.details, ", ")))
        if not step.content.strip():
            self._section("the service left this prompt out of the trace", style="dim")
            return
        system, messages = read_prompt(step.content)
        key = (step.stage, step.collaborator)
        earlier_system, earlier = self._prompts.get(key, (None, []))
        self._prompts[key] = system, messages
        if system == earlier_system and messages[: len(earlier)] == earlier:
            self._section("the prompt as before" + (", and then" if messages != earlier else ""), style="dim")
            messages = messages[len(earlier) :]
        else:
            if system.strip():
                self._system(step, system)
            if tools := read_tools(step.content):
                self._section("tools", "\n".join(tools))
        for role, text in messages:
            self._section(f"{role} message", text)

    def _system(self, step: TraceStep, system: str) -> None:
        instruction = None if step.collaborator else self._instruction
        span = find_instruction(system, instruction)
        if span is None:
            hint = "the instruction was not found in it" if instruction else "--instruction marks your part"
            self._section(_joined("system prompt", hint if step.stage == "ORCHESTRATION" else ""), system)
            return
        is_default = (
            step.stage and step.details.get("template") != "OVERRIDDEN" and find_instruction(system, None)
        )
        added = "added by the service" if is_default else "added by the template"
        start, end = span
        for label, text in (
            (added, system[:start]),
            ("your instruction", system[start:end]),
            (added, system[end:]),
        ):
            if text.strip():
                self._section(label, text, "yellow" if label == added else "green")

    def _heading(self, text: str, style: Style = "bold") -> None:
        print(self._gap + self._label(text, style), file=self._out)
        self._gap = "\n"

    def _section(self, label: str, text: str = "", style: Style = "cyan") -> None:
        print(f"  {self._label(label, style)}", file=self._out)
        self._quote(text)

    def _label(self, text: str, style: Style) -> str:
        return paint(one_line(text), style, self._out)

    def _quote(self, text: str) -> None:
        # The bar keeps a model's text from passing for our own lines.
        for line in printable(text.replace("\r\n", "\n").strip()).splitlines():
            for part in (textwrap.wrap(line, self._width) if self._width else None) or [line]:
                print(f"    | {part}".rstrip(), file=self._out)


def _same(one: str, other: str) -> bool:
    return one.strip() == other.strip()


def _joined(*parts: str | None) -> str:
    return "  ".join(filter(None, parts))


def _pairs(values: Mapping[str, Any], separator: str) -> str:
    def shown(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)

    return separator.join(f"{key} = {shown(value)}" for key, value in values.items())


def _measures(usage: Usage | None, milliseconds: int | None) -> str:
    tokens = f"{usage.input_tokens} tokens in, {usage.output_tokens} out" if usage else None
    return ", ".join(filter(None, [tokens, f"{milliseconds / 1000:.1f} s" if milliseconds else None]))

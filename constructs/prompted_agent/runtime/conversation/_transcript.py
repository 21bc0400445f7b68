"""Gathers one answer as its events arrive, from whichever service."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from prompted_agent.runtime._values import (
    Answer,
    Citation,
    Event,
    File,
    Source,
    TextDelta,
    Trace,
    TraceStep,
    Usage,
)
from prompted_agent.runtime.conversation._thinking import Segment, ThinkingFilter


def prompt_step(system: str, question: str, model: str = "", **settings: Any) -> TraceStep:
    """A prompt that the caller sent, in the form in which Bedrock Agents reports its own."""
    sent = {"system": system, "messages": [{"role": "user", "content": question}]}
    return TraceStep("prompt", json.dumps(sent, ensure_ascii=False), name=model, details=settings)


class Transcript:
    """Each method returns the events that the caller should now see."""

    def __init__(
        self,
        clock: Callable[[], float] | None = None,
        note_server: Callable[[str], object] = lambda name: None,
    ) -> None:
        self._clock, self.note_server = clock, note_server
        self.heading = Trace()  # all that a trace holds beside its steps
        self.steps: list[TraceStep] = []
        self.citations: list[Citation] = []
        self.files: list[File] = []
        self.sources: list[Source] = []
        self.stop_reason: str | None = None
        self._earlier: list[str] = []
        self._parts: list[str] = []
        self._filter = ThinkingFilter()
        self._seen = 0  # how many of the parts the filter knows
        self._trim = False

    @property
    def text(self) -> str:
        """The latest message, which in the end is the answer."""
        return "".join(self._parts)

    @property
    def text_so_far(self) -> str:
        return "\n\n".join(filter(None, [*self._earlier, self.text]))

    @property
    def trace(self) -> Trace:
        return replace(self.heading, steps=tuple(self.steps))

    def note_serving(self, client_tool: str | None, decision: bool | None) -> None:
        known = self.heading
        if client_tool and client_tool not in known.client_tools:
            known = replace(known, client_tools=(*known.client_tools, client_tool))
        self.heading = known if decision is None else replace(known, approvals=(*known.approvals, decision))

    def record(self, step: TraceStep) -> TraceStep:
        step = replace(step, timestamp=self._clock()) if self._clock else step
        self.steps.append(step)
        return step

    def say(self, chunk: str) -> Sequence[Event]:
        # Nearly every chunk of a long answer goes this way.
        if self._parts and self._filter.idle and chunk and "<" not in chunk:
            self._parts.append(chunk)
            return (TextDelta(chunk),)
        return self._accept(self._filter.feed(chunk, skipped="".join(self._parts[self._seen :])))

    def flush(self) -> list[Event]:
        events = self._accept(self._filter.close())
        self._filter = ThinkingFilter()
        return events

    def next_message(self) -> list[Event]:
        """Set aside what was said so far: it was a remark on the way to a tool, not the answer."""
        events = self.flush()
        if self._parts:
            self._earlier.append(self.text)
            events.append(self.record(TraceStep("note", self.text, name="remark")))
        self._parts, self._seen, self._trim = [], 0, False
        return events

    def answer(self, session: str, output: Any) -> Answer:
        text = self.text
        self.record(TraceStep("answer", text))
        trace = self.trace
        cited = (source for citation in self.citations for source in citation.sources)
        sources = {(source.location, source.text): source for source in (*self.sources, *cited)}
        return Answer(
            text=text,
            session=session,
            stop_reason=self.stop_reason or "end_turn",
            usage=total_usage(trace),
            citations=tuple(self.citations),
            files=tuple(self.files),
            trace=trace,
            sources=tuple(sources.values()),
            variants=trace.variants,
            version=trace.version,
            output=output,
        )

    def _accept(self, pieces: Iterable[Segment]) -> list[Event]:
        events: list[Event] = []
        for kind, text in pieces:
            if kind == "text":
                if text := text.lstrip() if self._trim and not self._parts else text:
                    gap = "\n\n" if self._earlier and not self._parts else ""
                    events.append(TextDelta(gap + text))
                    self._parts.append(text)
                continue
            details = {"leaked": True}
            if kind == "retract":
                # A stream has shown it to the user already.
                text, self._parts, details["shown"] = self.text, [], True
            elif all(map(str.isspace, self._parts)):
                self._parts = []
            self._trim = True
            if text.strip():
                events.append(self.record(TraceStep("reasoning", text.strip(), details=details)))
        self._seen = len(self._parts)
        return events


def total_usage(trace: Trace) -> Usage:
    counted = [vars(step.usage) for step in trace if step.usage]
    return Usage(**{name: sum(used[name] for used in counted) for name in vars(Usage())})

"""Shows what an agent does, and asks the person at the terminal about its calls."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from dataclasses import replace

from prompted_agent._terminal import one_line, printable
from prompted_agent.cli._style import paint
from prompted_agent.runtime import (
    AgentError,
    Answer,
    ConfirmationRequired,
    Event,
    Finished,
    MissingToolError,
    TextDelta,
    ToolCall,
    TraceStep,
)
from prompted_agent.runtime.cases import MadeCall, show
from prompted_agent.runtime.conversation import ANSWERED, Caller


def with_approvals(caller: Caller) -> Caller:
    """Asks on standard input about each call that needs it."""

    def confirm(call: ToolCall) -> bool:
        print(f"Allow {one_line(_spell(call))}? [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    return replace(caller, confirm=confirm, confirms_unmarked=False)


def show_stream(events: Iterable[Event], *, shows_tools: bool) -> Answer:
    is_mid_line = False
    for event in events:
        if isinstance(event, TextDelta):
            write(event.text if is_mid_line else event.text.lstrip("\n"))
            is_mid_line = True
        elif isinstance(event, TraceStep) and shows_tools and event.kind in ("tool_call", "tool_result"):
            write("\n" if is_mid_line else "")
            is_mid_line = False
            line = (
                f"-> {MadeCall(event.name, event.details)}"
                if event.kind == "tool_call"
                else f"<- {show(event.content, 200)}"
            )
            print(paint(one_line(f"  {line}"), "dim", sys.stdout), flush=True)
        elif isinstance(event, Finished):
            answer = event.answer
    return answer


def note_ending(answer: Answer) -> None:
    for location in dict.fromkeys(source.location for cited in answer.citations for source in cited.sources):
        note(f"source: {location}")
    for file in answer.files:
        note(f"the agent made {file.name} ({len(file.data):,} bytes), which is not saved.")
    if answer.stop_reason not in ANSWERED:
        note(f"the answer ended with {answer.stop_reason}.")


def explain(error: AgentError) -> str:
    if isinstance(error, ConfirmationRequired):
        return printable(
            f"The agent wants approval for {', '.join(map(_spell, error.calls))}. Ask from a terminal."
        )
    if isinstance(error, MissingToolError):
        return printable(
            f"The agent asks its caller to run {', '.join(error.names)}. Name the function with --tools."
        )
    return printable(str(error))


def _spell(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False, default=str)}"


def write(text: str) -> None:
    print(printable(text.replace("\r\n", "\n")), end="", flush=True)


def note(text: str) -> None:
    print(f"note: {printable(text)}", file=sys.stderr)

"""Reads a saved trace, in whichever form it was saved."""

import ast
import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from prompted_agent.files import walk_values
from prompted_agent.findings import Location, PromptError, Rule
from prompted_agent.runtime import Trace, TraceStep, Usage
from prompted_agent.runtime.backends import TRACE_PARTS, TRACE_STAGES, AgentsExchange, HarnessExchange
from prompted_agent.runtime.conversation import WHOLE, Exchange, Request, Transcript

UNREADABLE = Rule(
    "trace-unreadable",
    "error",
    "`trace` reads the events of one call, as JSON. With `--save` it needs a conversation's traces in order, "
    "each with its question.",
    "traces.md",
)

_GAP = re.compile(r"[\s,]*")
_VALUE_START = re.compile(r"\{|\[\s*(?:[{\]]|\Z)")
_HARNESS_EVENTS = {"messageStart", "contentBlockDelta", "messageStop"}
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_SAVED = Request(question="", session="")
_HOW_TO_SAVE = (
    "Save answer.trace.to_json(), the console's trace, or each event of a call made with enableTrace=True "
    "as json.dumps(event, default=str)."
)


class SavedTrace(NamedTuple):
    trace: Trace
    skipped_lines: int


def parse_trace(text: str, file: str) -> SavedTrace:
    values, starts, skipped = _json_values(text, file)
    try:
        trace = _read_trace(list(_events(values)))
        trace = replace(trace, **_read_heading(values))
    except _MISSHAPEN as error:
        raise _unreadable(
            file,
            _line_of_fault(text, starts, values),
            f"An event is not shaped as the service sends it ({error}).",
        ) from error
    if not (trace.steps or trace.question):
        raise _unreadable(file, None, "The file holds no trace events.")
    return SavedTrace(trace, skipped)


def _read_heading(values: list[Any]) -> dict[str, Any]:
    """What `Trace.to_json` has beside the steps. Only a file of one trace has one question."""
    if not (
        len(values) == 1 and isinstance(saved := values[0], dict) and "steps" in saved and "question" in saved
    ):
        return {}
    history = tuple((question, answer) for question, answer in saved.get("history", ()))
    variants, tools = dict(saved.get("variants", {})), tuple(saved.get("client_tools", ()))
    texts = [saved["question"], saved.get("version") or "", *chain(*history), *variants.values(), *tools]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("beside the steps, something else stands where text belongs")
    heading = {"question": saved["question"], "history": history, "variants": variants, "client_tools": tools}
    return heading | {
        "version": saved.get("version"),
        "approvals": tuple(map(bool, saved.get("approvals", ()))),
    }


def _read_trace(events: list[Mapping[str, Any]]) -> Trace:
    transcript = Transcript()
    if any("kind" in event for event in events):
        transcript.steps.extend(map(_saved_step, events))
    elif any(_HARNESS_EVENTS & event.keys() for event in events):
        _replay(HarnessExchange(_SAVED, transcript), events)
    else:
        _replay(AgentsExchange(_SAVED, transcript), _with_bytes(events))
    transcript.flush()
    if transcript.text:
        transcript.record(TraceStep("answer", transcript.text))
    failures = [_read_failure(event) for event in events if "kind" not in event]
    if transcript.stop_reason not in (None, *WHOLE, "guardrail_intervened"):
        failures.append(TraceStep("failure", f"It stopped with {transcript.stop_reason}."))
    transcript.steps.extend(filter(None, failures))
    for step in transcript.steps:
        _check_types(step)
    return transcript.trace


def _read_failure(event: Mapping[str, Any]) -> TraceStep | None:
    """An error event of either service, or the response that botocore's exception holds."""
    for name, body in event.items():
        if name.endswith(("Exception", "Error")) and isinstance(body, Mapping):
            return TraceStep(
                "failure", body.get("message") or body.get("Message") or "", name=body.get("Code", name)
            )
    return None


def _replay(exchange: Exchange, events: list[Mapping[str, Any]]) -> None:
    for event in events:
        list(exchange.read_event(event))
    exchange.end_stream()


def _line_of_fault(text: str, starts: list[int], values: list[Any]) -> int | None:
    for start, value in zip(starts, values, strict=True):
        try:
            _read_trace(list(_events(value)))
        except _MISSHAPEN:
            return text.count("\n", 0, start) + 1
    return None


def _unreadable(file: str, line: int | None, message: str, fix: str = _HOW_TO_SAVE) -> PromptError:
    return PromptError([UNREADABLE.at(Location(file, line), message, fix)])


def _json_values(text: str, file: str) -> tuple[list[Any], list[int], int]:
    """The JSON values, their offsets, and a count of the other lines, such as headings in a pasted note."""
    decoder = json.JSONDecoder(strict=False)
    values, starts, skipped, position = [], [], 0, 0
    while (gap := _GAP.match(text, position)) and (position := gap.end()) < len(text):
        indented_among_prose = skipped and text[position - 1] in " \t"
        if indented_among_prose or not _VALUE_START.match(text, position):
            skipped += 1
            position = text.find("\n", position) + 1 or len(text)
            continue
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            if text.startswith("\xa0", error.pos):  # Copied from a web page.
                return _json_values(text.replace("\xa0", " "), file)
            if text.startswith("'", error.pos):
                raise _unreadable(file, error.lineno, "This is printed Python, not JSON.") from error
            message = f"The JSON breaks at column {error.colno}: {error.msg.removesuffix(' at')}."
            raise _unreadable(
                file, error.lineno, message, "Correct it, or save the whole trace again."
            ) from error
        except (ValueError, RecursionError) as error:
            raise _unreadable(
                file, None, "The JSON is nested too deeply, or has too long a number."
            ) from error
        values.append(value)
        starts.append(position)
        position = end
    return values, starts, skipped


def _events(value: Any) -> Iterator[Mapping[str, Any]]:
    """The stream's events, from a value at any depth between a whole response and a part of a step."""
    if isinstance(value, list):
        for item in value:
            yield from _events(item)
    elif not isinstance(value, dict):
        return
    elif lists := [
        value[key]
        for key in ("steps", "completion", "stream", "events", "traces", "trace")
        if isinstance(value.get(key), list)
    ]:
        yield from _events(lists[0])
    elif value.keys() & TRACE_STAGES:
        yield {"trace": {"trace": value}}
    elif value.keys() & TRACE_PARTS:
        # The console leaves out the key that names the step.
        named = str((value.get("modelInvocationInput") or {}).get("type"))
        key = next((key for key, stage in TRACE_STAGES.items() if stage == named), "orchestrationTrace")
        yield {"trace": {"trace": {key: value}}}
    elif isinstance(value.get("trace"), dict) and "trace" not in value["trace"]:
        yield {"trace": value}
    elif "files" not in value:
        yield value


def _with_bytes(events: list[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """JSON has no bytes: they are saved as base64, as `b'...'` by `default=str`, or already decoded."""
    texts = [event["chunk"].get("bytes", "") for event in events if "chunk" in event]
    decoded = [text.encode(errors="replace") for text in texts]
    with suppress(ValueError, SyntaxError):
        if all(re.match("b['\"]", text) for text in texts):
            candidate = [ast.literal_eval(text) for text in texts]
            b"".join(candidate).decode()
            decoded = candidate
        elif not _is_answer("".join(texts), events):
            candidate = [base64.b64decode(text, validate=True) for text in texts]
            decoded = (
                decoded if re.search(r"[\0-\b\v\f\x0e-\x1a]", b"".join(candidate).decode()) else candidate
            )
    data = iter(decoded)
    return [{"chunk": {"bytes": next(data)}} if "chunk" in event else event for event in events]


def _is_answer(text: str, events: list[Mapping[str, Any]]) -> bool:
    """A word or a number can be valid base64 too."""
    said = (value for path, value in walk_values(events, ()) if path[-2:] == ("finalResponse", "text"))
    return re.fullmatch(r"[A-Z]+|[A-Z]?[a-z]+|\d+", text) is not None or text in said


def _saved_step(saved: Mapping[str, Any]) -> TraceStep:
    known = {key: value for key, value in saved.items() if key in TraceStep.__dataclass_fields__}
    usage = saved.get("usage")
    counts = {name: usage[name] for name in Usage.__dataclass_fields__ if usage and name in usage}
    return TraceStep(**{**known, "usage": usage and Usage(**counts)})


def _check_types(step: TraceStep) -> None:
    usage = step.usage or Usage()
    texts = (step.kind, step.content, step.stage, step.name, step.collaborator)
    numbers = (usage.input_tokens, usage.output_tokens, step.milliseconds or 0)
    if not (all(isinstance(text, str) for text in texts) and isinstance(step.details, Mapping)):
        raise TypeError(f"a {step.kind} has something else where text belongs")
    if not all(isinstance(number, int | float) and abs(number) < 1e15 for number in numbers):
        raise TypeError(f"a {step.kind} has tokens or a time that is not a number")

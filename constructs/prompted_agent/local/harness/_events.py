"""The events of InvokeHarness, as boto3 hands them over."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, cast

from prompted_agent.files import drop_empty
from prompted_agent.local.model import Reply

Event = dict[str, Any]


def start_message(role: str) -> Event:
    return {"messageStart": {"role": role}}


def stop_message(reason: str) -> Event:
    return {"messageStop": {"stopReason": reason}}


def relay_text(pieces: Iterable[str | Reply]) -> Generator[Event, None, Reply]:
    """Starts the model's message, and passes its text on as it arrives. Returns the whole reply."""
    for number, piece in enumerate(pieces):
        if number == 0:
            yield start_message("assistant")
        if isinstance(piece, str):
            yield _delta(0, text=piece)
    reply = cast(Reply, piece)
    yield {"contentBlockStop": {"contentBlockIndex": 0}}
    if reply.reasoning:
        yield _delta(1, reasoningContent={"text": reply.reasoning})
        yield {"contentBlockStop": {"contentBlockIndex": 1}}
    return reply


def end_reply(reply: Reply) -> Iterator[Event]:
    yield stop_message(reply.stop_reason)
    yield {"metadata": drop_empty(usage=dict(reply.usage), metrics={"latencyMs": reply.milliseconds})}


def announce_call(index: int, call: Mapping[str, Any], is_the_callers: bool) -> Iterator[Event]:
    kind = "tool_use" if is_the_callers else "server_tool_use"
    start = {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"], "type": kind}}
    written = call["input"] if isinstance(call["input"], str) else json.dumps(call["input"])
    return _write_block(index, start, toolUse={"input": written})


def report_result(index: int, result: Mapping[str, Any]) -> Iterator[Event]:
    start = {"toolResult": {"toolUseId": result["toolUseId"], "status": result["status"]}}
    parts = [part for part in result["content"] if "text" in part or "json" in part]
    return _write_block(index, start, toolResult=parts)


def _write_block(index: int, start: Mapping[str, Any], **delta: Any) -> Iterator[Event]:
    yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
    yield _delta(index, **delta)
    yield {"contentBlockStop": {"contentBlockIndex": index}}


def _delta(index: int, **delta: Any) -> Event:
    return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}

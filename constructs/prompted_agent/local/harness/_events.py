"""The events of InvokeHarness, as boto3 hands them over."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import Any, cast

from prompted_agent.files import drop_empty
from prompted_agent.local.model import Reply, write_blocks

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
            yield {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": piece}}}
    reply = cast(Reply, piece)
    yield {"contentBlockStop": {"contentBlockIndex": 0}}
    if reply.reasoning:
        yield from write_blocks([{"reasoningContent": {"text": reply.reasoning}}], 1)
    return reply


def end_reply(reply: Reply) -> Iterator[Event]:
    yield stop_message(reply.stop_reason)
    yield {"metadata": drop_empty(usage=dict(reply.usage), metrics={"latencyMs": reply.milliseconds})}


def announce_call(index: int, call: Mapping[str, Any], is_the_callers: bool) -> Iterator[Event]:
    kind = "tool_use" if is_the_callers else "server_tool_use"
    return write_blocks([{"toolUse": {**call, "type": kind}}], index)


def report_result(index: int, result: Mapping[str, Any]) -> Iterator[Event]:
    parts = [part for part in result["content"] if "text" in part or "json" in part]
    named = {key: result[key] for key in ("toolUseId", "status")}
    return write_blocks([{"toolResult": {**named, "content": parts}}], index)

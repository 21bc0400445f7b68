"""A request and its reply as plain values that read well. Calls have no ids here: their order ties them."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.model import Block, Message, ModelRequest, Reply, join_text

Exchange = dict[str, Any]
# All of these have to be equal for a recording to answer, and this is the order in which they are compared.
REQUEST_KEYS = ("step", "model", "system", "settings", "request_fields", "tools", "messages")


def describe_request(request: ModelRequest) -> Exchange:
    return _as_stored(
        {
            "step": request.step,
            "model": request.model or "",
            "answered_by": request.answerer.id or request.answerer.text,
            "settings": dict(request.settings),
            "request_fields": dict(request.fields),
            "system": request.system,
            "tools": request.tools,
            "messages": [entry for message in request.messages for entry in _describe_message(message)],
        }
    )


def _describe_message(message: Message) -> Iterator[dict[str, Any]]:
    for block in message["content"]:
        match block:
            case {"text": text}:
                yield {message["role"]: text}
            case {"toolUse": call}:
                yield {"call": call["name"], "arguments": call["input"]}
            case {"toolResult": result}:
                parts = (part.get("text") or json.dumps(part, default=repr) for part in result["content"])
                yield {"error" if result.get("status") == "error" else "result": "".join(parts)}
            case {"reasoningContent": thought}:
                yield {"reasoning": thought.get("reasoningText", {}).get("text", "")}
            case _:
                yield {"other": block}


def describe_reply(reply: Reply) -> dict[str, Any]:
    # Each signed thought has to go back by itself, and in its place.
    is_split = sum("reasoningContent" in block for block in reply.content) > 1
    blocks = {"blocks": [_describe_content([block]) for block in reply.content]} if is_split else None
    ending = drop_empty(
        stop_reason=reply.stop_reason,
        usage={name: count for name, count in reply.usage.items() if name != "totalTokens"},
        seconds=reply.milliseconds // 100 / 10 or None,
    )
    return _as_stored((blocks or _describe_content(reply.content)) | ending)


def _describe_content(content: list[Block]) -> dict[str, Any]:
    """It has at most one thought."""
    thought: Block = next((block["reasoningContent"] for block in content if "reasoningContent" in block), {})
    calls = [block["toolUse"] for block in content if "toolUse" in block]
    return drop_empty(
        reasoning=thought.get("reasoningText", {}).get("text"),
        signature=thought.get("reasoningText", {}).get("signature"),
        redacted_reasoning=b64encode(thought.get("redactedContent", b"")).decode(),
        text=join_text(content),
        calls=[{"call": call["name"], "arguments": call["input"]} for call in calls],
    )


def read_reply(stored: Mapping[str, Any], number: int) -> Reply:
    """`number` keeps its calls' ids apart from other replies'. Raises `ValueError` if it is damaged."""
    content = [block for each in (stored, *stored.get("blocks", ())) for block in _read_content(each)]
    for place, call in enumerate(block["toolUse"] for block in content if "toolUse" in block):
        call["toolUseId"] = f"call{number:03}{place:02}"
    if not all(isinstance(count, int) for count in stored.get("usage", {}).values()):
        raise ValueError("a reply's usage is not whole numbers")
    return Reply(
        content=content,
        stop_reason=stored["stop_reason"],
        usage=stored.get("usage", {}),
        milliseconds=round(stored.get("seconds", 0) * 1000),
    )


def _read_content(stored: Mapping[str, Any]) -> Iterator[Block]:
    for key, value in stored.items():
        if not isinstance(value, _REPLY_TYPES.get(key, ())):
            raise ValueError(f"a reply's {key} is of the wrong kind")
    if "reasoning" in stored or "signature" in stored:
        thought = {"text": stored.get("reasoning", ""), **drop_empty(signature=stored.get("signature"))}
        yield {"reasoningContent": {"reasoningText": thought}}
    if "redacted_reasoning" in stored:
        yield {"reasoningContent": {"redactedContent": b64decode(stored["redacted_reasoning"])}}
    if "text" in stored:
        yield {"text": stored["text"]}
    for call in stored.get("calls", ()):
        yield {"toolUse": {"toolUseId": "", "name": str(call["call"]), "input": call["arguments"]}}


_REPLY_TYPES: dict[str, Any] = {
    **dict.fromkeys(("reasoning", "signature", "redacted_reasoning", "text", "stop_reason"), str),
    **dict.fromkeys(("calls", "blocks"), list),
    "usage": dict,
    "seconds": (int, float),
}


def count_shared(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items they start with that are equal."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _as_stored(table: Mapping[str, Any]) -> dict[str, Any]:
    """As it comes back from a file: with lists for tuples, and only text that UTF-8 can hold."""
    stored: dict[str, Any] = json.loads(json.dumps(table, ensure_ascii=False).encode(errors="replace"))
    return stored

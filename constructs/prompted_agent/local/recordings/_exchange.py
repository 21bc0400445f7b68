"""A request as digests, and its reply as plain values. Calls have no ids here: their order ties them."""

from __future__ import annotations

import hashlib
import json
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from prompted_agent.files import as_plain, drop_empty
from prompted_agent.local.model import JUDGE, Block, Message, ModelRequest, Reply, join_text
from prompted_agent.runtime import ServiceError
from prompted_agent.runtime.cases import read_ruling
from prompted_agent.runtime.conversation import OWN_ENDINGS, WHOLE


class Digests(NamedTuple):
    """Stands for a request, whose text may hold what tools returned. Its parts tell what has changed."""

    settings: str
    tools: str
    system: str
    messages: str


class Exchange(NamedTuple):
    step: str
    request: Digests
    model: str  # that was asked
    is_server: bool  # an OpenAI-compatible one was asked, and not Bedrock
    reply: Mapping[str, Any]
    answered_by: str = ""  # as in a `Reply`

    def read_reply(self, number: int) -> Reply:
        """`number` keeps its calls' ids apart from other replies'. Raises `ValueError` if it is damaged."""
        stored = self.reply
        content = [block for each in (stored, *stored.get("blocks", ())) for block in _read_content(each)]
        for place, call in enumerate(block["toolUse"] for block in content if "toolUse" in block):
            call["toolUseId"] = f"call{number:03}{place:02}"
        if not all(isinstance(count, int) for count in stored.get("usage", {}).values()):
            raise ValueError("a reply's usage is not whole numbers")
        return Reply(
            content=content,
            stop_reason=stored["stop_reason"],
            usage=stored.get("usage", {}),
            answered_by=self.answered_by or self.model,
        )

    def can_give_verdict(self, request: ModelRequest) -> bool:
        """Not so a reply that the server broke off, or a judge's that cannot be read."""
        ending = self.reply["stop_reason"]
        if self.step == JUDGE:
            try:
                read_ruling(join_text(request.messages[0]["content"]), self.reply.get("text", ""), ending)
            except ServiceError:
                return False
        return ending in (*WHOLE, *OWN_ENDINGS)


def digest_request(request: ModelRequest) -> Digests:
    return digest_parts(
        {
            "model": request.model or "",
            "settings": dict(request.settings),
            "request_fields": dict(request.fields),
            "system": request.system,
            "tools": request.tools,
            "messages": [entry for message in request.messages for entry in _describe_message(message)],
        }
    )


def digest_parts(parts: Mapping[str, Any]) -> Digests:
    """Recordings hold these, so what goes into them cannot change."""
    settings = [parts["model"], parts["settings"], parts["request_fields"]]
    return Digests(*map(digest, (settings, parts["tools"], parts["system"], parts["messages"])))


def digest(value: object) -> str:
    """Neither the order of keys counts, nor whether a whole number is written with a point."""
    written = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    plain = json.loads(written, parse_float=lambda text: int(n) if (n := float(text)).is_integer() else n)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:12]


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
    )
    return dict(as_plain((blocks or _describe_content(reply.content)) | ending))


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
}

"""Puts a reply together from its fragments, whichever protocol brought them."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.model._seam import Block, Reply


@dataclass
class CallFragments:
    id: str = ""
    name: str = ""
    arguments: str = ""  # JSON


@dataclass
class Assembly:
    text: str = ""
    reasoning: str = ""
    signature: str = ""  # Claude wants it back with its reasoning
    redacted_reasoning: bytes = b""
    calls: dict[int, CallFragments] = field(default_factory=dict)
    stop_reason: str = ""
    usage: Mapping[str, int] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    def finish(self) -> Reply:
        content: list[Block] = []
        if self.reasoning or self.signature:
            thought = {"text": self.reasoning, **drop_empty(signature=self.signature)}
            content.append({"reasoningContent": {"reasoningText": thought}})
        if self.redacted_reasoning:
            content.append({"reasoningContent": {"redactedContent": self.redacted_reasoning}})
        if self.text:
            content.append({"text": self.text})
        ids: set[str] = set()
        for call in self.calls.values():
            # Some servers give no id, or the same one to every call.
            id = call.id if call.id and call.id not in ids else f"call_{uuid.uuid4().hex[:12]}"
            ids.add(id)
            content.append({"toolUse": {"toolUseId": id, "name": call.name, "input": _read(call.arguments)}})
        # Some servers say that a reply with calls has simply ended.
        is_waiting = self.calls and self.stop_reason == "end_turn"
        return Reply(
            content=content,
            stop_reason="tool_use" if is_waiting else self.stop_reason,
            usage=self.usage,
            milliseconds=round((time.monotonic() - self.started) * 1000),
        )


def _read(arguments: str) -> Any:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(arguments or "{}"), dict):
            return value
    return arguments

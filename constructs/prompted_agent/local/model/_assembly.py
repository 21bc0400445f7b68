"""Puts a reply together from its fragments, whichever protocol brought them."""

from __future__ import annotations

import json
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.model._seam import Block, Reply


@dataclass
class Fragments:
    """One block of a reply: text, a thought or a call."""

    text: str = ""
    reasoning: str = ""
    signature: str = ""  # Claude wants it back with its reasoning
    redacted: bytes = b""
    id: str = ""
    name: str = ""
    arguments: str = ""  # JSON

    def read_arguments(self) -> Any:
        """The model's own text, where that is not a JSON object."""
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(self.arguments or "{}"), dict):
                return value
        return self.arguments


@dataclass
class Assembly:
    blocks: list[Fragments] = field(default_factory=list)
    stop_reason: str = ""
    usage: Mapping[str, int] = field(default_factory=dict)
    started: float = field(default_factory=time.monotonic)

    def start_block(self) -> Fragments:
        self.blocks.append(block := Fragments())
        return block

    def finish(self) -> Reply:
        milliseconds = round((time.monotonic() - self.started) * 1000)
        content = list(self._list_content())
        return Reply(
            content=content, stop_reason=self.stop_reason, usage=self.usage, milliseconds=milliseconds
        )

    def _list_content(self) -> Iterator[Block]:
        ids: set[str] = set()
        for block in self.blocks:
            if block.reasoning or block.signature:
                thought = {"text": block.reasoning, **drop_empty(signature=block.signature)}
                yield {"reasoningContent": {"reasoningText": thought}}
            if block.redacted:
                yield {"reasoningContent": {"redactedContent": block.redacted}}
            if block.text:
                yield {"text": block.text}
            if block.id or block.name or block.arguments:
                # Some servers give no id, or the same one to every call.
                ids.add(
                    id := block.id if block.id and block.id not in ids else f"call_{uuid.uuid4().hex[:12]}"
                )
                yield {"toolUse": {"toolUseId": id, "name": block.name, "input": block.read_arguments()}}

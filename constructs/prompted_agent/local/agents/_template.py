"""Fills a step's template, as it is deployed, into the prompt that its model is sent."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from prompted_agent.local.model import Block, Message, join_text, write_message
from prompted_agent.prompts import PLACEHOLDER
from prompted_agent.targets.agents.filling import fill_in

_SCRATCHPAD = "$agent_scratchpad$"
_SENT_KEYS = ("system", "messages", "anthropic_version")


class Template:
    def __init__(self, content: Any, filled: set[str]) -> None:
        """`content` is a JSON template's value, or text. `filled` names the placeholders of its family."""
        self._filled = filled
        self.is_text = not (isinstance(content, dict) and isinstance(content.get("messages"), list))
        if self.is_text:
            content = {"messages": [{"role": "user", "content": content}]}
        self._content: dict[str, Any] = content
        self._system = "\n".join(
            block["text"] for block in _read(content.get("system", "")) if "text" in block
        )
        self._messages: list[Message] = [
            {"role": message["role"], "content": _read(message["content"])} for message in content["messages"]
        ]

    @cached_property
    def placeholders(self) -> set[str]:
        texts = [self._system, *(join_text(message["content"]) for message in self._messages)]
        return self._filled.intersection(PLACEHOLDER.findall("\n".join(texts)))

    @property
    def prefill(self) -> str:
        last = self._messages[-1]
        return join_text(last["content"]).replace(_SCRATCHPAD, "") if last["role"] == "assistant" else ""

    def list_unsent(self) -> Iterator[str]:
        yield from (f"the key {key}" for key in self._content if key not in _SENT_KEYS)
        for content in (
            self._content.get("system"),
            *(each["content"] for each in self._content["messages"]),
        ):
            if isinstance(content, list) and len(_read(content)) < len(content):
                yield "a block that is not text"

    def fill(
        self, values: Mapping[str, str], earlier: Sequence[Message] = (), rounds: Sequence[Message] = ()
    ) -> tuple[str, list[Message]]:
        """The system text and the messages. `earlier` turns go before the question, and `rounds` after it."""
        asking = [
            n for n, message in enumerate(self._messages) if "$question$" in join_text(message["content"])
        ]
        question_at = asking[-1] if asking else 0
        messages: list[Message] = []
        for number, message in enumerate(self._messages):
            own = values
            if number == question_at and not self.is_text:
                messages += earlier
            if message["role"] == "assistant" and _SCRATCHPAD in join_text(message["content"]):
                messages += rounds
                own = {**values, "agent_scratchpad": ""}
            blocks = [
                {"text": self._fill_text(block["text"], own)} if "text" in block else block
                for block in message["content"]
            ]
            # No model takes a blank message.
            if join_text(blocks).strip():
                kept = [block for block in blocks if "text" not in block or block["text"].strip()]
                messages.append({"role": message["role"], "content": kept})
        return self._fill_text(self._system, values), messages or [write_message("user", '""')]

    def _fill_text(self, text: str, values: Mapping[str, str]) -> str:
        return "".join(fill_in(text, values, self._filled)[::2])


def _read(content: object) -> list[Block]:
    """Every family's shape of content, as the blocks of Converse."""
    blocks: list[Block] = []
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"text": str(text)}:
                blocks.append({"text": text})
            case {"cachePoint": point}:
                blocks.append({"cachePoint": point})
    return blocks

"""What a model is sent and what it replies. Both have the form of Bedrock's Converse, whoever answers."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypedDict

from prompted_agent.models import ModelRef
from prompted_agent.runtime import ServiceError
from prompted_agent.runtime.backends import Flight
from prompted_agent.runtime.conversation import WHOLE

Block = dict[str, Any]  # with one key, such as text, toolUse, toolResult or reasoningContent
JUDGE = "judge"  # as a request's step
# Where a caller may leave, as in `serve`, ending this flight drops the request that it waits for.
FLIGHT: ContextVar[Flight | None] = ContextVar("flight", default=None)


class Message(TypedDict):
    role: str
    content: list[Block]


class ToolDefinition(TypedDict):
    name: str
    description: str
    schema: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    step: str  # who asks, such as ORCHESTRATION or the judge
    model: str | None  # as the folder writes it
    answerer: ModelRef  # the model that is called
    is_named: bool  # the caller chose that one
    system: str = ""
    messages: Sequence[Message] = ()
    tools: Sequence[ToolDefinition] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # by their names in agent.toml
    fields: Mapping[str, Any] = field(default_factory=dict)  # the step's request_fields
    streams: bool = False

    @property
    def answerer_name(self) -> str:
        """The same in every region."""
        return self.answerer.id or self.answerer.text


@dataclass(frozen=True, kw_only=True)
class Reply:
    content: list[Block]
    stop_reason: str
    usage: Mapping[str, int] = field(default_factory=dict)  # empty where the server counts no tokens
    milliseconds: int = 0
    answered_by: str = ""  # if that is not known to be the model that was asked for

    @property
    def is_whole(self) -> bool:
        return self.stop_reason in WHOLE

    @property
    def text(self) -> str:
        return join_text(self.content)

    @property
    def reasoning(self) -> str:
        blocks = (block.get("reasoningContent", {}) for block in self.content)
        return "".join(block.get("reasoningText", {}).get("text", "") for block in blocks)

    @property
    def calls(self) -> list[dict[str, Any]]:
        """A call's `input` is the model's own text where that is not a JSON object."""
        return [block["toolUse"] for block in self.content if "toolUse" in block]


class PromptTooLong(ServiceError):
    """The model refused a prompt that does not fit its context."""


def write_message(role: str, text: str) -> Message:
    return {"role": role, "content": [{"text": text}]}


def join_text(blocks: Iterable[Block]) -> str:
    return "".join(block.get("text", "") for block in blocks)


def join_result(result: Mapping[str, Any]) -> str:
    return "".join(part.get("text") or json.dumps(part.get("json", "")) for part in result["content"])

"""Our seam to the model, in the form in which Strands calls one."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import replace
from typing import Any, NoReturn

from strands.models import Model
from strands.types.exceptions import ContextWindowOverflowException

from prompted_agent.local.model import (
    Message,
    ModelRequest,
    PromptTooLong,
    Reply,
    ToolDefinition,
    write_blocks,
)


class StrandsModel(Model):
    def __init__(self, start: ModelRequest, call: Callable[[ModelRequest], Reply]) -> None:
        self._start, self._call = start, call

    async def stream(
        self, messages: Any, tool_specs: Any = None, system_prompt: str | None = None, **_: Any
    ) -> AsyncIterator[Any]:
        sent: list[Message] = [{"role": each["role"], "content": list(each["content"])} for each in messages]
        tools: list[ToolDefinition] = [
            {"name": each["name"], "description": each["description"], "schema": each["inputSchema"]["json"]}
            for each in tool_specs or ()
        ]
        request = replace(self._start, system=system_prompt or "", messages=sent, tools=tools, streams=True)
        try:
            reply = self._call(request)  # it may block, since each question has an event loop to itself
        except PromptTooLong as error:
            raise ContextWindowOverflowException(str(error)) from error  # Strands shortens the history
        for event in _as_events(reply):
            yield event

    def get_config(self) -> dict[str, Any]:
        return {}

    def update_config(self, **settings: Any) -> NoReturn:
        raise NotImplementedError("A local run's settings come from its folder.")

    def structured_output(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise NotImplementedError("The client asks for typed answers itself.")


def _as_events(reply: Reply) -> Iterator[dict[str, Any]]:
    yield {"messageStart": {"role": "assistant"}}
    for block in reply.content:
        if (call := block.get("toolUse")) and not isinstance(call["input"], dict):
            block = {"toolUse": {**call, "input": {}}}
        yield from write_blocks([block])
    yield {"messageStop": {"stopReason": reply.stop_reason}}

"""A model on Bedrock, by Converse."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.model._assembly import Assembly, CallFragments
from prompted_agent.local.model._events import write_blocks
from prompted_agent.local.model._seam import Block, Model, ModelRequest, Reply, ToolDefinition
from prompted_agent.runtime import AgentConnectionError
from prompted_agent.runtime.backends import make_client, translated_errors, unless_throttled
from prompted_agent.runtime.inference import IN_CONVERSE
from prompted_agent.targets.chat import spell_as_request_field


class ConverseModel(Model):
    def __init__(self, region: str | None, session: Any, timeout: float) -> None:
        self._client = make_client("bedrock-runtime", "converse", region, session, timeout)

    @staticmethod
    def list_unsent(request: ModelRequest) -> list[str]:
        return ["top_k"] if "top_k" in request.settings and not _spell_top_k(request) else []

    def send(self, request: ModelRequest) -> Iterator[str | Reply]:
        parameters, reply = _write_request(request), Assembly()
        action = "InvokeModelWithResponseStream" if request.streams else "InvokeModel"
        advice = f"You need bedrock:{action} on the model, and access to it in this Region."
        with translated_errors(advice, runs_tools=False):
            if request.streams:
                response = unless_throttled(lambda: self._client.converse_stream(**parameters))
                with closing(response["stream"]) as events:
                    yield from _read_events(events, reply)
            else:
                response = unless_throttled(lambda: self._client.converse(**parameters))
                yield from _read_events(_as_events(response), reply)
        if not reply.stop_reason:
            raise AgentConnectionError("The model's reply broke off before its end. Try again.")
        yield reply.finish()

    def close(self) -> None:
        self._client.close()


def _spell_top_k(request: ModelRequest) -> dict[str, Any]:
    """Converse has no top-k of its own, and each family spells it differently."""
    if "top_k" not in request.settings:
        return {}
    return spell_as_request_field(request.answerer, "top_k", request.settings["top_k"])


def _write_request(request: ModelRequest) -> dict[str, Any]:
    takes_status = (request.answerer.id or "").startswith(("anthropic.", "amazon.nova"))
    messages = [
        {
            "role": message["role"],
            "content": [_write_block(each, takes_status) for each in message["content"]],
        }
        for message in request.messages
    ]
    return drop_empty(
        modelId=request.answerer.text,
        system=[{"text": request.system}] if request.system.strip() else None,
        messages=messages,
        toolConfig=drop_empty(tools=list(map(_write_tool, request.tools))),
        inferenceConfig=drop_empty(
            **{theirs: request.settings.get(ours) for ours, theirs in IN_CONVERSE.items()}
        ),
        additionalModelRequestFields={**_spell_top_k(request), **request.fields},
    )


def _write_tool(tool: ToolDefinition) -> dict[str, Any]:
    described = {"name": tool["name"], "description": tool["description"] or tool["name"]}
    return {"toolSpec": {**described, "inputSchema": {"json": tool["schema"]}}}


def _write_block(block: Block, takes_status: bool) -> Block:
    """Only Claude and Nova take a status on a tool's result."""
    if "toolResult" not in block or takes_status:
        return block
    return {"toolResult": {key: value for key, value in block["toolResult"].items() if key != "status"}}


def _as_events(response: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A whole reply as the events of a stream, so that one reader serves both."""
    yield from write_blocks(response.get("output", {}).get("message", {}).get("content", ()))
    yield {"messageStop": response}
    yield {"metadata": response}


def _read_events(events: Iterable[Mapping[str, Any]], reply: Assembly) -> Iterator[str]:
    for event in events:
        match event:
            case {"contentBlockStart": {"contentBlockIndex": index, "start": {"toolUse": call}}}:
                reply.calls[index] = CallFragments(call["toolUseId"], call["name"])
            case {"contentBlockDelta": {"contentBlockIndex": index, "delta": {"toolUse": call}}}:
                reply.calls[index].arguments += call["input"]
            case {"contentBlockDelta": {"delta": {"text": text}}}:
                reply.text += text
                yield text
            case {"contentBlockDelta": {"delta": {"reasoningContent": thought}}}:
                reply.reasoning += thought.get("text", "")
                reply.signature += thought.get("signature", "")
                reply.redacted_reasoning += thought.get("redactedContent", b"")
            case {"messageStop": {"stopReason": reason}}:
                reply.stop_reason = reason
            case {"metadata": {"usage": usage}}:
                reply.usage = {name: count for name, count in usage.items() if isinstance(count, int)}

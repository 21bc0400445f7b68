"""A model on Bedrock, by Converse."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

from prompted_agent.local.model._assembly import Assembly, Fragments
from prompted_agent.local.model._converse_request import Signatures, spell_top_k, write_request
from prompted_agent.local.model._events import write_blocks
from prompted_agent.local.model._model import Model, refuse_if_too_long
from prompted_agent.local.model._seam import ModelRequest, Reply
from prompted_agent.runtime import AgentConnectionError, ServiceError
from prompted_agent.runtime.backends import make_client, translated_errors, unless_throttled


class ConverseModel(Model):
    def __init__(self, region: str | None, session: Any, timeout: float) -> None:
        self._client = make_client("bedrock-runtime", "converse", region, session, timeout)
        self._signatures = Signatures()

    @staticmethod
    def list_unsent(request: ModelRequest) -> list[str]:
        return ["top_k"] if "top_k" in request.settings and not spell_top_k(request) else []

    def receive(self, request: ModelRequest) -> Iterator[str | Reply]:
        parameters, assembly = write_request(request, self._signatures), Assembly()
        try:
            yield from self._call(parameters, request.streams, assembly)
        except ServiceError as error:
            refuse_if_too_long(str(error).rstrip("."), "Shorten it, or what the tools return.")
            raise
        if not assembly.stop_reason:
            raise AgentConnectionError("The model's reply broke off before its end. Try again.")
        reply = assembly.finish()
        self._signatures.note(reply.content, parameters)
        yield reply

    def _call(self, parameters: Mapping[str, Any], streams: bool, assembly: Assembly) -> Iterator[str]:
        action = "InvokeModelWithResponseStream" if streams else "InvokeModel"
        advice = f"You need bedrock:{action} on the model, and access to it in this Region."
        with translated_errors(advice, runs_tools=False):
            if streams:
                response = unless_throttled(lambda: self._client.converse_stream(**parameters))
                with closing(response["stream"]) as events:
                    yield from _read_events(events, assembly)
            else:
                # As the events of a stream, so that one reader serves both.
                response = unless_throttled(lambda: self._client.converse(**parameters))
                blocks = write_blocks(response.get("output", {}).get("message", {}).get("content", ()))
                yield from _read_events(
                    [*blocks, {"messageStop": response}, {"metadata": response}], assembly
                )

    def close(self) -> None:
        self._client.close()


def _read_events(events: Iterable[Mapping[str, Any]], reply: Assembly) -> Iterator[str]:
    blocks: dict[int, Fragments] = defaultdict(reply.start_block)
    for event in events:
        match event:
            case {"contentBlockStart": {"contentBlockIndex": index, "start": {"toolUse": call}}}:
                blocks[index] = reply.start_block()
                blocks[index].id, blocks[index].name = call["toolUseId"], call["name"]
            case {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}:
                block, thought = blocks[index], delta.get("reasoningContent", {})
                block.arguments += delta.get("toolUse", {}).get("input", "")
                block.reasoning += thought.get("text", "")
                block.signature += thought.get("signature", "")
                block.redacted += thought.get("redactedContent", b"")
                if text := delta.get("text"):
                    block.text += text
                    yield text
            case {"messageStop": {"stopReason": reason}}:
                reply.stop_reason = reason
            case {"metadata": {"usage": usage}}:
                reply.usage = {name: count for name, count in usage.items() if isinstance(count, int)}

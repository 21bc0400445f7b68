"""Writes a request that Converse takes, whatever the model wrote earlier in the conversation."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.model._seam import Block, Message, ModelRequest, ToolDefinition, join_result
from prompted_agent.runtime.inference import IN_CONVERSE
from prompted_agent.targets.chat import spell_as_request_field

# Several other makers' models refuse the field. We cut every reply ourselves, so it only saves tokens.
_TAKE_STOPS = ("anthropic.", "amazon.")
_TAKE_A_STATUS = ("anthropic.", "amazon.nova")


class Signatures:
    """Claude signs a thought together with all that came before it, and refuses it after anything else."""

    def __init__(self) -> None:
        self._contexts: dict[int, set[int]] = defaultdict(set)

    def note(self, reply: Iterable[Block], request: Mapping[str, Any]) -> None:
        for signature in filter(None, map(_read_signature, reply)):
            self._contexts[hash(signature)].add(_hash_context(request))

    def holds(self, block: Block, before: Mapping[str, Any]) -> bool:
        """One that was not seen here comes from a recording, which answers only the same request."""
        if not (signature := _read_signature(block)):
            return False
        contexts = self._contexts.get(hash(signature))
        return contexts is None or _hash_context(before) in contexts


def _read_signature(block: Block) -> object:
    thought = block.get("reasoningContent", {})
    return thought.get("redactedContent") or thought.get("reasoningText", {}).get("signature")


def _hash_context(request: Mapping[str, Any]) -> int:
    """A prefill is no part of the history, so it does not count."""
    messages = request["messages"]
    messages = messages[:-1] if messages and messages[-1]["role"] == "assistant" else messages
    return hash(repr((request.get("system"), request.get("toolConfig"), messages)))


def spell_top_k(request: ModelRequest) -> dict[str, Any]:
    """Converse has no top-k of its own, and each family spells it differently."""
    if "top_k" not in request.settings:
        return {}
    return spell_as_request_field(request.answerer, "top_k", request.settings["top_k"])


def write_request(request: ModelRequest, signatures: Signatures) -> dict[str, Any]:
    model = request.answerer.id or ""
    settings = {theirs: request.settings.get(ours) for ours, theirs in IN_CONVERSE.items()}
    if not model.startswith(_TAKE_STOPS):
        del settings["stopSequences"]
    written = drop_empty(
        modelId=request.answerer.text,
        system=[{"text": request.system}] if request.system.strip() else None,
        toolConfig=drop_empty(tools=list(map(_write_tool, request.tools))),
        inferenceConfig=drop_empty(**settings),
        additionalModelRequestFields={**spell_top_k(request), **request.fields},
    )
    written["messages"], asked_at = [], _find_question(request.messages)
    for number, message in enumerate(request.messages):
        # A model needs back only the signed thoughts of the turn under way. DeepSeek takes none at all.
        keeps_thoughts = number > asked_at and "deepseek" not in request.answerer.text.lower()
        blocks = [
            block
            for block in message["content"]
            if "reasoningContent" not in block or (keeps_thoughts and signatures.holds(block, written))
        ]
        content = list(_write_blocks(blocks, bool(request.tools), model.startswith(_TAKE_A_STATUS)))
        written["messages"].append({"role": message["role"], "content": content or [{"text": '""'}]})
    return written


def _find_question(messages: Sequence[Message]) -> int:
    """The place of the user's last message that is not a tool's result."""
    own = (n for n, each in enumerate(messages) if each["role"] == "user")
    return max(
        (n for n in own if not any("toolResult" in each for each in messages[n]["content"])), default=0
    )


def _write_tool(tool: ToolDefinition) -> dict[str, Any]:
    described = {"name": tool["name"], "description": tool["description"] or tool["name"]}
    return {"toolSpec": {**described, "inputSchema": {"json": tool["schema"]}}}


def _write_blocks(blocks: Iterable[Block], has_tools: bool, takes_status: bool) -> Iterator[Block]:
    """Converse takes a call or a result only in a request that offers tools. In any other they are text."""
    for block in blocks:
        match block:
            case {"toolUse": call} if not has_tools:
                yield {"text": f"Call of {call['name']}: {json.dumps(call['input'], ensure_ascii=False)}"}
            case {"toolResult": result} if not has_tools:
                yield {"text": f"Result of the call: {join_result(result)}"}
            case {"toolUse": call}:
                name = re.sub(r"(?a)[^\w-]", "_", call["name"])[:64] or "_"
                given = call["input"] if isinstance(call["input"], dict) else {}
                yield {"toolUse": {**call, "name": name, "input": given}}
            case {"toolResult": result} if not takes_status:
                yield {"toolResult": {key: value for key, value in result.items() if key != "status"}}
            case {"text": text} if not text.strip():
                continue
            case _:
                yield block

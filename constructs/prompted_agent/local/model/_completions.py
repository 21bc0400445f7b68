"""Reads an OpenAI-compatible server's reply, whole or streamed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from prompted_agent.local.model._assembly import Assembly, Fragments
from prompted_agent.local.model._seam import join_text

# Any other word goes on as it is, and so is no whole ending.
_ENDINGS = {
    **dict.fromkeys(("stop", "eos", "eos_token"), "end_turn"),
    **dict.fromkeys(("length", "model_length"), "max_tokens"),
    **dict.fromkeys(("tool_calls", "function_call"), "tool_use"),
    "content_filter": "content_filtered",
}


class Completion(Assembly):
    def __init__(self) -> None:
        super().__init__()
        self.cached_tokens, self.model = 0, ""
        self._said, self._is_refusal = self.start_block(), False
        self._calls: dict[object, Fragments] = {}  # the latest at each index

    def add(self, chunk: Mapping[str, Any]) -> str:
        """Returns the text that is new."""
        self._count(chunk)
        self.model = self.model or str(chunk.get("model") or "")[:200]
        if not chunk["choices"]:
            return ""
        choice = chunk["choices"][0]
        message = choice.get("message") or choice.get("delta") or {}
        self._is_refusal = self._is_refusal or bool(message.get("refusal"))
        if reason := choice.get("finish_reason") or ("delta" not in choice and "unstated"):
            self._end(_ENDINGS.get(str(reason).lower(), str(reason)))
        self._said.reasoning += message.get("reasoning_content") or message.get("reasoning") or ""
        for call in message.get("tool_calls") or ():
            self._add_call(call, is_whole="delta" not in choice)
        content = message.get("content") or message.get("refusal") or ""
        text = content if isinstance(content, str) else join_text(content)
        self._said.text += text
        return text

    def _end(self, reason: str) -> None:
        """A later chunk's plain ending does not mend an earlier one's."""
        if self.stop_reason in ("", "end_turn", "tool_use"):
            self.stop_reason = "content_filtered" if self._is_refusal and reason == "end_turn" else reason

    def _add_call(self, call: Mapping[str, Any], *, is_whole: bool) -> None:
        function, index = call.get("function") or {}, call.get("index")
        id, name, arguments = (
            call.get("id") or "",
            function.get("name") or "",
            function.get("arguments") or "",
        )
        block = self._calls.get(index)
        # Some servers give every call the index 0, or none. Others repeat the name in each fragment.
        if block and name and block.name:
            is_finished = block.arguments and isinstance(block.read_arguments(), dict)
            is_whole = is_whole or bool((id and id != block.id) or (arguments and is_finished))
            is_whole = is_whole or name != block.name
        if block is None or is_whole:
            block = self._calls[index] = self.start_block()
        block.id, block.name = block.id or id, block.name or name
        block.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def _count(self, chunk: Mapping[str, Any]) -> None:
        used = chunk.get("usage") or {}
        read, written = used.get("prompt_tokens"), used.get("completion_tokens")
        if written is None and read and used.get("total_tokens"):
            written = used["total_tokens"] - read
        if read or written:
            read, written = int(read or 0), int(written or 0)
            self.usage = {"inputTokens": read, "outputTokens": written, "totalTokens": read + written}
        cached = (
            (used.get("prompt_tokens_details") or {}).get("cached_tokens"),
            (used.get("cache_read_input_tokens") or 0) + (used.get("cache_creation_input_tokens") or 0),
            used.get("prompt_cache_hit_tokens"),
            (chunk.get("timings") or {}).get("cache_n"),
        )
        self.cached_tokens = max(self.cached_tokens, *(int(each or 0) for each in cached))

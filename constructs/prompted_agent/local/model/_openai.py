"""A model behind an OpenAI-compatible server. It needs only the standard library."""

from __future__ import annotations

import json
import urllib.error
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.model._api_key import name_key_variable, read_key
from prompted_agent.local.model._assembly import Assembly, CallFragments
from prompted_agent.local.model._seam import Message, Model, ModelRequest, Reply, join_text
from prompted_agent.runtime import AccessDeniedError, AgentConnectionError, ServiceError, ThrottledError

_SETTINGS = {
    "temperature": "temperature",
    "top_p": "top_p",
    "max_tokens": "max_tokens",
    "stop_sequences": "stop",
}
_STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "tool_calls": "tool_use",
    "content_filter": "content_filtered",
}
_NO_KEY = (AccessDeniedError, "Put the server's key in {variable}.")
_REFUSALS = {401: _NO_KEY, 403: _NO_KEY, 429: (ThrottledError, "Ask fewer questions at once.")}
_OTHER_REFUSAL = (
    ServiceError,
    "Check the base URL, which often ends in /v1, and that the server has this model.",
)


class OpenAiModel(Model):
    def __init__(self, base_url: str, timeout: float) -> None:
        self._url = base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._timeout, self._opener = timeout, urllib.request.build_opener(_NoRedirects)

    @staticmethod
    def list_unsent(request: ModelRequest) -> list[str]:
        return [*(name for name in request.settings if name not in _SETTINGS), *request.fields]

    def send(self, request: ModelRequest) -> Iterator[str | Reply]:
        reply = Assembly()
        with self._post(_write_request(request)) as response:
            is_stream = response.headers.get_content_type() == "text/event-stream"
            for data in _read_server_sent_events(response) if is_stream else [response.read()]:
                try:
                    text = _read_completion(json.loads(data), reply)
                except (ValueError, LookupError, TypeError, AttributeError) as error:
                    raise ServiceError(
                        f"{self._url} did not answer with a chat completion: {_excerpt(data)}. Check the "
                        "base URL."
                    ) from error
                if text:
                    yield text
        if not reply.stop_reason:
            raise AgentConnectionError(f"No whole answer from {self._url}. Check that the server is up.")
        yield reply.finish()

    @contextmanager
    def _post(self, body: Mapping[str, Any]) -> Iterator[HTTPResponse]:
        headers = {"Content-Type": "application/json", "User-Agent": "prompted-agent"}
        variable = name_key_variable(self._url)
        if key := read_key(variable):
            headers["Authorization"] = f"Bearer {key}"
        try:
            request = urllib.request.Request(self._url, json.dumps(body).encode(), headers)
            with self._opener.open(request, timeout=self._timeout) as response:
                yield response
        except urllib.error.HTTPError as error:
            kind, advice = _REFUSALS.get(error.code, _OTHER_REFUSAL)
            with error:
                said = _excerpt(error.read(300))
            raise kind(
                f"{self._url} answered {error.code}: {said}. {advice.format(variable=variable)}"
            ) from error
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise AgentConnectionError(
                f"No answer from {self._url} ({cause}). Check that the server is up."
            ) from error


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would turn the POST into a GET, and take the key along to the other host."""

    def redirect_request(self, *arguments: Any, **keywords: Any) -> None:
        return None


def _write_request(request: ModelRequest) -> dict[str, Any]:
    system = [{"role": "system", "content": request.system}] if request.system.strip() else []
    functions = [
        {"name": tool["name"], "description": tool["description"], "parameters": tool["schema"]}
        for tool in request.tools
    ]
    streaming = {"stream": True, "stream_options": {"include_usage": True}} if request.streams else {}
    return streaming | drop_empty(
        model=request.answerer.text,
        messages=[*system, *(each for message in request.messages for each in _write_messages(message))],
        tools=[{"type": "function", "function": function} for function in functions],
        **{theirs: request.settings.get(ours) for ours, theirs in _SETTINGS.items()},
    )


def _write_messages(message: Message) -> Iterator[dict[str, Any]]:
    """Here each tool's result is a message of its own."""
    calls = []
    for block in message["content"]:
        if result := block.get("toolResult"):
            text = "".join(part.get("text") or json.dumps(part.get("json", "")) for part in result["content"])
            yield {"role": "tool", "tool_call_id": result["toolUseId"], "content": text}
        elif call := block.get("toolUse"):
            function = {"name": call["name"], "arguments": json.dumps(call["input"], ensure_ascii=False)}
            calls.append({"id": call["toolUseId"], "type": "function", "function": function})
    if (text := join_text(message["content"])) or calls:
        yield {"role": message["role"], "content": text, **drop_empty(tool_calls=calls)}


def _read_server_sent_events(response: HTTPResponse) -> Iterator[bytes]:
    for line in response:
        if line.startswith(b"data:") and (data := line[5:].strip()) not in (b"", b"[DONE]"):
            yield data


def _read_completion(completion: Mapping[str, Any], reply: Assembly) -> str:
    """Add a whole completion to the reply, or one chunk of a stream. Returns the text that is new."""
    if used := completion.get("usage"):
        read, written = int(used["prompt_tokens"]), int(used["completion_tokens"])
        reply.usage = {"inputTokens": read, "outputTokens": written, "totalTokens": read + written}
    if not completion["choices"]:
        return ""
    choice = completion["choices"][0]
    if reason := choice.get("finish_reason") or ("message" in choice and "stop"):
        reply.stop_reason = _STOP_REASONS.get(reason, reason)
    message = choice.get("message") or choice.get("delta") or {}
    reply.reasoning += message.get("reasoning_content") or message.get("reasoning") or ""
    for call in message.get("tool_calls") or ():
        index = call.get("index", len(reply.calls)) if "delta" in choice else len(reply.calls)
        fragments, function = reply.calls.setdefault(index, CallFragments()), call.get("function") or {}
        arguments = function.get("arguments") or ""
        fragments.id = call.get("id") or fragments.id
        fragments.name = function.get("name") or fragments.name
        fragments.arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)
    content = message.get("content") or ""
    text = content if isinstance(content, str) else join_text(content)
    reply.text += text
    return text


def _excerpt(data: bytes) -> str:
    return " ".join(data[:300].decode(errors="replace").split()) or "nothing"

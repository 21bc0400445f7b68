"""A model behind an OpenAI-compatible server."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.model._api_key import name_key_variable, read_key
from prompted_agent.local.model._completions import Completion
from prompted_agent.local.model._model import Model, refuse_if_too_long
from prompted_agent.local.model._seam import Message, ModelRequest, Reply, join_result, join_text
from prompted_agent.runtime import (
    AccessDeniedError,
    AgentConnectionError,
    AgentError,
    ServiceError,
    ThrottledError,
)

# Stop sequences are not among them. Some servers refuse them, and some stop in the middle of the reasoning.
_SENT = ("temperature", "top_p", "max_tokens")
_RAISE_THE_CONTEXT = (
    "Raise the server's context, as with OLLAMA_CONTEXT_LENGTH or --ctx-size, or shorten the prompt."
)
# What a refusal mentions, and what to do about that.
_ADVICE = {
    "prefill|(last|final) (message|role)|end with a user": (
        "The template ends with the start of the model's reply, which this server does not take. Switch "
        "its thinking off, or remove that prefill."
    ),
    "temperature|top_p|max_(completion_)?tokens": "Change that setting, or list it in inference.unset.",
    "tool": "Use a model that takes tools, and have the server offer them.",
    "model": "Give --model a name that the server has.",
}
_LEAST_JUDGED, _USUAL_CHARACTERS_A_TOKEN, _MOST_CHARACTERS_A_TOKEN = 2000, 4.5, 10
_CONTEXT_SIZES = {2**power for power in range(11, 21)}


def name_servers_model(reported: str) -> str:
    return f"{reported or 'an unnamed model'} on a server"


class OpenAiModel(Model):
    def __init__(self, base_url: str, timeout: float) -> None:
        from prompted_agent.local.model._transport import Transport  # a replay has no need of urllib3

        self._url = base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._transport = Transport(self._url, timeout)
        self._name_for_limit = "max_tokens"

    @staticmethod
    def list_unsent(request: ModelRequest) -> list[str]:
        return [
            *(name for name in request.settings if name not in (*_SENT, "stop_sequences")),
            *request.fields,
        ]

    def receive(self, request: ModelRequest) -> Iterator[str | Reply]:
        body, reply = _write_request(request, self._name_for_limit), Completion()
        key = read_key(name_key_variable(self._url))
        with self._transport.post(body, {"Authorization": f"Bearer {key}"} if key else {}) as response:
            status, said = response.status, ""
            if status == 200:
                for data in _split_events(response):
                    yield self._read(data, reply)
            else:
                said = _excerpt(response.read(2000))
        if status in (400, 422) and "max_tokens" in body and _refuses_its_name(said):
            self._name_for_limit = "max_completion_tokens"  # as OpenAI's reasoning models want
            yield from self.receive(request)
            return
        if status != 200:
            raise self._explain_refusal(status, said)
        if not reply.stop_reason:
            raise AgentConnectionError(f"No whole answer from {self._url}. See the server's log.")
        self._require_whole_prompt(body, reply)
        # A server that is asked for a Bedrock id may answer with whichever model it has loaded.
        yield replace(reply.finish(), answered_by="" if request.is_named else name_servers_model(reply.model))

    def close(self) -> None:
        self._transport.close()

    def _read(self, data: bytes, reply: Completion) -> str:
        try:
            if not (chunk := json.loads(data)).get("error"):
                return reply.add(chunk)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ServiceError(
                f"{self._url} did not answer with a chat completion: {_excerpt(data)}. Check the base URL."
            ) from error
        said = _excerpt(json.dumps(chunk["error"], ensure_ascii=False).encode(errors="replace"))
        refuse_if_too_long(said, _RAISE_THE_CONTEXT)
        raise ServiceError(f"{self._url} failed while it answered: {said}. See the server's log.")

    def _explain_refusal(self, status: int, said: str) -> AgentError:
        start = f"{self._url} answered {status}: {said}."
        if status in (401, 403):
            return AccessDeniedError(f"{start} Put the server's key in {name_key_variable(self._url)}.")
        if status == 429:
            return ThrottledError(f"{start} It was asked four times. Check your quota, or use fewer --jobs.")
        if status < 400:
            return ServiceError(
                f"{start} A redirect is not followed. Give the final address as the base URL."
            )
        if status in (404, 405):
            advice = "Check the base URL, which often ends in /v1, and that the server has this model."
            return ServiceError(f"{start} {advice}")
        refuse_if_too_long(said, _RAISE_THE_CONTEXT)
        # Some servers refuse a request with 500.
        known = (text for words, text in _ADVICE.items() if status <= 500 and re.search(words, said, re.I))
        return ServiceError(f"{start} {next(known, 'See the log of the server, which is up.')}")

    def _require_whole_prompt(self, body: Mapping[str, Any], reply: Completion) -> None:
        """Some servers cut a prompt to fit their context, and say so only by their count."""
        characters = sum(len(" ".join(each["content"].split())) for each in body["messages"])
        tokens = reply.usage.get("inputTokens", 0) + reply.cached_tokens
        # A count that is exactly a context's usual size is unlikely to be chance, so less is enough there.
        most = _USUAL_CHARACTERS_A_TOKEN if tokens in _CONTEXT_SIZES else _MOST_CHARACTERS_A_TOKEN
        if characters > _LEAST_JUDGED and 0 < tokens < characters / most:
            raise ServiceError(
                f"{self._url} counted {tokens:,} tokens for a prompt of {characters:,} characters, so it has "
                f"cut the prompt. {_RAISE_THE_CONTEXT}"
            )


def _refuses_its_name(said: str) -> bool:
    """As against a value of max_tokens that is too large."""
    return "max_tokens" in said and bool(re.search("(?i)unsupported|not support|unrecognized|unknown", said))


def _write_request(request: ModelRequest, name_for_limit: str) -> dict[str, Any]:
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
        **{name_for_limit if name == "max_tokens" else name: request.settings.get(name) for name in _SENT},
    )


def _write_messages(message: Message) -> Iterator[dict[str, Any]]:
    """Here each tool's result is a message of its own."""
    calls = []
    for block in message["content"]:
        if result := block.get("toolResult"):
            yield {"role": "tool", "tool_call_id": result["toolUseId"], "content": join_result(result)}
        elif call := block.get("toolUse"):
            function = {"name": call["name"], "arguments": json.dumps(call["input"], ensure_ascii=False)}
            calls.append({"id": call["toolUseId"], "type": "function", "function": function})
    if (text := join_text(message["content"])) or calls:
        yield {"role": message["role"], "content": text, **drop_empty(tool_calls=calls)}


def _split_events(response: Any) -> Iterator[bytes]:
    """The data of each server-sent event as it arrives, or else the whole body."""
    if not response.headers.get("Content-Type", "").lower().startswith("text/event-stream"):
        yield response.read()
        return
    rest = b""
    for arrived in chain(iter(partial(response.read1, 65536), b""), [b"\n"]):
        *lines, rest = (rest + arrived).split(b"\n")
        for line in lines:
            if line.startswith(b"data:") and (data := line[5:].strip()) not in (b"", b"[DONE]"):
                yield data


def _excerpt(data: bytes) -> str:
    return " ".join(data[:500].decode(errors="replace").split()) or "nothing"

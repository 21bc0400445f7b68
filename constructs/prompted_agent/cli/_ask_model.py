"""Sends one prompt straight to a model: by Bedrock's Converse, or to an OpenAI-compatible server."""

from __future__ import annotations

import json
import os
import time
import urllib.error
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any

from prompted_agent.runtime import (
    AgentConnectionError,
    Answer,
    ConfigurationError,
    ServiceError,
    TraceStep,
    Usage,
)
from prompted_agent.runtime.backends import (
    TIMEOUT,
    make_client,
    read_usage,
    translated_errors,
    unless_throttled,
)
from prompted_agent.runtime.conversation import Transcript, prompt_step

_CONVERSE = {
    "temperature": "temperature",
    "top_p": "topP",
    "max_tokens": "maxTokens",
    "stop_sequences": "stopSequences",
}
_OPENAI = {
    "temperature": "temperature",
    "top_p": "top_p",
    "max_tokens": "max_tokens",
    "stop_sequences": "stop",
}


@dataclass(frozen=True)
class Prompt:
    system: str
    question: str
    model: str
    inference: Mapping[str, Any]


def top_k_fields(model: str, top_k: int) -> dict[str, Any] | None:
    """Converse has no top-k of its own, and each family spells it differently."""
    if "amazon.nova" in model:
        return {"inferenceConfig": {"topK": top_k}}
    return {"top_k": top_k} if "anthropic." in model else None


def ask_bedrock(prompt: Prompt) -> Answer:
    region = (
        prompt.model.split(":")[3]
        if prompt.model.startswith("arn:aws") and prompt.model.count(":") > 3
        else None
    )
    client = make_client("bedrock-runtime", "converse", region, None, TIMEOUT)
    request = {
        "modelId": prompt.model,
        "system": [{"text": prompt.system}],
        "messages": [{"role": "user", "content": [{"text": prompt.question}]}],
        "inferenceConfig": _renamed(prompt.inference, _CONVERSE),
        "additionalModelRequestFields": "top_k" in prompt.inference
        and top_k_fields(prompt.model, prompt.inference["top_k"]),
    }
    started = time.monotonic()
    with translated_errors(
        "You need bedrock:InvokeModel on the model, and access to it in this Region.", runs_tools=False
    ):
        reply = unless_throttled(lambda: client.converse(**{key: v for key, v in request.items() if v}))
    blocks = reply.get("output", {}).get("message", {}).get("content", [])
    thoughts = [
        block.get("reasoningContent", {}).get("reasoningText", {}).get("text", "") for block in blocks
    ]
    text = "".join(block.get("text", "") for block in blocks)
    return _answer(prompt, started, text, "".join(thoughts), read_usage(reply), reply.get("stopReason"))


def ask_server(prompt: Prompt, base_url: str) -> Answer:
    url = base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    messages = [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.question}]
    started = time.monotonic()
    data = _post(url, {"model": prompt.model, "messages": messages, **_renamed(prompt.inference, _OPENAI)})
    try:
        reply = json.loads(data)
        choice, used = reply["choices"][0], reply.get("usage")
        message, reason = choice["message"], choice.get("finish_reason")
        usage = Usage(int(used["prompt_tokens"]), int(used["completion_tokens"])) if used else None
        thought = str(message.get("reasoning_content") or message.get("reasoning") or "")
        text = message.get("content") or ""
        if not isinstance(text, str):
            text = "".join(block.get("text", "") for block in text)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ServiceError(
            f"{url} did not answer with a chat completion: {_excerpt(data)}. Check --base-url."
        ) from error
    reason = {"stop": "end_turn", "length": "max_tokens"}.get(str(reason), reason)
    return _answer(prompt, started, text, thought, usage, reason)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would turn the POST into a GET, and take the key along to the other host."""

    def redirect_request(self, *arguments: Any, **keywords: Any) -> None:
        return None


def _post(url: str, body: Mapping[str, Any]) -> bytes:
    headers = {"Content-Type": "application/json", "User-Agent": "prompted-agent"}
    if key := os.environ.get("OPENAI_API_KEY", "").strip():
        if not (key.isascii() and key.isprintable()):
            raise ConfigurationError("OPENAI_API_KEY has a character that no key has. Set it again.")
        headers["Authorization"] = f"Bearer {key}"
    try:
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT) as response:
            return bytes(response.read())
    except urllib.error.HTTPError as error:
        advice = (
            "Put the server's key in OPENAI_API_KEY."
            if error.code in (401, 403)
            else "Check --base-url, which often ends in /v1, and that the server has this --model."
        )
        with error:
            raise ServiceError(
                f"{url} answered {error.code}: {_excerpt(error.read(300))}. {advice}"
            ) from error
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise AgentConnectionError(f"No answer from {url} ({cause}). Check that the server is up.") from error


def _excerpt(data: bytes) -> str:
    return " ".join(data[:300].decode(errors="replace").split()) or "nothing"


def _renamed(inference: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {theirs: inference[ours] for ours, theirs in names.items() if ours in inference}


def _answer(
    prompt: Prompt, started: float, text: str, thought: str, usage: Usage | None, stop_reason: str | None
) -> Answer:
    transcript = Transcript()
    transcript.record(prompt_step(prompt.system, prompt.question, prompt.model, **prompt.inference))
    transcript.record(
        TraceStep("reply", usage=usage, milliseconds=round((time.monotonic() - started) * 1000))
    )
    if thought:
        transcript.record(TraceStep("reasoning", thought))
    transcript.say(text)
    transcript.flush()
    transcript.stop_reason = stop_reason
    return transcript.answer(session="")

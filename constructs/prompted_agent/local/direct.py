"""Sends one prompt straight to a model: by Converse, or to an OpenAI-compatible server. Internal."""

import json
import os
import time
import urllib.error
import urllib.request
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any, NamedTuple

from prompted_agent.files import drop_empty
from prompted_agent.findings import UsageError
from prompted_agent.models import ModelRef
from prompted_agent.runtime import (
    AgentConnectionError,
    Answer,
    ConfigurationError,
    Event,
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
from prompted_agent.runtime.conversation import (
    Backend,
    Caller,
    Exchange,
    Request,
    Result,
    Transcript,
    converse,
    prompt_step,
    wait_for_answer,
)
from prompted_agent.runtime.prompts import RenderedPrompts, join_prompt
from prompted_agent.targets.chat import ChatSpec, spell_as_request_field

_CONVERSE = {
    "temperature": "temperature",
    "top_p": "topP",
    "max_tokens": "maxTokens",
    "stop_sequences": "stopSequences",
}
OPENAI_NAMES = {
    "temperature": "temperature",
    "top_p": "top_p",
    "max_tokens": "max_tokens",
    "stop_sequences": "stop",
}


class _Reply(NamedTuple):
    text: str
    thought: str
    usage: Usage | None
    stop_reason: str | None


class DirectModel(Backend):
    """A model by itself: no tools, no session, and one reply for each question."""

    is_remote = False

    def __init__(self, model: str, inference: Mapping[str, Any], left_out: Sequence[str]) -> None:
        self.name = model
        self.model, self.left_out = model, left_out  # the settings that there is no way to send
        self.inference = {name: value for name, value in inference.items() if name not in left_out}

    @abstractmethod
    def send(self, system: str, question: str) -> _Reply: ...

    def ask(self, system: str, question: str, added_text: str) -> Answer:
        request = Request(question=question, session="", added_text=added_text)
        return wait_for_answer(converse(Caller(self, RenderedPrompts(system)), request))

    def start_exchange(self, request: Request, transcript: Transcript, system: str) -> Exchange:
        system = join_prompt(system, request.added_text)
        transcript.record(prompt_step(system, request.question, self.model, **self.inference))
        return _OneReply({"system": system, "question": request.question}, transcript)

    @contextmanager
    def open_stream(self, parameters: dict[str, Any]) -> Iterator[list[dict[str, Any]]]:
        started = time.monotonic()
        reply = self.send(**parameters)
        yield [{"reply": reply, "milliseconds": round((time.monotonic() - started) * 1000)}]


class _OneReply(Exchange):
    def __init__(self, parameters: dict[str, Any], transcript: Transcript) -> None:
        self._parameters, self._transcript = parameters, transcript

    def build_request(self, results: Sequence[Result]) -> dict[str, Any]:
        return self._parameters

    def read_event(self, event: Mapping[str, Any]) -> Iterator[Event]:
        text, thought, usage, self._transcript.stop_reason = event["reply"]
        yield self._transcript.record(TraceStep("reply", usage=usage, milliseconds=event["milliseconds"]))
        if thought:
            yield self._transcript.record(TraceStep("reasoning", thought))
        yield from self._transcript.say(text)


class BedrockModel(DirectModel):
    def __init__(self, spec: ChatSpec, model: ModelRef) -> None:
        if not model.has_converse:
            raise UsageError(
                f"Converse does not serve {model.id}. Pass Bedrock's OpenAI endpoint as --base-url."
            )
        # Converse has no top-k of its own, and each family spells it differently.
        has_no_way = "top_k" in spec.inference and not spell_as_request_field(model, "top_k", 0)
        super().__init__(model.text, spec.inference, ["top_k"] if has_no_way else [])
        self._region, self._fields = model.region, spec.build_request_fields(model, ["top_k"])

    def send(self, system: str, question: str) -> _Reply:
        client = make_client("bedrock-runtime", "converse", self._region, None, TIMEOUT)
        request = drop_empty(
            modelId=self.model,
            system=[{"text": system}],
            messages=[{"role": "user", "content": [{"text": question}]}],
            inferenceConfig=rename_settings(self.inference, _CONVERSE),
            additionalModelRequestFields=self._fields,
        )
        advice = "You need bedrock:InvokeModel on the model, and access to it in this Region."
        with translated_errors(advice, runs_tools=False):
            reply = unless_throttled(lambda: client.converse(**request))
        blocks = reply.get("output", {}).get("message", {}).get("content", [])
        thoughts = (
            block.get("reasoningContent", {}).get("reasoningText", {}).get("text", "") for block in blocks
        )
        text = "".join(block.get("text", "") for block in blocks)
        return _Reply(text, "".join(thoughts), read_usage(reply), reply.get("stopReason"))


class ServedModel(DirectModel):
    """A model behind an OpenAI-compatible server."""

    def __init__(self, spec: ChatSpec | None, model: str, base_url: str) -> None:
        inference, fields = (spec.inference, spec.build_request_fields(None, ())) if spec else ({}, {})
        super().__init__(
            model, inference, [*(name for name in inference if name not in OPENAI_NAMES), *fields]
        )
        self._url = base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"

    def send(self, system: str, question: str) -> _Reply:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        data = _post(
            self._url,
            {"model": self.model, "messages": messages, **rename_settings(self.inference, OPENAI_NAMES)},
        )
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
                f"{self._url} did not answer with a chat completion: {_excerpt(data)}. Check --base-url."
            ) from error
        return _Reply(
            text, thought, usage, {"stop": "end_turn", "length": "max_tokens"}.get(str(reason), reason)
        )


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


def rename_settings(inference: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {theirs: inference[ours] for ours, theirs in names.items() if ours in inference}

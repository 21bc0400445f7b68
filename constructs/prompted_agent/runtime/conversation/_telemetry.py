"""Spans by OpenTelemetry's GenAI conventions, where its API is installed."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Any

from prompted_agent.runtime._errors import ConfirmationRequired
from prompted_agent.runtime._values import Answer, Trace, TraceStep
from prompted_agent.runtime.conversation._exchange import Call, Request
from prompted_agent.runtime.conversation._loop import Caller, Conversation
from prompted_agent.runtime.conversation._transcript import total_usage
from prompted_agent.runtime.tools import Outcome

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


class Observer:
    """Watches one question. This one records nothing."""

    def __init__(self, request: Request) -> None:
        self.request = request

    def watch_tool(self, call: Call) -> AbstractContextManager[Callable[[Outcome], None]]:
        return nullcontext(lambda outcome: None)

    def end(self, conversation: Conversation, result: Answer | BaseException) -> None:
        """Called once, however the question ends."""


def start_observer(caller: Caller, request: Request) -> Observer:
    api = _load_api()
    return _SpanObserver(api, caller, request) if api else Observer(request)


@cache
def _load_api() -> Any:
    try:
        return import_module("opentelemetry.trace")
    except ImportError:
        return None


class _SpanObserver(Observer):
    """The agent's span is current only while a tool runs: a stream yields to code that is no part of it."""

    def __init__(self, api: Any, caller: Caller, request: Request) -> None:
        backend = caller.backend
        self._api, self._tracer = api, api.get_tracer("prompted_agent")
        self._has_text = caller.records_text or os.environ.get(_CAPTURE, "").lower() in (
            "true",
            "span_only",
            "span_and_event",
        )
        self._common = {
            "gen_ai.agent.name": backend.name,
            "gen_ai.conversation.id": request.session,
            "session.id": backend.name_session(request),  # as in AgentCore's own spans
        }
        self._run_here: set[str] = set()
        attributes = {
            **self._common,
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.output.type": "json" if request.output else "text",
            **{f"prompted_agent.variant.{key}": value for key, value in request.variants.items()},
        }
        if backend.is_remote:
            attributes |= {"gen_ai.provider.name": "aws.bedrock", "gen_ai.agent.id": backend.arn}
        if self._has_text:
            attributes["gen_ai.input.messages"] = _write_message("user", request.question)
        kind = api.SpanKind.CLIENT if backend.is_remote else api.SpanKind.INTERNAL
        self._span = self._tracer.start_span(f"invoke_agent {backend.name}", kind=kind, attributes=attributes)
        self._parent = api.set_span_in_context(self._span)
        headers: dict[str, str] = {}
        propagation = import_module("opentelemetry.trace.propagation.tracecontext")
        propagation.TraceContextTextMapPropagator().inject(headers, self._parent)
        super().__init__(replace(request, trace_context=headers))

    @contextmanager
    def watch_tool(self, call: Call) -> Iterator[Callable[[Outcome], None]]:
        self._run_here.add(call.name)
        span = self._start_tool(call.name, call.id, call.arguments, "function", None)
        # An exception's message may hold the user's text.
        with self._api.use_span(span, True, record_exception=False, set_status_on_exception=False):
            yield lambda outcome: self._note_result(span, outcome.text, outcome.failed)

    def end(self, conversation: Conversation, result: Answer | BaseException) -> None:
        span, trace = self._span, conversation.trace
        if span.is_recording():
            if conversation.system:
                digest = hashlib.sha256(conversation.system.encode(errors="replace")).hexdigest()
                span.set_attribute("prompted_agent.prompt.digest", digest[:16])
            if trace.version:
                span.set_attribute("gen_ai.agent.version", trace.version)
            self._add_tools_of_the_service(trace)
            usage = total_usage(trace)
            span.set_attributes(
                {
                    "gen_ai.usage.input_tokens": usage.input_tokens,
                    "gen_ai.usage.output_tokens": usage.output_tokens,
                    "gen_ai.usage.cache_read.input_tokens": usage.cache_read_tokens,
                    "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
                }
            )
            self._note_ending(result)
        span.end()

    def _note_ending(self, result: Answer | BaseException) -> None:
        if isinstance(result, Answer):
            reason = result.stop_reason
            if self._has_text:
                message = _write_message("assistant", result.text, finish_reason=reason)
                self._span.set_attribute("gen_ai.output.messages", message)
        elif isinstance(result, ConfirmationRequired):
            reason = "approval_required"
        elif isinstance(result, Exception):
            reason = "error"
            self._fail(self._span, getattr(result, "code", "") or type(result).__name__)
        else:
            reason = "cancelled"
        self._span.set_attribute("gen_ai.response.finish_reasons", [reason])

    def _add_tools_of_the_service(self, trace: Trace) -> None:
        """Their times are those at which the caller learned of the call and of the result."""
        calls: dict[str, TraceStep] = {}
        for step in trace:
            if step.kind == "tool_call":
                calls[step.call_id] = step
            elif step.kind == "tool_result" and (call := calls.pop(step.call_id, None)):
                if call.name in self._run_here or step.details.get("refused"):
                    continue
                span = self._start_tool(
                    call.name, call.call_id, call.details, "extension", _to_nanoseconds(call)
                )
                self._note_result(span, step.content, bool(step.details.get("failed")))
                span.end(_to_nanoseconds(step))

    def _start_tool(self, name: str, id: str, arguments: Any, kind: str, start: int | None) -> Any:
        attributes = {
            **self._common,
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": id,
            "gen_ai.tool.type": kind,
        }
        if self._has_text:
            attributes["gen_ai.tool.call.arguments"] = json.dumps(arguments, ensure_ascii=False, default=str)
        return self._tracer.start_span(
            f"execute_tool {name}", self._parent, attributes=attributes, start_time=start
        )

    def _note_result(self, span: Any, text: str, failed: bool) -> None:
        if failed:
            self._fail(span, "tool_error")
        if self._has_text:
            span.set_attribute("gen_ai.tool.call.result", text)

    def _fail(self, span: Any, kind: str) -> None:
        span.set_attribute("error.type", kind)
        span.set_status(self._api.StatusCode.ERROR)


def _write_message(role: str, text: str, **more: str) -> str:
    return json.dumps(
        [{"role": role, "parts": [{"type": "text", "content": text}], **more}], ensure_ascii=False
    )


def _to_nanoseconds(step: TraceStep) -> int | None:
    return None if step.timestamp is None else int(step.timestamp * 1e9)

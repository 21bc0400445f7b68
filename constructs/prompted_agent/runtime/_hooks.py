"""The Lambda side of a harness's hook."""

from __future__ import annotations

import inspect
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime._values import Usage
from prompted_agent.runtime.tools import run_to_end

_MAX_REASON = 1024


@dataclass(frozen=True, kw_only=True)
class HookEvent:
    """What a harness tells a hook. It names no user and no endpoint, and fields of other events are empty.

    `is_truncated` says that the service cut the context to 64 KiB, so that a rule may not see all of it.
    """

    event: str
    name: str = ""
    id: str = ""
    harness_arn: str = ""
    session_id: str = ""
    messages: Sequence[Mapping[str, Any]] = ()
    tool_name: str = ""
    tool_type: str = ""
    tool_use_id: str = ""
    tool_input: Mapping[str, Any] = field(default_factory=dict)
    tool_result: Any = None
    error: Any = None
    stop_reason: str = ""
    usage: Usage | None = None
    is_truncated: bool = False

    @property
    def text(self) -> str:
        """The text of this request's messages."""
        blocks = (block for message in self.messages for block in message.get("content", ()))
        return "\n".join(block["text"] for block in blocks if "text" in block)


def hook_handler(
    function: Callable[[HookEvent], bool | str | Awaitable[bool | str | None] | None],
    *,
    allow_truncated: bool = False,
) -> Callable[[Any, Any], dict[str, str]]:
    """A Lambda handler for a hook, also one that an SNS topic or an event bus delivers.

        handler = hook_handler(lambda event: "Not that order." if event.tool_input.get("id") == 13 else None)

    The function returns None or True to allow, and False or a reason to deny. An exception counts as the
    hook's `failure_mode`. A truncated event is denied without calling it, unless `allow_truncated`.
    """

    def handler(received: Any, context: Any = None) -> dict[str, str]:
        payload, can_deny = _unwrap(received)
        event = _read_event(payload)
        if event.is_truncated and can_deny and not allow_truncated:
            return {
                "decision": "deny",
                "reason": "This is too large for the hook to check. Send less at once.",
            }
        verdict = function(event)
        if inspect.isawaitable(verdict):
            verdict = run_to_end(verdict)
        if not isinstance(verdict, bool | str | None) or verdict == "allow":
            raise ConfigurationError(
                f"A hook returns None, True, False or a reason to deny, not {verdict!r:.80}."
            )
        if verdict is None or verdict is True:
            return {"decision": "allow"}
        return {"decision": "deny", "reason": verdict[:_MAX_REASON]} if verdict else {"decision": "deny"}

    return handler


def _unwrap(received: Any) -> tuple[Any, bool]:
    """The event, and whether anyone waits for the decision."""
    match received:
        case {"event": str(), "context": dict()}:
            return received, True
        case {"Records": [{"Sns": {"Message": str(message)}}]}:
            return json.loads(message), False
        case {"detail": {"event": str()} as detail}:
            return detail, False
    raise ConfigurationError(
        'This is not a hook\'s event. To try one, send {"event": NAME, "context": {...}}.'
    )


def _read_event(payload: Mapping[str, Any]) -> HookEvent:
    context = payload.get("context") or {}
    # A field that is too large is replaced by a table with these two keys.
    cut = [
        key
        for key, value in context.items()
        if isinstance(value, dict) and value.get("truncated") is True and "preview" in value
    ]
    usage = context.get("usage")
    return HookEvent(
        event=payload["event"],
        name=payload.get("name", ""),
        id=payload.get("hookEventId", ""),
        harness_arn=payload.get("harnessArn", ""),
        session_id=payload.get("sessionId", ""),
        messages=() if "messages" in cut else context.get("messages") or (),
        tool_name=context.get("toolName", ""),
        tool_type=context.get("toolType", ""),
        tool_use_id=context.get("toolUseId", ""),
        tool_input=context.get("toolInput") or {},
        tool_result=context.get("toolResult"),
        error=context.get("error"),
        stop_reason=context.get("stopReason", ""),
        usage=Usage(usage.get("inputTokens", 0), usage.get("outputTokens", 0)) if usage else None,
        is_truncated=bool(cut or context.get("truncated")),
    )

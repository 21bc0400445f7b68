"""What a tool may know of the call that it serves."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """Passed to a tool's parameter of this type, which the model never sees.

    Change the two dictionaries in place. On Bedrock Agents `session_attributes` last for the session
    and `prompt_session_attributes` for the turn. A harness has neither: they arrive empty, and what a
    tool puts there is not kept.

    `call_id` is the same whenever one call is delivered again, so a tool can store it to act only once.
    `context` and `memory_id` are what the question came with. A Lambda tool gets none of these three.
    """

    session_id: str | None = None
    session_attributes: dict[str, str] = field(default_factory=dict)
    prompt_session_attributes: dict[str, str] = field(default_factory=dict)
    lambda_context: Any = None
    call_id: str | None = None
    context: Any = field(default=None, repr=False)
    memory_id: str | None = None


def as_attributes(values: Mapping[str, Any] | None) -> dict[str, str]:
    """The service takes only strings, and refuses the whole message for one number."""
    return {
        str(key): json.dumps(value, default=str) if isinstance(value, bool | list | dict) else str(value)
        for key, value in (values or {}).items()
        if value is not None
    }

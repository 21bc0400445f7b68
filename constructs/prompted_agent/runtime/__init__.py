"""What runs beside a deployed agent: its client and its tools. It imports with the standard library alone."""

from typing import TYPE_CHECKING

from prompted_agent import _on_first_use

if TYPE_CHECKING:
    from prompted_agent.runtime._errors import (
        AccessDeniedError,
        AgentConnectionError,
        AgentError,
        ConfigurationError,
        ConfirmationRequired,
        IncompleteAnswerError,
        InvalidOutputError,
        MissingToolError,
        NotFoundError,
        ServiceError,
        ThrottledError,
    )
    from prompted_agent.runtime._hooks import HookEvent, hook_handler
    from prompted_agent.runtime._values import (
        Answer,
        Citation,
        Event,
        File,
        Finished,
        Source,
        TextDelta,
        ToolCall,
        Trace,
        TraceStep,
        Usage,
    )
    from prompted_agent.runtime.clients import AgentClient
    from prompted_agent.runtime.clients.asynchronous import AsyncAgentClient
    from prompted_agent.runtime.tools import ToolContext, ToolError, needs_approval, tool_handler

# A tool's cold start, and `check`, do not pay for the client.
_HOMES = {
    "_hooks": "HookEvent hook_handler",
    "clients": "AgentClient",
    "clients.asynchronous": "AsyncAgentClient",
    "_errors": """
        AccessDeniedError AgentConnectionError AgentError ConfigurationError ConfirmationRequired
        IncompleteAnswerError InvalidOutputError MissingToolError NotFoundError ServiceError
        ThrottledError""",
    "_values": "Answer Citation Event File Finished Source TextDelta ToolCall Trace TraceStep Usage",
    "tools": "ToolContext ToolError needs_approval tool_handler",
}

__all__ = [
    "AccessDeniedError", "AgentClient", "AgentConnectionError", "AgentError", "Answer", "AsyncAgentClient",
    "Citation", "ConfigurationError", "ConfirmationRequired", "Event", "File", "Finished", "HookEvent",
    "IncompleteAnswerError", "InvalidOutputError", "MissingToolError", "NotFoundError", "ServiceError",
    "Source", "TextDelta", "ThrottledError", "ToolCall", "ToolContext", "ToolError", "Trace", "TraceStep",
    "Usage", "hook_handler", "needs_approval", "tool_handler",
]  # fmt: skip

if not TYPE_CHECKING:
    __getattr__ = _on_first_use(__name__, _HOMES)
    __dir__ = __all__.copy

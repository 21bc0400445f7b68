"""What runs beside a deployed agent: its client and its tools. It imports with the standard library alone."""

from typing import TYPE_CHECKING

from prompted_agent import _on_first_use

if TYPE_CHECKING:
    from prompted_agent.runtime._client import AgentClient
    from prompted_agent.runtime._errors import (
        AccessDeniedError,
        AgentConnectionError,
        AgentError,
        ConfigurationError,
        ConfirmationRequired,
        IncompleteAnswerError,
        MissingToolError,
        NotFoundError,
        ServiceError,
        ThrottledError,
    )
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
    from prompted_agent.runtime.tools import ToolContext, tool_handler

# A tool's cold start, and `check`, do not pay for the client.
_HOMES = {
    "AccessDeniedError": "_errors",
    "AgentClient": "_client",
    "AgentConnectionError": "_errors",
    "AgentError": "_errors",
    "Answer": "_values",
    "Citation": "_values",
    "ConfigurationError": "_errors",
    "ConfirmationRequired": "_errors",
    "Event": "_values",
    "File": "_values",
    "Finished": "_values",
    "IncompleteAnswerError": "_errors",
    "MissingToolError": "_errors",
    "NotFoundError": "_errors",
    "ServiceError": "_errors",
    "Source": "_values",
    "TextDelta": "_values",
    "ThrottledError": "_errors",
    "ToolCall": "_values",
    "ToolContext": "tools",
    "Trace": "_values",
    "TraceStep": "_values",
    "Usage": "_values",
    "tool_handler": "tools",
}

__all__ = [
    "AccessDeniedError",
    "AgentClient",
    "AgentConnectionError",
    "AgentError",
    "Answer",
    "Citation",
    "ConfigurationError",
    "ConfirmationRequired",
    "Event",
    "File",
    "Finished",
    "IncompleteAnswerError",
    "MissingToolError",
    "NotFoundError",
    "ServiceError",
    "Source",
    "TextDelta",
    "ThrottledError",
    "ToolCall",
    "ToolContext",
    "Trace",
    "TraceStep",
    "Usage",
    "tool_handler",
]

if not TYPE_CHECKING:
    __getattr__ = _on_first_use(__name__, _HOMES)
    __dir__ = __all__.copy

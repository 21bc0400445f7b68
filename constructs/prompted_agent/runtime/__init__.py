"""What runs beside a deployed agent: its client and its tools. It imports with the standard library alone."""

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
from prompted_agent.runtime._handler import tool_handler
from prompted_agent.runtime._tool_context import ToolContext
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

"""What the run-time side raises.

AgentError
├── ConfigurationError        a wrong ARN, argument, tool or environment (also a ValueError)
│   └── MissingToolError
├── ServiceError              AWS said no, before or during the stream
│   ├── AccessDeniedError
│   ├── NotFoundError
│   └── ThrottledError
├── AgentConnectionError      no connection, a cut one, or too long a silence
├── IncompleteAnswerError     the agent stopped short of an answer
│   └── InvalidOutputError
└── ConfirmationRequired      a call waits for a person
"""

from prompted_agent.runtime._values import ToolCall, Trace


class AgentError(Exception):
    """Any failure. Once a question is under way, `text` and `trace` hold what had arrived.

    Where tools ran but their results were not delivered, `AgentClient.resume(pending)` sends them again
    without running anything. Otherwise `pending` is empty.
    """

    arn: str | None = None
    session: str | None = None
    text: str = ""
    trace: Trace = Trace()
    pending: str = ""
    stop_reason: str | None = None  # the service's last one


class ConfigurationError(AgentError, ValueError):
    """The caller's code or environment has to change."""


class MissingToolError(ConfigurationError):
    """The agent asked the caller to run a tool that the client was not given."""

    names: tuple[str, ...] = ()


class ServiceError(AgentError):
    """AWS refused or failed. `code` is its name for the error, such as `ValidationException`."""

    code: str = ""


class AccessDeniedError(ServiceError):
    """The caller or the agent's role lacks a permission, or the credentials are not valid."""


class NotFoundError(ServiceError):
    """The agent, or something that it uses, does not exist."""


class ThrottledError(ServiceError):
    """A rate or a quota was exceeded."""


class AgentConnectionError(AgentError):
    """The connection could not be made, broke, or stayed silent for longer than `timeout`."""


class IncompleteAnswerError(AgentError):
    """The agent ran into a limit, or ended with no answer."""


class InvalidOutputError(IncompleteAnswerError):
    """The answer is not the value that `output=` asked for, and could not be repaired."""


class ConfirmationRequired(AgentError):
    """`calls` wait for a decision. Keep `pending` on the server, and pass it to `AgentClient.resume`."""

    calls: tuple[ToolCall, ...] = ()

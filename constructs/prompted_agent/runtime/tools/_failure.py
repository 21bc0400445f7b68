"""What a model is told of an exception. A message can hold a secret, and the model can repeat it."""

from __future__ import annotations

_MAX_MESSAGE = 1000


class ToolError(Exception):
    """Raise it in a tool to tell the model what went wrong. Of any other exception it gets only the type."""


def describe_failure(tool: str, error: BaseException) -> str:
    if isinstance(error, ToolError) and (message := str(error).strip()):
        return f"{tool} failed: {message[:_MAX_MESSAGE]}"
    return f"{tool} failed with {type(error).__name__}"

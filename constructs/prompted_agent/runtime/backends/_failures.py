"""Turns the errors of botocore and urllib3 into ours, each with its advice."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from prompted_agent.runtime._errors import (
    AccessDeniedError,
    AgentConnectionError,
    AgentError,
    ConfigurationError,
    NotFoundError,
    ServiceError,
    ThrottledError,
)

PAUSES = (0.5, 1.0, 2.0)  # before a throttled request is sent again
MAY_HAVE_RUN = "The question was not sent again, because a tool may have run."
_CREDENTIALS = (AccessDeniedError, "Renew the AWS credentials, or choose others with AWS_PROFILE.")
_BY_CODE: dict[str, tuple[type[ServiceError], str]] = {
    "ExpiredTokenException": _CREDENTIALS,
    "InvalidSignatureException": _CREDENTIALS,
    "UnrecognizedClientException": _CREDENTIALS,
    "ResourceNotFoundException": (NotFoundError, "Check the id, and that the credentials are its account's."),
    "ThrottlingException": (ThrottledError, "If this is frequent, have the quota raised. Ask again later."),
    "ServiceQuotaExceededException": (
        ThrottledError,
        "If this is frequent, have the quota raised. Ask again later.",
    ),
    "DependencyFailedException": (ServiceError, "A tool or the model failed: see the tool's log."),
    "RuntimeClientError": (ServiceError, "Check the harness's role, its model's quota and its log."),
    "ValidationException": (ServiceError, "Correct what it names: the same request would fail again."),
    "ConflictException": (ServiceError, "Let the session's previous question finish first."),
}
# What fails inside an agent or a harness arrives under one of these codes, with its own name in the message.
_WRAPPERS = ("RuntimeClientError", "DependencyFailedException")
_INNER: tuple[tuple[str, tuple[type[ServiceError], str]], ...] = (
    (
        "[Tt]hrottl(ing|ed)Exception|TooManyRequests|ServiceQuotaExceeded|RateLimitError",
        _BY_CODE["ThrottlingException"],
    ),
    (
        "[Aa]ccessDenied|is not authorized to perform",
        (AccessDeniedError, "The agent's own role lacks that right. A new one takes some seconds to spread."),
    ),
)
# These arrive under several codes.
_BY_MESSAGE = (
    (
        r"expected toolResult blocks|tool_use.{0,40}without.{0,10}tool_result",
        "This session holds a tool call with no result, and stays broken. Start a new session.",
    ),
    (
        "Inline function result is missing",
        "This session waits for the result of a client tool. Resume the `pending` that holds the call, "
        "or start a new session. Ask one question at a time in each.",
    ),
    (
        "Read timed out",
        "The agent's own call of its model or of a tool timed out, so the client's timeout does not help. "
        "Ask for less at once, or make the tool faster.",
    ),
    (
        "Cannot summarize",
        "The conversation is too large for the model, and has too few messages to summarize. Make the tools "
        "return less, or have the harness truncate with a sliding window, which is its default.",
    ),
    (
        "aws-marketplace|marketplace subscription",
        "An account's first call of this model starts a one-time AWS Marketplace subscription. Have an "
        "administrator call the model once. The role needs no further rights.",
    ),
    (
        "Too many tokens per day",
        "The account's daily quota of tokens for this model is used up, or is 0, as it can be in a new "
        "account, where waiting does not help. Look it up in Service Quotas, under Amazon Bedrock, and "
        "have AWS Support raise it.",
    ),
    (
        "Agents is in Maintenance Mode",
        "This AWS account is closed to Bedrock Agents, as is every account that had not used it before "
        "2026-07-30. Run the folder without --inline, and deploy it with PromptedHarness.",
    ),
    ("use.case details", "Anthropic asks each account for a one-time form. Send it in the Bedrock console."),
)


@contextmanager
def translated_errors(when_denied: str = "", *, runs_tools: bool = True) -> Iterator[None]:
    """Turn the errors of botocore and urllib3, which raises its own in mid-stream, into ours."""
    try:
        yield
    except Exception as error:
        if ours := _translate(error, when_denied, runs_tools):
            raise ours from error
        raise


def _translate(error: Any, when_denied: str, runs_tools: bool) -> AgentError | None:
    repeat = "Ask again if the tools can safely run twice." if runs_tools else "Try again."
    unsent = MAY_HAVE_RUN if runs_tools else repeat
    boto, urllib3 = import_module("botocore.exceptions"), import_module("urllib3.exceptions")
    if isinstance(error, boto.ClientError):
        code = read_code(error)
        said = error.response.get("Error", {}).get("Message") or "no reason was given"
        kind, advice = _BY_CODE.get(code, (ServiceError, repeat))
        if code in ("AccessDeniedException", "UnauthorizedException"):
            kind, advice = AccessDeniedError, when_denied
        elif code in _WRAPPERS:
            kind, advice = next((each for name, each in _INNER if re.search(name, said)), (kind, advice))
        advice = next((text for pattern, text in _BY_MESSAGE if re.search(pattern, said, re.I)), advice)
        ours = kind(f"{code or 'AWS failed'}: {_shorten(said).rstrip('.')}. {advice}")
        ours.code = code
        return ours
    if isinstance(error, boto.ReadTimeoutError | urllib3.ReadTimeoutError):
        return AgentConnectionError(
            f"Nothing arrived within the timeout{': raise it' * runs_tools}. {unsent}"
        )
    if isinstance(error, boto.ConnectionError):
        return AgentConnectionError(f"{error}. Check the network and the Region.")
    from prompted_agent.runtime.backends._botocore import PARSER_ERRORS

    if isinstance(error, (boto.HTTPClientError, urllib3.HTTPError, *PARSER_ERRORS)):
        return AgentConnectionError(f"The connection broke ({type(error).__name__}). {unsent}")
    if isinstance(error, boto.NoCredentialsError):
        return ConfigurationError("No AWS credentials were found. Sign in, or set AWS_PROFILE.")
    if isinstance(error, boto.NoRegionError):
        return ConfigurationError("No AWS Region is set. Set AWS_REGION.")
    return ConfigurationError(_shorten(str(error))) if isinstance(error, boto.BotoCoreError) else None


def _shorten(message: str) -> str:
    """AWS and botocore may quote a whole request."""
    return message if len(message) <= 1000 else f"{message[:600]} … {message[-300:]}"


def read_code(error: Any) -> str:
    # Within a stream, the same codes start in lower case.
    code = str(error.response.get("Error", {}).get("Code") or "")
    return {"429": "ThrottlingException", "403": "AccessDeniedException", "401": "AccessDeniedException"}.get(
        code, code[:1].upper() + code[1:]
    )

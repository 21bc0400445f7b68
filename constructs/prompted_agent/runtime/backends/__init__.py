"""A backend for each service. It owns its protocol, its client, its errors and its advice."""

from prompted_agent.runtime.backends._agents import AgentsExchange
from prompted_agent.runtime.backends._agents_trace import TRACE_PARTS, TRACE_STAGES, read_usage
from prompted_agent.runtime.backends._arn import choose_backend
from prompted_agent.runtime.backends._aws import (
    TIMEOUT,
    BearerToken,
    make_client,
    unless_throttled,
)
from prompted_agent.runtime.backends._failures import translated_errors
from prompted_agent.runtime.backends._harness import CUT_SHORT, HarnessBackend, HarnessExchange

__all__ = [
    "CUT_SHORT", "TIMEOUT", "TRACE_PARTS", "TRACE_STAGES", "AgentsExchange", "BearerToken", "HarnessBackend",
    "HarnessExchange", "choose_backend", "make_client", "read_usage", "translated_errors", "unless_throttled",
]  # fmt: skip

"""A backend for each service. It owns its protocol, its client, its errors and its advice."""

from prompted_agent.runtime.backends._agents import AgentsBackend, AgentsExchange, name_session
from prompted_agent.runtime.backends._agents_trace import TRACE_PARTS, TRACE_STAGES, NumberText, read_usage
from prompted_agent.runtime.backends._arn import choose_backend
from prompted_agent.runtime.backends._aws import TIMEOUT, BearerToken, make_client, unless_throttled
from prompted_agent.runtime.backends._failures import translated_errors
from prompted_agent.runtime.backends._harness import HarnessBackend, HarnessExchange
from prompted_agent.runtime.backends._in_flight import Flight

__all__ = [
    "TIMEOUT", "TRACE_PARTS", "TRACE_STAGES", "AgentsBackend", "AgentsExchange", "BearerToken", "Flight",
    "HarnessBackend", "HarnessExchange", "NumberText", "choose_backend", "make_client", "name_session",
    "read_usage", "translated_errors", "unless_throttled",
]  # fmt: skip

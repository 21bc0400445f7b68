"""A loopback stand-in for the services that an agent is called through.

with Server() as server:          # and put server.environment in the environment
    server.queue(Agents.says("Sun", "ny"))
    AgentClient(Agents.arn).ask("Weather?")
    Agents.question(server.requests[0])
"""

from runtime_support.server import BUSY, CUT, Json, Server, event, failure, refusal
from runtime_support.services import (
    Agents,
    Harness,
    chat_completion,
    chat_stream,
    converse_calls,
    converse_reply,
    read_chat,
    read_converse,
    says_after_retrieving,
)

__all__ = [
    "BUSY",
    "CUT",
    "Agents",
    "Harness",
    "Json",
    "Server",
    "chat_completion",
    "chat_stream",
    "converse_calls",
    "converse_reply",
    "event",
    "failure",
    "read_chat",
    "read_converse",
    "refusal",
    "says_after_retrieving",
]

"""The clients. They read a caller's arguments, and hand a request to a driver."""

from prompted_agent.runtime.clients._base import Client, ClientOptions, find_caller, with_caller
from prompted_agent.runtime.clients._sync import AgentClient

__all__ = ["AgentClient", "Client", "ClientOptions", "find_caller", "with_caller"]

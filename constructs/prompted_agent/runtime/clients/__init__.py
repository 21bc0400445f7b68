"""The clients. They read a caller's arguments, and hand a request to a driver."""

from prompted_agent.runtime.clients._base import Client, ClientOptions
from prompted_agent.runtime.clients._sync import AgentClient, open_client

__all__ = ["AgentClient", "Client", "ClientOptions", "open_client"]

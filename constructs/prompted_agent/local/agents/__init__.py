"""Bedrock Agents for a folder that is not deployed: our copy of its loop, or the service itself. Internal."""

from prompted_agent.local.agents._backend import LocalAgentsBackend
from prompted_agent.local.agents._inline import InlineBackend

__all__ = ["InlineBackend", "LocalAgentsBackend"]

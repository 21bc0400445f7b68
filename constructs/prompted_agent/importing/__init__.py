"""Turns an existing agent or harness into a prompt folder, and the call that deploys it."""

from prompted_agent.importing._agents import SavedAgent, read_agents
from prompted_agent.importing._result import convert
from prompted_agent.importing._service import fetch_agent, fetch_harness

__all__ = ["SavedAgent", "convert", "fetch_agent", "fetch_harness", "read_agents"]

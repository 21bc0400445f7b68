"""Turns an existing agent or harness into a prompt folder, and the call that deploys it."""

from prompted_agent.importing._agents import SavedAgent
from prompted_agent.importing._result import convert
from prompted_agent.importing._source import find_agents
from prompted_agent.importing._template import TakenTemplate, read_template

__all__ = ["SavedAgent", "TakenTemplate", "convert", "find_agents", "read_template"]

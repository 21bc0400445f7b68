"""Turns an existing agent into a prompt folder, and the call that deploys it."""

from prompted_agent.importing._agents import SavedAgent, read_agents
from prompted_agent.importing._folder import FolderFiles
from prompted_agent.importing._service import fetch_agent
from prompted_agent.importing._snippet import Snippet

__all__ = ["FolderFiles", "SavedAgent", "Snippet", "fetch_agent", "read_agents"]

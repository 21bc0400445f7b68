"""Bedrock Agents for a folder that is not deployed: our copy of its loop, or the service itself. Internal."""

from prompted_agent.local.agents._inline import InlineService
from prompted_agent.local.agents._service import AgentsService

__all__ = ["AgentsService", "InlineService"]

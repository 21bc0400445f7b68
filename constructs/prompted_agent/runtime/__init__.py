"""What runs beside a deployed agent. It imports with the standard library alone."""

from prompted_agent.runtime._tool_context import ToolContext

__all__ = ["ToolContext"]

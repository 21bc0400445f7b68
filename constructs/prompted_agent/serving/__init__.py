"""A folder behind InvokeAgent or InvokeHarness on loopback, for `prompted-agent serve`. Internal."""

from prompted_agent.serving._folder import ServedFolder
from prompted_agent.serving._operations import OPERATIONS
from prompted_agent.serving._server import serve

__all__ = ["OPERATIONS", "ServedFolder", "serve"]

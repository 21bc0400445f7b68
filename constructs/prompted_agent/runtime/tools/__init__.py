"""Python functions as tools: their signatures, their arguments, and running them."""

from prompted_agent.runtime.tools._arguments import WrongArguments
from prompted_agent.runtime.tools._context import ToolContext, as_attributes
from prompted_agent.runtime.tools._handler import function_result, tool_handler
from prompted_agent.runtime.tools._limits import describe_limits
from prompted_agent.runtime.tools._signature import read_parameters, tool_name
from prompted_agent.runtime.tools._toolbox import Outcome, Toolbox, run_to_end

__all__ = [
    "Outcome", "ToolContext", "Toolbox", "WrongArguments", "as_attributes", "describe_limits",
    "function_result", "read_parameters", "run_to_end", "tool_handler", "tool_name",
]  # fmt: skip

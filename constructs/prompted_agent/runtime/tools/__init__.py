"""Python functions as tools: their signatures, their arguments, and running them."""

from prompted_agent.runtime.tools._approval import is_marked_for_approval, needs_approval
from prompted_agent.runtime.tools._arguments import WrongArguments, convert_value, read_float
from prompted_agent.runtime.tools._context import ToolContext, as_attributes
from prompted_agent.runtime.tools._decorators import find_registration, find_strands_tool, is_from
from prompted_agent.runtime.tools._failure import ToolError
from prompted_agent.runtime.tools._handler import function_result, tool_handler
from prompted_agent.runtime.tools._limits import describe_limits
from prompted_agent.runtime.tools._shapes import NotCarried, read_parameter
from prompted_agent.runtime.tools._signature import read_parameters, tool_name
from prompted_agent.runtime.tools._toolbox import Outcome, Toolbox, report_failure, run_to_end

__all__ = [
    "NotCarried", "Outcome", "ToolContext", "ToolError", "Toolbox", "WrongArguments", "as_attributes",
    "convert_value", "describe_limits", "find_registration", "find_strands_tool", "function_result",
    "is_from", "is_marked_for_approval", "needs_approval", "read_float", "read_parameter", "read_parameters",
    "report_failure", "run_to_end", "tool_handler", "tool_name",
]  # fmt: skip

"""The one seam between a local run and its model. Internal."""

from prompted_agent.local.model._budget import Budget, Limits, OutOfBudget
from prompted_agent.local.model._converse import ConverseModel
from prompted_agent.local.model._events import write_blocks
from prompted_agent.local.model._model import Model
from prompted_agent.local.model._openai import OpenAiModel, name_servers_model
from prompted_agent.local.model._seam import (
    FLIGHT,
    JUDGE,
    Block,
    Message,
    ModelRequest,
    PromptTooLong,
    Reply,
    ToolDefinition,
    join_text,
    write_message,
)

__all__ = [
    "FLIGHT", "JUDGE", "Block", "Budget", "ConverseModel", "Limits", "Message", "Model", "ModelRequest",
    "OpenAiModel", "OutOfBudget", "PromptTooLong", "Reply", "ToolDefinition", "join_text",
    "name_servers_model", "write_blocks", "write_message",
]  # fmt: skip

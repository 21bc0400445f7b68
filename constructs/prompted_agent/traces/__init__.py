"""Reads saved traces, and finds the words in their prompts and replies."""

from prompted_agent.traces._conversation import join_turns
from prompted_agent.traces._file import parse_trace
from prompted_agent.traces._text import (
    find_instruction,
    leaked_reasoning,
    read_prompt,
    read_reply,
    read_tools,
)

__all__ = [
    "find_instruction", "join_turns", "leaked_reasoning", "parse_trace", "read_prompt", "read_reply",
    "read_tools",
]  # fmt: skip

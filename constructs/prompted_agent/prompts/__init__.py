"""Reads prompt folders into plain values, and builds templates from them. Internal."""

from prompted_agent.prompts._layers import PromptSources as PromptSources
from prompted_agent.prompts._source import read_text as read_text

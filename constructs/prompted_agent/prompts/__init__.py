"""Reads prompt folders into plain values, and builds templates from them. Internal."""

from prompted_agent.prompts._inference import API_NAMES, SAMPLING, default_inference, extra_request_fields
from prompted_agent.prompts._layers import STRATEGIES, PromptSources, strategy_files, strategy_named
from prompted_agent.prompts._listing import entries, is_jinja, list_folder
from prompted_agent.prompts._load import NO_INSTRUCTION, ReadOptions, load
from prompted_agent.prompts._options import Inference, Step
from prompted_agent.prompts._parts import PARSER_TAG, paragraphs
from prompted_agent.prompts._piece import Piece
from prompted_agent.prompts._plan import Plan, Prompts, StepPlan, Target
from prompted_agent.prompts._settings import UNKNOWN
from prompted_agent.prompts._step_loader import MAX_TEMPLATE
from prompted_agent.prompts._steps import (
    ALL_PLACEHOLDERS,
    ESSENTIAL,
    KNOWLEDGE_BASE,
    MEMORY,
    OFF_BY_DEFAULT,
    ORCHESTRATION,
    PLACEHOLDER,
    PLACEHOLDERS,
    POST_PROCESSING,
    PRE_PROCESSING,
    ROUTING,
    STEPS,
    step_named,
)
from prompted_agent.prompts._variables import SPEAKERS, check_value
from prompted_agent.prompts._writing import write_new_files

__all__ = [
    "ALL_PLACEHOLDERS", "API_NAMES", "ESSENTIAL", "KNOWLEDGE_BASE", "MAX_TEMPLATE", "MEMORY",
    "NO_INSTRUCTION", "OFF_BY_DEFAULT", "ORCHESTRATION", "PARSER_TAG", "PLACEHOLDER", "PLACEHOLDERS",
    "POST_PROCESSING", "PRE_PROCESSING", "ROUTING", "SAMPLING", "SPEAKERS", "STEPS", "STRATEGIES", "UNKNOWN",
    "Inference", "Piece", "Plan", "PromptSources", "Prompts", "ReadOptions", "Step", "StepPlan", "Target",
    "check_value", "default_inference", "entries", "extra_request_fields", "is_jinja", "list_folder", "load",
    "paragraphs", "step_named", "strategy_files", "strategy_named", "write_new_files",
]  # fmt: skip

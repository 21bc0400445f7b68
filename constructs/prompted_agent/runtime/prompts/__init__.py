"""Rendered prompts: choosing a request's text, and finding them in a connected function."""

from prompted_agent.runtime.prompts._connection import connected_arn, connected_prompts
from prompted_agent.runtime.prompts._rendered import (
    BUNDLE_FOLDER,
    HARNESS_SERVICES,
    MODELS_FOLDER,
    REQUEST_ATTRIBUTE,
    RenderedPrompts,
    arn_variable,
    bundle_variable,
    slot_variable,
)
from prompted_agent.runtime.prompts._selection import (
    Variants,
    added_text,
    choose_variants,
    context_values,
    join_prompt,
)

__all__ = [
    "BUNDLE_FOLDER", "HARNESS_SERVICES", "MODELS_FOLDER", "REQUEST_ATTRIBUTE", "RenderedPrompts", "Variants",
    "added_text", "arn_variable", "bundle_variable", "choose_variants", "connected_arn", "connected_prompts",
    "context_values", "join_prompt", "slot_variable",
]  # fmt: skip

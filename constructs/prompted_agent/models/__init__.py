"""What is known of each model: one data table, and its look-up."""

from prompted_agent.models._embeddings import DEFAULT_EMBEDDING, EMBEDDINGS, count_dimensions
from prompted_agent.models._lookup import (
    KNOWN,
    PREFIXES,
    ModelRef,
    list_profiles,
    look_up,
    other_purpose,
    prefixes_for,
)
from prompted_agent.models._table import (
    CLAUDE_3_5,
    CLAUDE_4,
    LLAMA,
    NOVA,
    SAMPLING,
    SONNET,
    UNTUNED,
    Family,
    Model,
)

__all__ = [
    "CLAUDE_3_5", "CLAUDE_4", "DEFAULT_EMBEDDING", "EMBEDDINGS", "KNOWN", "LLAMA", "NOVA", "PREFIXES",
    "SAMPLING", "SONNET", "UNTUNED", "Family", "Model", "ModelRef", "count_dimensions", "list_profiles",
    "look_up", "other_purpose", "prefixes_for",
]  # fmt: skip

"""A local run's stand-in for a knowledge base: the same files, searched by keyword. Internal."""

from prompted_agent.local.documents._base import (
    LocalBase,
    Passage,
    explain_unsearchable,
    list_differences,
    name_unread,
)

__all__ = ["LocalBase", "Passage", "explain_unsearchable", "list_differences", "name_unread"]

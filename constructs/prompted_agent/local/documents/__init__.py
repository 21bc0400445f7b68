"""A local run's stand-in for a knowledge base: the same files, searched by keyword. Internal."""

from prompted_agent.local.documents._base import (
    LocalBase,
    Passage,
    explain_unsearchable,
    list_differences,
    name_unread,
)
from prompted_agent.local.documents._index import Index

__all__ = ["Index", "LocalBase", "Passage", "explain_unsearchable", "list_differences", "name_unread"]

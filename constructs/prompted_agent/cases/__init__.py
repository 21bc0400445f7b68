"""Regression cases: `load_cases` gives a folder's cases to pytest."""

from prompted_agent import _show_as_public
from prompted_agent.cases._loading import Case, load_cases

__all__ = ["Case", "load_cases"]

_show_as_public(__name__, [Case])

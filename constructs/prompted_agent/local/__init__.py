"""Runs a folder without deploying it."""

from prompted_agent import _show_as_public
from prompted_agent.local._agent import LocalAgent

__all__ = ["LocalAgent"]

_show_as_public(__name__, [LocalAgent])

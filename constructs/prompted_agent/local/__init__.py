"""Runs a folder without deploying it."""

from prompted_agent.local._agent import LocalAgent

__all__ = ["LocalAgent"]

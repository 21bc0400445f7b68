"""Finds the sentences of a prompt that its cases guard, by leaving each out. Internal."""

from prompted_agent.local.coverage._trials import Trials

__all__ = ["Trials"]

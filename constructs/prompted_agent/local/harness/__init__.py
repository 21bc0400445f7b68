"""A harness for a folder that is not deployed. Internal."""

from prompted_agent.local.harness._backend import LocalHarnessBackend

__all__ = ["LocalHarnessBackend"]

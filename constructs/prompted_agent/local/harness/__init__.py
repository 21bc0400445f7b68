"""A harness for a folder that is not deployed. Internal."""

from prompted_agent.local.harness._service import HarnessService

__all__ = ["HarnessService"]

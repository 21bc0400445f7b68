"""`PromptedHarness`."""

from prompted_agent.cdk.harness._endpoint import HarnessEndpoint
from prompted_agent.cdk.harness._harness import PromptedHarness, PromptedHarnessOptions

__all__ = ["HarnessEndpoint", "PromptedHarness", "PromptedHarnessOptions"]

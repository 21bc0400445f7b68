"""`PromptedHarness`."""

from prompted_agent.cdk.harness._harness import PromptedHarness, PromptedHarnessOptions

__all__ = ["PromptedHarness", "PromptedHarnessOptions"]

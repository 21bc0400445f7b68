"""`PromptedHarness`."""

from prompted_agent.cdk.harness._endpoint import HarnessEndpoint
from prompted_agent.cdk.harness._harness import PromptedHarness
from prompted_agent.cdk.harness._options import PromptedHarnessOptions

__all__ = ["HarnessEndpoint", "PromptedHarness", "PromptedHarnessOptions"]

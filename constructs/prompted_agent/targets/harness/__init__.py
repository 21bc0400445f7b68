"""AgentCore Harness."""

from prompted_agent.targets.harness._arguments import HarnessArguments
from prompted_agent.targets.harness._properties import build_harness_properties
from prompted_agent.targets.harness._spec import HarnessSpec
from prompted_agent.targets.harness._tools import GatewayTarget, build_harness_tools, list_gateway_targets

__all__ = [
    "GatewayTarget", "HarnessArguments", "HarnessSpec", "build_harness_properties", "build_harness_tools",
    "list_gateway_targets",
]  # fmt: skip

"""AgentCore Harness."""

from prompted_agent.targets.harness._arguments import HarnessArguments
from prompted_agent.targets.harness._deployed import L1_EDIT, check_deployed
from prompted_agent.targets.harness._properties import build_harness_properties
from prompted_agent.targets.harness._spec import HarnessSpec
from prompted_agent.targets.harness._tools import (
    GatewayTarget,
    build_allowed_tools,
    build_harness_tools,
    list_gateway_targets,
    list_patterns,
)

__all__ = [
    "L1_EDIT", "GatewayTarget", "HarnessArguments", "HarnessSpec", "build_allowed_tools",
    "build_harness_properties", "build_harness_tools", "check_deployed", "list_gateway_targets",
    "list_patterns",
]  # fmt: skip

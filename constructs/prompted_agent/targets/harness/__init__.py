"""AgentCore Harness."""

from prompted_agent.targets.harness._actions import POLICY, list_actions, name_action
from prompted_agent.targets.harness._arguments import UNSUPPORTED, check_endpoint
from prompted_agent.targets.harness._credentials import build_oauth
from prompted_agent.targets.harness._deployed import L1_EDIT, check_deployed
from prompted_agent.targets.harness._features import (
    ExistingMemory,
    FileSystem,
    GatewayTools,
    GitSkill,
    Hook,
    JwtAuthorizer,
    ModelProvider,
    Truncation,
)
from prompted_agent.targets.harness._gateway import (
    Adapter,
    GatewayTarget,
    describe_base,
    list_gateway_targets,
)
from prompted_agent.targets.harness._properties import build_harness_properties
from prompted_agent.targets.harness._schemas import build_inline_schema
from prompted_agent.targets.harness._secrets import check_address, check_secrets
from prompted_agent.targets.harness._skills import list_own_skills
from prompted_agent.targets.harness._spec import HarnessSpec
from prompted_agent.targets.harness._tool_rules import BUILT_INS
from prompted_agent.targets.harness._tools import build_allowed_tools, build_harness_tools, list_patterns
from prompted_agent.targets.harness._values import (
    DEFAULT_MESSAGES_COUNT,
    HarnessArguments,
    HookValues,
    MountValues,
    OwnMemoryValues,
    ServerValues,
)

__all__ = [
    "BUILT_INS", "DEFAULT_MESSAGES_COUNT", "L1_EDIT", "POLICY", "UNSUPPORTED", "Adapter", "ExistingMemory",
    "FileSystem", "GatewayTarget", "GatewayTools", "GitSkill", "HarnessArguments", "HarnessSpec", "Hook",
    "HookValues", "JwtAuthorizer", "ModelProvider", "MountValues", "OwnMemoryValues", "ServerValues",
    "Truncation", "build_allowed_tools", "build_harness_properties", "build_harness_tools",
    "build_inline_schema", "build_oauth", "check_address", "check_deployed", "check_endpoint",
    "check_secrets", "describe_base", "list_actions", "list_gateway_targets", "list_own_skills",
    "list_patterns", "name_action",
]  # fmt: skip

"""Check and deploy an Amazon Bedrock agent from a folder of prompts."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prompted_agent.cdk import (
        ClientTools,
        Collaborator,
        ExistingMemory,
        FileSystem,
        Gate,
        GatewayTools,
        GitSkill,
        Hook,
        JwtAuthorizer,
        KnowledgeBase,
        LambdaTools,
        Memory,
        ModelProvider,
        Truncation,
    )
    from prompted_agent.cdk.agents import AgentAlias, PromptedAgent, PromptedAgentOptions
    from prompted_agent.cdk.harness import HarnessEndpoint, PromptedHarness, PromptedHarnessOptions
    from prompted_agent.findings import Finding, PromptError
    from prompted_agent.prompts import Inference, PromptSources, Step
    from prompted_agent.targets import Prompts
    from prompted_agent.tools import ApiKey, McpServer, ToolSpec

# Importing the CDK starts Node, and a Lambda layer has only runtime/, so names load on first use.
_HOMES = {
    "cdk": """
        ClientTools Collaborator ExistingMemory FileSystem Gate GatewayTools GitSkill Hook JwtAuthorizer
        KnowledgeBase LambdaTools Memory ModelProvider Truncation""",
    "cdk.agents": "AgentAlias PromptedAgent PromptedAgentOptions",
    "cdk.harness": "HarnessEndpoint PromptedHarness PromptedHarnessOptions",
    "findings": "Finding PromptError",
    "prompts": "Inference PromptSources Step",
    "targets": "Prompts",
    "tools": "ApiKey McpServer ToolSpec",
}

__all__ = [
    "AgentAlias",
    "ApiKey",
    "ClientTools",
    "Collaborator",
    "ExistingMemory",
    "FileSystem",
    "Finding",
    "Gate",
    "GatewayTools",
    "GitSkill",
    "HarnessEndpoint",
    "Hook",
    "Inference",
    "JwtAuthorizer",
    "KnowledgeBase",
    "LambdaTools",
    "McpServer",
    "Memory",
    "ModelProvider",
    "PromptError",
    "PromptSources",
    "PromptedAgent",
    "PromptedAgentOptions",
    "PromptedHarness",
    "PromptedHarnessOptions",
    "Prompts",
    "Step",
    "ToolSpec",
    "Truncation",
]  # fmt: skip


def _on_first_use(package: str, homes: dict[str, str]) -> Callable[[str], object]:
    """A module's `__getattr__`. It stands here because a Lambda layer has no other module of this level."""

    def load(name: str) -> object:
        for module, names in homes.items():
            if name in names.split():
                return getattr(import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load


if not TYPE_CHECKING:
    __getattr__ = _on_first_use(__name__, _HOMES)
    __dir__ = __all__.copy

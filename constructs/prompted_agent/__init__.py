"""Check and deploy an Amazon Bedrock agent from a folder of prompts."""

import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, ForwardRef

if TYPE_CHECKING:
    from prompted_agent.cdk import ClientTools, Collaborator, Gate, KnowledgeBase, LambdaTools, Memory
    from prompted_agent.cdk.agents import AgentAlias, PromptedAgent, PromptedAgentOptions
    from prompted_agent.cdk.harness import HarnessEndpoint, PromptedHarness, PromptedHarnessOptions
    from prompted_agent.findings import Finding, PromptError
    from prompted_agent.prompts import Documents, Inference, PromptSources, Step
    from prompted_agent.targets import Prompts
    from prompted_agent.targets.harness import (
        ExistingMemory,
        FileSystem,
        GatewayTools,
        GitSkill,
        Hook,
        JwtAuthorizer,
        ModelProvider,
        Truncation,
    )
    from prompted_agent.tools import ApiKey, McpServer, OAuth, ToolSpec

# Importing the CDK starts Node, and a Lambda layer has only runtime/, so names load on first use.
_HOMES = {
    "cdk": "ClientTools Collaborator Gate KnowledgeBase LambdaTools Memory",
    "cdk.agents": "AgentAlias PromptedAgent PromptedAgentOptions",
    "cdk.harness": "HarnessEndpoint PromptedHarness PromptedHarnessOptions",
    "findings": "Finding PromptError",
    "prompts": "Documents Inference PromptSources Step",
    "targets": "Prompts",
    "targets.harness": """
        ExistingMemory FileSystem GatewayTools GitSkill Hook JwtAuthorizer ModelProvider Truncation""",
    "tools": "ApiKey McpServer OAuth ToolSpec",
}

__all__ = [
    "AgentAlias",
    "ApiKey",
    "ClientTools",
    "Collaborator",
    "Documents",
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
    "OAuth",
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


# These two stand here because a Lambda layer has no other module of this level.
def _show_as_public(package: str, values: Iterable[object]) -> None:
    """Have each class name `package` as its module, so that no traceback or pickle shows a private path."""
    for value in values:
        if not isinstance(value, type) or value.__module__ == package:
            continue
        # A hint that is text is looked up in its class's module, so it has to remember where it was written.
        hints, fields = vars(value).get("__annotations__", {}), getattr(value, "__dataclass_fields__", {})
        for name, hint in hints.items():
            if isinstance(hint, str):
                hints[name] = ForwardRef(hint, is_argument=False, module=value.__module__, is_class=True)
                if name in fields:
                    fields[name].type = hints[name]
        value.__module__ = package


def _on_first_use(package: str, homes: dict[str, str]) -> Callable[[str], object]:
    """A module's `__getattr__`."""
    modules = {name: f"{package}.{module}" for module, names in homes.items() for name in names.split()}

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        try:
            value = getattr(import_module(modules[name]), name)
        except ModuleNotFoundError as error:
            if error.name not in ("aws_cdk", "constructs", "jsii"):
                raise
            raise ModuleNotFoundError(
                f"{name} needs the AWS CDK, which prompted-agent-slim lacks. Uninstall that, and install "
                "prompted-agent: from the top of the same clone, or from its Git URL with no #subdirectory.",
                name=error.name,
            ) from None
        # Also those that came with it, such as the errors that a client raises.
        _show_as_public(
            package, (getattr(sys.modules.get(home), each, None) for each, home in modules.items())
        )
        return value

    return load


if not TYPE_CHECKING:
    __getattr__ = _on_first_use(__name__, _HOMES)
    __dir__ = __all__.copy

"""Check and deploy an Amazon Bedrock agent from a folder of prompts."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prompted_agent.cdk._agent import PromptedAgent
    from prompted_agent.cdk._alias import AgentAlias
    from prompted_agent.cdk._features import ClientTools, Collaborator, KnowledgeBase, LambdaTools, Memory
    from prompted_agent.cdk._harness import PromptedHarness
    from prompted_agent.cdk._options import PromptedAgentOptions, PromptedHarnessOptions
    from prompted_agent.findings import Finding, PromptError
    from prompted_agent.prompts._layers import PromptSources
    from prompted_agent.prompts._options import Inference, Step
    from prompted_agent.prompts._plan import Prompts
    from prompted_agent.tools._spec import ToolSpec

# Importing the CDK starts Node, and a Lambda layer has only runtime/, so names load on first use.
_HOMES = {
    "AgentAlias": "cdk._alias",
    "ClientTools": "cdk._features",
    "Collaborator": "cdk._features",
    "Finding": "findings",
    "Inference": "prompts._options",
    "KnowledgeBase": "cdk._features",
    "LambdaTools": "cdk._features",
    "Memory": "cdk._features",
    "PromptError": "findings",
    "PromptSources": "prompts._layers",
    "PromptedAgent": "cdk._agent",
    "PromptedAgentOptions": "cdk._options",
    "PromptedHarness": "cdk._harness",
    "PromptedHarnessOptions": "cdk._options",
    "Prompts": "prompts._plan",
    "Step": "prompts._options",
    "ToolSpec": "tools._spec",
}

__all__ = [
    "AgentAlias",
    "ClientTools",
    "Collaborator",
    "Finding",
    "Inference",
    "KnowledgeBase",
    "LambdaTools",
    "Memory",
    "PromptError",
    "PromptSources",
    "PromptedAgent",
    "PromptedAgentOptions",
    "PromptedHarness",
    "PromptedHarnessOptions",
    "Prompts",
    "Step",
    "ToolSpec",
]


def _on_first_use(package: str, homes: dict[str, str]) -> Callable[[str], object]:
    """A module's `__getattr__`. It stands here because a Lambda layer has no other module of this level."""

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return load


if not TYPE_CHECKING:
    __getattr__ = _on_first_use(__name__, _HOMES)
    __dir__ = __all__.copy

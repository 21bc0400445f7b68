"""Check and deploy an Amazon Bedrock agent from a folder of prompts."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prompted_agent.findings import Finding, PromptError

# Importing the CDK starts Node, and a Lambda layer has only runtime/, so names load on first use.
_HOMES = {
    "Finding": "findings",
    "PromptError": "findings",
}

__all__ = [
    "Finding",
    "PromptError",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

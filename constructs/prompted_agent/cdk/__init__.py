"""Specs to resources, and grants. What both constructs share stands here."""

from prompted_agent.cdk._features import ClientTools, Collaborator, KnowledgeBase, LambdaTools, Memory
from prompted_agent.cdk._harness_features import (
    ApiKey,
    ExistingMemory,
    FileSystem,
    GatewayTools,
    GitSkill,
    Hook,
    JwtAuthorizer,
    McpServer,
    ModelProvider,
    Truncation,
)

__all__ = [
    "ApiKey", "ClientTools", "Collaborator", "ExistingMemory", "FileSystem", "GatewayTools", "GitSkill",
    "Hook", "JwtAuthorizer", "KnowledgeBase", "LambdaTools", "McpServer", "Memory", "ModelProvider",
    "Truncation",
]  # fmt: skip

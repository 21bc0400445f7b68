"""Specs to resources, and grants. What both constructs share stands here."""

from prompted_agent.cdk._features import ClientTools, Collaborator, Gate, KnowledgeBase, LambdaTools, Memory
from prompted_agent.cdk._harness_features import (
    ExistingMemory,
    FileSystem,
    GatewayTools,
    GitSkill,
    Hook,
    JwtAuthorizer,
    ModelProvider,
    Truncation,
)

__all__ = [
    "ClientTools", "Collaborator", "ExistingMemory", "FileSystem", "Gate", "GatewayTools", "GitSkill", "Hook",
    "JwtAuthorizer", "KnowledgeBase", "LambdaTools", "Memory", "ModelProvider", "Truncation",
]  # fmt: skip

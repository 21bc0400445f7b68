"""Specs to resources, and grants. What both constructs share stands here."""

from prompted_agent.cdk._features import ClientTools, Collaborator, Gate, KnowledgeBase, LambdaTools, Memory

__all__ = ["ClientTools", "Collaborator", "Gate", "KnowledgeBase", "LambdaTools", "Memory"]

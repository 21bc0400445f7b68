"""Specs to resources, and grants. What both constructs share stands here."""

from prompted_agent.cdk._features import ClientTools, Collaborator, KnowledgeBase, LambdaTools, Memory

__all__ = ["ClientTools", "Collaborator", "KnowledgeBase", "LambdaTools", "Memory"]

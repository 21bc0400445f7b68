"""Runs a folder without deploying it."""

from prompted_agent.local._direct import BedrockModel, DirectModel, ServedModel

__all__ = ["BedrockModel", "DirectModel", "ServedModel"]

"""`PromptedAgent`."""

from prompted_agent.cdk.agents._agent import PromptedAgent, PromptedAgentOptions
from prompted_agent.cdk.agents._alias import AgentAlias

__all__ = ["AgentAlias", "PromptedAgent", "PromptedAgentOptions"]

"""Bedrock Agents."""

from prompted_agent.targets.agents._arguments import AgentArguments, check_alias, check_alias_arn
from prompted_agent.targets.agents._inference import default_inference
from prompted_agent.targets.agents._properties import build_action_groups, build_agent_properties
from prompted_agent.targets.agents._spec import AgentSpec, name_template_texts
from prompted_agent.targets.agents._templates import build_template, build_text_template
from prompted_agent.targets.agents._user_input import INSTRUCTION_IGNORED

__all__ = [
    "INSTRUCTION_IGNORED", "AgentArguments", "AgentSpec", "build_action_groups", "build_agent_properties",
    "build_template", "build_text_template", "check_alias", "check_alias_arn", "default_inference",
    "name_template_texts",
]  # fmt: skip

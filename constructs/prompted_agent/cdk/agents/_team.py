"""Reads a supervisor's collaborators."""

from prompted_agent.cdk._collaborators import name_collaborator
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk._features import Collaborator
from prompted_agent.cdk._references import first_of
from prompted_agent.cdk.agents._alias import AgentAlias, OwnAgent
from prompted_agent.targets.agents import CollaboratorValues


def read_collaborator(entry: Collaborator) -> CollaboratorValues:
    arn = first_of(getattr(entry.agent, "alias", entry.agent), "alias_arn", "attr_agent_alias_arn")
    if not isinstance(arn, str):
        refuse_argument(
            "The collaborator", entry.agent, "a PromptedAgent, an alias or an alias's ARN", entry._where
        )
    name = name_collaborator(entry, arn)
    return CollaboratorValues(name, arn, entry.instruction, entry.relay_conversation_history, entry._where)


def find_own_agent(entry: Collaborator) -> OwnAgent | None:
    alias = getattr(entry.agent, "alias", entry.agent)
    return alias._agent if isinstance(alias, AgentAlias) else None

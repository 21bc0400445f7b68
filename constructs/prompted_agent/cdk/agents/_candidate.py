"""The agent's draft, as its gate needs to know it."""

from __future__ import annotations

from collections.abc import Sequence

from aws_cdk import CfnResource

from prompted_agent._tokens import is_token
from prompted_agent.cdk.agents._state import AgentState
from prompted_agent.cdk.gate import Candidate, OtherTools


class AgentCandidate(Candidate):
    state: AgentState

    def list_other_tools(self, used: Sequence[CfnResource]) -> OtherTools:
        arguments = self.state.arguments
        names = [f"knowledge base {base.id}" for base in arguments.knowledge_bases if not is_token(base.id)]
        names += ["Retrieve"] if arguments.knowledge_bases else []
        names += ["code interpreter"] if arguments.code_interpreter else []
        count = len(arguments.groups) + len(arguments.built_in_groups)
        return OtherTools(names, any(group.in_s3 for group in arguments.groups), "actionGroups", count)

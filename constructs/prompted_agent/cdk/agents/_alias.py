"""An alias: what callers of a Bedrock agent are given."""

from __future__ import annotations

from typing import cast

from aws_cdk import Fn
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrock import CfnAgentAlias

from prompted_agent._call_site import call_site
from prompted_agent.cdk._callee import Callee
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk.agents._grants import USE_KEY
from prompted_agent.cdk.agents._metrics import AgentMetrics


class AgentAlias(Callee, AgentMetrics):
    """An alias of an agent. Get one from `agent.alias`, `add_alias` or `from_alias_arn`."""

    _target = "agent"

    @property
    def cfn_alias(self) -> CfnAgentAlias:
        """The L1 resource. An imported alias has none."""
        if self._resource is None:
            raise AttributeError("An imported alias has no cfn_alias.")
        return cast(CfnAgentAlias, self._resource)

    @property
    def alias_arn(self) -> str:
        return self._arn

    @property
    def alias_id(self) -> str:
        if self._resource is None:
            return Fn.select(2, Fn.split("/", self._arn))
        return self.cfn_alias.attr_agent_alias_id

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allow `grantee` to call this alias, and to use the agent's encryption key if it has one."""
        if self._state:
            self._state.dependencies.called_by(grantee, call_site())
            if self._state.encryption_key:
                self._state.encryption_key.grant(grantee, *USE_KEY)
        return iam.Grant.add_to_principal(
            grantee=grantee, actions=["bedrock:InvokeAgent"], resource_arns=[self._arn]
        )

    def _metric_dimensions(self) -> dict[str, str]:
        if self._state is None:
            wanted = "it, with the ModelId that an imported alias does not show"
            refuse_argument("dimensions_map", None, wanted, call_site())
        return {"Operation": "InvokeAgent", "AgentAliasArn": self._arn, "ModelId": self._state.model.text}

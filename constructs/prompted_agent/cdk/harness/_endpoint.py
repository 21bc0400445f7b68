"""An endpoint: what callers of a harness are given."""

from __future__ import annotations

from typing import cast

from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrockagentcore import CfnHarnessEndpoint

from prompted_agent._call_site import call_site
from prompted_agent.cdk._callee import Callee
from prompted_agent.cdk._errors import refuse, refuse_argument
from prompted_agent.cdk.harness._grants import allow_endpoint
from prompted_agent.cdk.harness._metrics import HarnessMetrics
from prompted_agent.cdk.harness._state import HarnessState
from prompted_agent.checks import CONNECTION


class HarnessEndpoint(Callee, HarnessMetrics):
    """An endpoint of a harness. Get one from `harness.endpoint`, `add_endpoint` or `from_endpoint_arn`."""

    _state: HarnessState | None
    _takes_whole_prompt = True
    _boto_service = "bedrock-agentcore"

    @property
    def cfn_endpoint(self) -> CfnHarnessEndpoint:
        """The L1 resource. An imported endpoint has none."""
        if self._resource is None:
            raise AttributeError("An imported endpoint has no cfn_endpoint.")
        return cast(CfnHarnessEndpoint, self._resource)

    @property
    def endpoint_arn(self) -> str:
        return self._arn

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allow `grantee` to call the harness by this endpoint.

        Whoever may invoke a harness can override its prompt, model, tools and guardrail for that call,
        switch the shell on, and so act with its role. Grant this only to backend code that you trust.
        """
        where, state = call_site(), self._state
        if state and state.given.authorizer:
            message = "The harness has a JwtAuthorizer, so it refuses every IAM caller, whatever its rights."
            fix = "Give the caller the endpoint's ARN, and call with AgentClient(arn, bearer_token=...)."
            refuse([CONNECTION.at(where, message, fix)])
        if state:
            state.dependencies.called_by(grantee, where)
        right = allow_endpoint(self._arn, state.resource.attr_arn if state else None)
        return iam.Grant.add_to_principal(
            grantee=grantee, actions=right.actions, resource_arns=right.resources
        )

    def _metric_dimensions(self) -> dict[str, str]:
        if self._state is None:
            wanted = "it, with the runtime that an imported endpoint does not show"
            refuse_argument("dimensions_map", None, wanted, call_site())
        harness = self._state.resource
        name = harness.attr_environment_agent_core_runtime_environment_agent_runtime_name
        return {
            "Operation": "InvokeAgentRuntime",
            "Resource": harness.attr_environment_agent_core_runtime_environment_agent_runtime_arn,
            "Name": f"{name}::{self.cfn_endpoint.endpoint_name}",
        }

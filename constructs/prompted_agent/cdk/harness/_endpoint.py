"""An endpoint: what callers of a harness are given."""

from __future__ import annotations

from functools import cached_property
from typing import cast

from aws_cdk import Fn
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrockagentcore import CfnHarness, CfnHarnessEndpoint

from prompted_agent._accepted import aws_cdk
from prompted_agent._call_site import call_site
from prompted_agent.cdk._callee import Callee
from prompted_agent.cdk._errors import refuse, refuse_argument
from prompted_agent.cdk._role import Statement
from prompted_agent.cdk.harness._grants import allow_endpoint, allow_reading_prompt
from prompted_agent.cdk.harness._metrics import HarnessMetrics
from prompted_agent.cdk.harness._state import HarnessState
from prompted_agent.checks import CONNECTION
from prompted_agent.runtime.prompts import HARNESS_SERVICES


def name_log_group(harness: CfnHarness, endpoint: str) -> str:
    runtime = harness.attr_environment_agent_core_runtime_environment_agent_runtime_id
    return f"/aws/bedrock-agentcore/runtimes/{runtime}-{endpoint}"


class HarnessEndpoint(Callee, HarnessMetrics):
    """An endpoint of a harness. Get one from `harness.endpoint`, `add_endpoint` or `from_endpoint_arn`."""

    _state: HarnessState | None
    _target, _boto_services = "harness", HARNESS_SERVICES

    @property
    def cfn_endpoint(self) -> CfnHarnessEndpoint:
        """The L1 resource. An imported endpoint has none."""
        if self._resource is None:
            raise AttributeError("An imported endpoint has no cfn_endpoint.")
        return cast(CfnHarnessEndpoint, self._resource)

    @property
    def endpoint_arn(self) -> str:
        return self._arn

    @cached_property
    def log_group(self) -> aws_cdk.aws_logs.ILogGroup:
        """Where it writes its logs and spans. The service makes it. An imported endpoint has none."""
        # The name is taken from the ARN, so that whatever uses the group waits for the endpoint.
        name = Fn.select(3, Fn.split("/", self.cfn_endpoint.attr_arn))
        group = name_log_group(cast(HarnessState, self._state).resource, name)
        return aws_cdk.aws_logs.LogGroup.from_log_group_name(self.cfn_endpoint, "Log", group)

    @property
    def service_name(self) -> str:
        """What its spans call it. Online evaluation takes it beside the log group's name."""
        name, harness = self.cfn_endpoint.endpoint_name, cast(HarnessState, self._state).resource
        return f"{harness.attr_environment_agent_core_runtime_environment_agent_runtime_name}.{name}"

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allow `grantee` to call the harness by this endpoint, and to read the prompt for a variant.

        Whoever may invoke a harness can override its prompt, model, tools and guardrail for that call,
        switch the shell on, and so act with its role. Grant this only to backend code that you trust.
        """
        return self._grant_question(grantee).combine(self._grant(grantee, allow_reading_prompt(self._call)))

    def _grant_question(self, grantee: iam.IGrantable) -> iam.Grant:
        where, state = call_site(), self._state
        if state and state.given.authorizer:
            message = "The harness has a JwtAuthorizer, so it refuses every IAM caller, whatever its rights."
            fix = "Use connect, which then grants no call, and give the caller's AgentClient bearer_token=."
            refuse([CONNECTION.at(where, message, fix)])
        if state:
            state.dependencies.called_by(grantee, where)
        return self._grant(grantee, self._call)

    def _grant_to_connected(self, function: iam.IGrantable) -> None:
        """Under a JWT the function calls with its user's token, and needs its role only for the prompt."""
        if self._state and self._state.given.authorizer:
            self._state.dependencies.called_by(function, call_site())
            self._grant(function, allow_reading_prompt(self._call))
        else:
            self.grant_invoke(function)

    @property
    def _call(self) -> Statement:
        return allow_endpoint(self._arn, self._state.resource.attr_arn if self._state else None)

    @staticmethod
    def _grant(grantee: iam.IGrantable, right: Statement) -> iam.Grant:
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

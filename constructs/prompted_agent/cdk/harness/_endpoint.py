"""An endpoint: what callers of a harness are given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrockagentcore import CfnHarnessEndpoint
from constructs import Construct

from prompted_agent._call_site import call_site
from prompted_agent.cdk._collaborators import Callee
from prompted_agent.cdk._connecting import Connection, connect_function, warn_of_bypassed_pin
from prompted_agent.cdk._cycles import Dependencies
from prompted_agent.cdk._errors import refuse, refuse_argument, warn
from prompted_agent.cdk._lazy import aws_cdk
from prompted_agent.cdk.harness._grants import grant_endpoint
from prompted_agent.cdk.harness._l1 import HarnessResource
from prompted_agent.cdk.harness._metrics import HarnessMetrics
from prompted_agent.checks import CONNECTION
from prompted_agent.findings import Finding, Location
from prompted_agent.prompts import PromptSources
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.targets import Spec
from prompted_agent.targets.chat import load_for_caller
from prompted_agent.targets.harness import HarnessArguments


@dataclass(frozen=True)
class OwnHarness:
    """What an endpoint knows of a harness that this app defines."""

    resource: HarnessResource
    dependencies: Dependencies
    report: Callable[[Finding], None]
    read_arguments: Callable[[], HarnessArguments]
    render_prompts: Callable[[], RenderedPrompts]
    read_prompts: Callable[[PromptSources, Location], Spec]
    follow: Callable[[Connection], None]  # keeps a function's prompts the same as the deployed ones


class HarnessEndpoint(HarnessMetrics):
    """An endpoint of a harness. Get one from `harness.endpoint`, `add_endpoint` or `from_endpoint_arn`."""

    def __init__(
        self,
        owner: Construct,
        target: CfnHarnessEndpoint | str,
        harness: OwnHarness | None = None,
        is_pinned: bool = False,
    ) -> None:
        self._owner, self._target, self._harness, self._is_pinned = owner, target, harness, is_pinned

    @property
    def cfn_endpoint(self) -> CfnHarnessEndpoint:
        """The L1 resource. An imported endpoint has none."""
        if isinstance(self._target, str):
            raise AttributeError("An imported endpoint has no cfn_endpoint.")
        return self._target

    @cached_property
    def endpoint_arn(self) -> str:
        return self._target if isinstance(self._target, str) else self._target.attr_arn

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allow `grantee` to call the harness by this endpoint.

        Whoever may invoke a harness can override its prompt, model, tools and guardrail for that call,
        switch the shell on, and so act with its role. Grant this only to backend code that you trust.
        """
        if self._harness is None:
            return grant_endpoint(grantee, self.endpoint_arn)
        where = call_site()
        if self._harness.read_arguments().authorizer:
            message = "The harness has a JwtAuthorizer, so it refuses every IAM caller, whatever its rights."
            fix = "Give the caller the endpoint's ARN, and call with AgentClient(arn, bearer_token=...)."
            refuse([CONNECTION.at(where, message, fix)])
        self._harness.dependencies.called_by(grantee, where)
        return grant_endpoint(grantee, self.endpoint_arn, self._harness.resource.attr_arn)

    def connect(
        self,
        function: aws_cdk.aws_lambda.IFunction,
        name: str | None = None,
        *,
        prompts: PromptSources | None = None,
    ) -> None:
        """Set a function up so that `AgentClient.from_env(name)` calls this endpoint. See `grant_invoke`.

        A variant is sent with the whole prompt. So for a pinned or an imported endpoint, give as `prompts`
        the folder as it was at that version.
        """
        where, harness = call_site(), self._harness
        report = harness.report if harness else partial(warn, function)
        rendered = harness.render_prompts() if harness else None
        if prompts is not None:
            spec = harness.read_prompts(prompts, where) if harness else load_for_caller(prompts)[0]
            rendered = RenderedPrompts(spec.system, spec.folder.variant_texts)
        elif self._is_pinned and rendered and rendered.variants:
            report(warn_of_bypassed_pin(where))
        elif self._is_pinned:
            rendered = None  # so that dynamic_prompt is refused, and does not send the newest prompt
        connection = connect_function(
            function, name, self.endpoint_arn, rendered, self.grant_invoke, report, "bedrock-agentcore"
        )
        if connection and harness and prompts is None and not self._is_pinned:
            harness.follow(connection)

    def _metric_dimensions(self) -> dict[str, str]:
        if self._harness is None:
            refuse_argument(
                "dimensions_map",
                None,
                "it, with the runtime that an imported endpoint does not show",
                call_site(),
            )
        resource = self._harness.resource
        name = resource.attr_environment_agent_core_runtime_environment_agent_runtime_name
        return {
            "Operation": "InvokeAgentRuntime",
            "Resource": resource.attr_environment_agent_core_runtime_environment_agent_runtime_arn,
            "Name": f"{name}::{self.cfn_endpoint.endpoint_name}",
        }

    def _describe_callee(self) -> Callee | None:
        if (harness := self._harness) is None:
            return None
        return Callee(self.endpoint_arn, self.grant_invoke, harness.dependencies, harness.read_arguments())

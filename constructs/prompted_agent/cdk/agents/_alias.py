"""An alias: what callers of a Bedrock agent are given."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from aws_cdk import Fn
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrock import CfnAgentAlias
from constructs import Construct

from prompted_agent._call_site import call_site
from prompted_agent.cdk._collaborators import Callee
from prompted_agent.cdk._connecting import connect_function, warn_of_bypassed_pin
from prompted_agent.cdk._cycles import Dependencies
from prompted_agent.cdk._errors import refuse_argument, warn
from prompted_agent.cdk._lazy import aws_cdk
from prompted_agent.cdk.agents._metrics import AgentMetrics
from prompted_agent.findings import Finding, Location
from prompted_agent.prompts import PromptSources
from prompted_agent.runtime.prompts import RenderedPrompts, Variants
from prompted_agent.targets import Arguments, Spec
from prompted_agent.targets.chat import load_for_caller


@dataclass(frozen=True)
class OwnAgent:
    """What an alias knows of an agent that this app defines."""

    variants: Variants
    read_prompts: Callable[[PromptSources, Location], Spec]
    report: Callable[[Finding], None]
    dependencies: Dependencies
    encryption_key: aws_cdk.aws_kms.IKey | None
    model: str
    read_arguments: Callable[[], Arguments]


class AgentAlias(AgentMetrics):
    """An alias of an agent. Get one from `agent.alias`, `add_alias` or `from_alias_arn`."""

    def __init__(
        self,
        owner: Construct,
        target: CfnAgentAlias | str,
        agent: OwnAgent | None = None,
        is_pinned: bool = False,
    ) -> None:
        self._owner, self._target, self._agent, self._is_pinned = owner, target, agent, is_pinned

    @property
    def cfn_alias(self) -> CfnAgentAlias:
        """The L1 resource. An imported alias has none."""
        if isinstance(self._target, str):
            raise AttributeError("An imported alias has no cfn_alias.")
        return self._target

    @cached_property
    def alias_arn(self) -> str:
        return self._target if isinstance(self._target, str) else self._target.attr_agent_alias_arn

    @property
    def alias_id(self) -> str:
        if isinstance(self._target, str):
            return Fn.select(2, Fn.split("/", self._target))
        return self._target.attr_agent_alias_id

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allow `grantee` to call this alias, and to use the agent's encryption key if it has one."""
        if self._agent:
            self._agent.dependencies.called_by(grantee, call_site())
            if self._agent.encryption_key:
                self._agent.encryption_key.grant(grantee, "kms:Decrypt", "kms:GenerateDataKey")
        return iam.Grant.add_to_principal(
            grantee=grantee, actions=["bedrock:InvokeAgent"], resource_arns=[self.alias_arn]
        )

    def connect(
        self,
        function: aws_cdk.aws_lambda.IFunction,
        name: str | None = None,
        *,
        prompts: PromptSources | None = None,
    ) -> None:
        """Set a function up so that `AgentClient.from_env(name)` calls this alias.

        For a pinned alias, give as `prompts` the folder as it was at that version: the variants come from it.
        """
        where, agent = call_site(), self._agent
        variants = agent.variants if agent else {}
        report = agent.report if agent else partial(warn, function)
        if prompts is not None:
            spec = (
                agent.read_prompts(prompts, where)
                if agent
                else load_for_caller(prompts, variants_only=True)[0]
            )
            variants = spec.folder.variant_texts
        elif variants and self._is_pinned:
            report(warn_of_bypassed_pin(where))
        rendered = RenderedPrompts("", variants) if variants else None
        connect_function(function, name, self.alias_arn, rendered, self.grant_invoke, report)

    def _metric_dimensions(self) -> dict[str, str]:
        if self._agent is None:
            refuse_argument(
                "dimensions_map",
                None,
                "it, with the ModelId that an imported alias does not show",
                call_site(),
            )
        return {"Operation": "InvokeAgent", "AgentAliasArn": self.alias_arn, "ModelId": self._agent.model}

    def _describe_callee(self) -> Callee | None:
        if self._agent is None:
            return None
        return Callee(
            self.alias_arn, self.grant_invoke, self._agent.dependencies, self._agent.read_arguments()
        )

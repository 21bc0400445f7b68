"""`PromptedAgent`: a prompt folder, deployed on Bedrock Agents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import jsii
from aws_cdk import Duration, RemovalPolicies, RemovalPolicy, Resource
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrock import CfnAgent, CfnAgentAlias
from aws_cdk.interfaces.aws_bedrock import AgentReference, IAgentRef
from constructs import Construct

from prompted_agent._call_site import call_site
from prompted_agent._tokens import is_token
from prompted_agent.cdk import _agent_properties as properties
from prompted_agent.cdk import _references as references
from prompted_agent.cdk._action_groups import ActionGroups
from prompted_agent.cdk._agent_wiring import AgentWiring
from prompted_agent.cdk._alias import AgentAlias, OwnAgent
from prompted_agent.cdk._callers import Dependencies
from prompted_agent.cdk._checked import Check, CheckedPrompts, overrides
from prompted_agent.cdk._digest import RecordingAgent, lazy_digest
from prompted_agent.cdk._errors import refuse, refuse_argument
from prompted_agent.cdk._features import ClientTools, Collaborator, KnowledgeBase, LambdaTools, Memory
from prompted_agent.cdk._metrics import AgentMetrics
from prompted_agent.cdk._role import ServiceRole, guardrail_statements
from prompted_agent.cdk._stack import unique_name
from prompted_agent.checks import (
    ARGUMENT,
    RANGE,
    Attachments,
    check_length,
    check_name,
    check_pattern,
    check_range,
    check_text,
)
from prompted_agent.prompts import Inference, Prompts, PromptSources, Step

if TYPE_CHECKING:
    from aws_cdk import aws_kms, aws_lambda

    from prompted_agent.cdk._accepted import FunctionLike, GuardrailLike, ModelLike, VersionLike

_MAX_ALIASES = 10


@jsii.implements(iam.IGrantable, IAgentRef)
class PromptedAgent(Resource, AgentMetrics):
    """A Bedrock agent whose prompts are a folder, with its role and a `live` alias that follows edits.

    Args:
        prompts: The folder, or a list of layers of which the later win.
        model: An id, a profile id, an ARN or a CDK model object. agent.toml names it otherwise.
        base_model: The foundation model behind a `model` that does not show it, such as an application
            profile. It decides the template format, the defaults and the permission.
        inference: Settings for the ORCHESTRATION step, over agent.toml's and the model's defaults.
        steps: Settings for each step, by its name.
        variables: Values for the `.j2` files, over agent.toml's. They may be CDK tokens.
        tools: Groups of tools. `add_tools` adds more.
        knowledge_bases: What the agent can search.
        guardrail: An id, an ARN or a construct.
        guardrail_version: The guardrail's working draft is used when left out.
        memory: Summaries of earlier sessions. Nothing outlasts a session when left out.
        collaborators: Agents to delegate to, which make this one a supervisor.
        agent_collaboration: "SUPERVISOR_ROUTER" lets it hand simple requests straight to one of them.
        parser: The Lambda function that reads the output of steps with `custom_parser`.
        custom_orchestration: A Lambda function that takes the place of the ORCHESTRATION step.
        user_input: Whether the agent may ask the user for what it lacks.
        code_interpreter: Whether it may write and run code.
        role: A role is created for the agent when left out. Either is granted what the agent needs.
        encryption_key: AWS's own key is used when left out.
        idle_session_ttl: A session ends after 10 idle minutes when left out.
        agent_name: It is made from the stack's name and the construct's path when left out.
        description: Shown in the console.
        checks: Rules of your own, each a function from `Prompts` to findings.
        removal_policy: Covers the aliases and the role too. All are deleted with the stack when left out.
        skip_resource_in_use_check_on_delete: Delete the agent even if it has aliases made elsewhere.
        test_alias_tags: Tags for the built-in test alias. Use `Tags.of(agent)` for the rest.

    Raises:
        PromptError: The folder cannot be read, or names no model. Other errors fail the synthesis.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        prompts: PromptSources,
        model: ModelLike | None = None,
        base_model: ModelLike | None = None,
        inference: Inference | None = None,
        steps: Mapping[str, Step] | None = None,
        variables: Mapping[str, object] | None = None,
        tools: Sequence[LambdaTools | ClientTools] | None = None,
        knowledge_bases: Sequence[KnowledgeBase] | None = None,
        guardrail: GuardrailLike | None = None,
        guardrail_version: VersionLike | None = None,
        memory: Memory | None = None,
        collaborators: Sequence[Collaborator] | None = None,
        agent_collaboration: Literal["SUPERVISOR", "SUPERVISOR_ROUTER"] | None = None,
        parser: FunctionLike | None = None,
        custom_orchestration: FunctionLike | None = None,
        user_input: bool = False,
        code_interpreter: bool = False,
        role: iam.IRole | None = None,
        encryption_key: aws_kms.IKey | None = None,
        idle_session_ttl: Duration | None = None,
        agent_name: str | None = None,
        description: str | None = None,
        checks: Sequence[Check] | None = None,
        removal_policy: RemovalPolicy | None = None,
        skip_resource_in_use_check_on_delete: bool = False,
        test_alias_tags: Mapping[str, str] | None = None,
    ) -> None:
        where = call_site()
        bases = references.listed("knowledge_bases", knowledge_bases, KnowledgeBase, where)
        team = references.listed("collaborators", collaborators, Collaborator, where)
        if not isinstance(memory, Memory | None):
            refuse_argument("memory", memory, "Memory(...)", where)
        if agent_collaboration not in (None, "SUPERVISOR", "SUPERVISOR_ROUTER"):
            refuse_argument(
                "agent_collaboration", agent_collaboration, "SUPERVISOR or SUPERVISOR_ROUTER", where
            )
        attached = Attachments(
            where,
            knowledge_bases=len(bases),
            collaborators=len(team),
            guardrail=guardrail is not None,
            memory=memory is not None,
            code_interpreter=code_interpreter,
            user_input=user_input,
            parser=parser is not None,
            router=agent_collaboration == "SUPERVISOR_ROUTER",
            custom_orchestration=custom_orchestration is not None,
        )
        tables = overrides(
            where, model=model, base_model=base_model, inference=inference, steps=steps, variables=variables
        )
        self._checked = checked = CheckedPrompts(scope, prompts, "agent", tables, attached, checks)
        stack, facts, findings = checked.stack, checked.facts, checked.findings
        guard = references.read_guardrail(guardrail, guardrail_version, facts, where)
        seconds = references.whole_units("idle_session_ttl", idle_session_ttl, "seconds", where)
        functions = {"parser": parser, "custom_orchestration": custom_orchestration}
        arns = {
            purpose: references.function_arn(purpose, function, where)
            for purpose, function in functions.items()
            if function is not None
        }
        parser_arn, orchestrator_arn = arns.get("parser"), arns.get("custom_orchestration")

        super().__init__(scope, id)
        checked.report_on(self)
        self._dependencies = Dependencies(lambda: self.node.path)
        self._own = OwnAgent(checked, self._dependencies, encryption_key)
        self._service_role = ServiceRole(self, stack, "bedrock", "agent/*", role)
        name = unique_name(self, 64, "-") if agent_name is None else agent_name
        checked.claim(name)
        findings += check_name("agent_name", name, where)
        findings += check_length("description", description, 200, where)
        findings += check_text("description", description, where)
        findings += check_range("idle_session_ttl in seconds", seconds, 60, 5400, where)
        findings += guard.findings if guard else ()

        wiring = AgentWiring(checked, self._dependencies)
        wiring.grant_models()
        wiring.statements += guardrail_statements(guard)
        if encryption_key:
            wiring.use_key(encryption_key, with_memory=memory is not None)
        checked.deployed |= {"instruction": checked.plan.deployed_instruction, **checked.prompts.templates}
        self._cfn_agent = RecordingAgent(
            self,
            "Resource",
            agent_name=name,
            description=description,
            agent_resource_role_arn=self._service_role.role.role_arn,
            auto_prepare=True,
            foundation_model=checked.model.text,
            instruction=checked.plan.deployed_instruction,
            prompt_override_configuration=properties.prompt_overrides(checked.plan, parser_arn, stack),
            knowledge_bases=wiring.knowledge_bases(bases),
            agent_collaborators=wiring.collaborators(team, agent_collaboration),
            agent_collaboration=agent_collaboration or ("SUPERVISOR" if team else None),
            guardrail_configuration=guard.configuration if guard else None,
            memory_configuration=properties.memory_configuration(memory, findings) if memory else None,
            custom_orchestration={"executor": {"lambda": orchestrator_arn}} if orchestrator_arn else None,
            orchestration_type="CUSTOM_ORCHESTRATION" if orchestrator_arn else None,
            customer_encryption_key_arn=encryption_key.key_arn if encryption_key else None,
            idle_session_ttl_in_seconds=seconds,
            skip_resource_in_use_check_on_delete=skip_resource_in_use_check_on_delete or None,
            test_alias_tags=dict(test_alias_tags) if test_alias_tags else None,
        )
        self._service_role.start(wiring.statements, self._cfn_agent)

        # The digest cannot see through a reference, so a guardrail version that is one goes beside it.
        self._moving_description = f"prompted-agent {lazy_digest(self._cfn_agent, stack)}"
        if guard and is_token(guard.version):
            self._moving_description += f" guardrail {guard.version}"
        self._aliases: dict[str, AgentAlias] = {}
        # By way of the class: a subclass's override must not run before its own constructor has.
        self._alias = PromptedAgent.add_alias(self, "live")

        self._groups = ActionGroups(
            self, self._cfn_agent, self._alias.cfn_alias, self._own, self._service_role
        )
        for purpose, arn in arns.items():
            self._dependencies.calls(functions[purpose], purpose, where)
            self._groups.permit(functions[purpose], arn)
        self._groups.add_built_in(user_input=user_input, code_interpreter=code_interpreter)
        PromptedAgent.add_tools(self, *references.listed("tools", tools, (LambdaTools, ClientTools), where))
        if removal_policy:
            PromptedAgent.apply_removal_policy(self, removal_policy)

    @staticmethod
    def from_alias_arn(scope: Construct, id: str, arn: str) -> AgentAlias:
        """An alias that is defined elsewhere: to grant on, to connect to, or to use as a collaborator."""
        if findings := list(properties.check_alias_arn(arn, call_site())):
            refuse(findings)
        return AgentAlias(Construct(scope, id), arn)

    @property
    def cfn_agent(self) -> CfnAgent:
        """The L1 resource. A change made through it moves `live` too."""
        return self._cfn_agent

    @property
    def role(self) -> iam.IRole:
        return self._service_role.role

    @property
    def grant_principal(self) -> iam.IPrincipal:
        return self.role

    @property
    def agent_id(self) -> str:
        return self._cfn_agent.attr_agent_id

    @property
    def agent_arn(self) -> str:
        return self._cfn_agent.attr_agent_arn

    @property
    def agent_ref(self) -> AgentReference:
        return self._cfn_agent.agent_ref

    @property
    def alias(self) -> AgentAlias:
        """The `live` alias."""
        return self._alias

    @property
    def prompts(self) -> Prompts:
        return self._checked.prompts

    def add_tools(self, *tools: LambdaTools | ClientTools) -> None:
        for entry in references.listed("add_tools", tools, (LambdaTools, ClientTools), call_site()):
            self._groups.add(entry)

    def add_alias(self, name: str, version: str | float | None = None) -> AgentAlias:
        """Another alias: pinned to `version`, or following every edit as `live` does."""
        where, findings = call_site(), self._checked.findings
        if is_token(name) or name in self._aliases:
            refuse([ARGUMENT.at(where, f"The alias name {name!r} is taken, or is a token.", "Give another.")])
        findings += check_name("The alias's name", name, where)
        if len(self._aliases) == _MAX_ALIASES:
            findings.append(RANGE.at(where, f"An agent has at most {_MAX_ALIASES} aliases.", "Remove one."))
        pinned = references.as_text(version)
        if pinned is not None:
            findings += check_pattern("version", pinned, "[1-9][0-9]{0,4}", "Give a version's number.", where)
        resource = CfnAgentAlias(
            self,
            f"Alias-{name}",
            agent_alias_name=name,
            agent_id=self._cfn_agent.attr_agent_id,
            description=self._moving_description if pinned is None else None,
            routing_configuration=None if pinned is None else [{"agentVersion": pinned}],
        )
        # An agent cuts one version at a time, and a pinned version has to exist.
        for earlier in list(self._aliases.values())[-1:]:
            resource.node.add_dependency(earlier.cfn_alias)
        self._aliases[name] = AgentAlias(self, resource, self._own)
        return self._aliases[name]

    def add_to_role_policy(self, statement: iam.PolicyStatement) -> None:
        """Add to the policy that the agent waits for. The statement cannot refer to the agent itself."""
        self._service_role.add(statement)

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allow `grantee` to call the `live` alias."""
        return self._alias.grant_invoke(grantee)

    def connect(self, function: aws_lambda.IFunction, name: str | None = None) -> None:
        """Set a function up so that `AgentClient.from_env(name)` calls the `live` alias."""
        self._alias.connect(function, name)

    def apply_removal_policy(self, policy: RemovalPolicy) -> None:
        """Apply the policy to the agent and to all that it needs to work: aliases, role and permissions."""
        RemovalPolicies.of(self).apply(policy)

    def _metric_dimensions(self) -> dict[str, str]:
        return {
            "Operation": "InvokeAgent",
            "AgentAliasArn": self._alias.alias_arn,
            "ModelId": self._checked.model.text,
        }

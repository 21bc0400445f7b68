"""`PromptedAgent`: a prompt folder, deployed on Bedrock Agents."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import jsii
from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrock import CfnAgent, CfnAgentAlias
from aws_cdk.interfaces.aws_bedrock import AgentReference, IAgentRef
from constructs import Construct

from prompted_agent._accepted import FunctionLike, GuardrailLike, ModelLike, VersionLike, aws_cdk
from prompted_agent._call_site import call_site
from prompted_agent._tokens import is_token
from prompted_agent.cdk._base import PromptedResource
from prompted_agent.cdk._callee import find_callee, find_state, name_collaborator
from prompted_agent.cdk._errors import refuse, refuse_argument
from prompted_agent.cdk._features import ClientTools, Collaborator, Gate, KnowledgeBase, LambdaTools, Memory
from prompted_agent.cdk._foreign import HARNESS_KEYWORDS, explain_keywords
from prompted_agent.cdk._options import CommonOptions
from prompted_agent.cdk._reading import read_memory, read_prompts, read_role, read_shared
from prompted_agent.cdk._references import as_text, first_of, read_function_arn, read_list
from prompted_agent.cdk._removal import retain_for_memory
from prompted_agent.cdk._role import (
    ServiceRole,
    Statement,
    allow,
    escape_for_policy,
    model_statements,
    permit_invocation,
)
from prompted_agent.cdk._stack import find_facts
from prompted_agent.cdk.agents._alias import AgentAlias
from prompted_agent.cdk.agents._deferred import check_dynamic_references
from prompted_agent.cdk.agents._digest import AgentDigest, AgentResource
from prompted_agent.cdk.agents._grants import (
    USE_KEY,
    allow_retrieval,
    let_service_encrypt_memory,
    list_statements,
)
from prompted_agent.cdk.agents._json_tokens import escape_tokens
from prompted_agent.cdk.agents._metrics import AgentMetrics
from prompted_agent.cdk.agents._state import AgentState
from prompted_agent.checks import HARNESS_ONLY
from prompted_agent.findings import Finding, Location
from prompted_agent.models import ModelRef
from prompted_agent.prompts import Documents, Inference, PromptSources, Step
from prompted_agent.targets import Abilities, Check, CollaboratorValues, KnowledgeBaseValues, Properties
from prompted_agent.targets.agents import (
    AgentArguments,
    AgentSpec,
    build_action_groups,
    build_agent_properties,
    check_alias,
    check_alias_arn,
)
from prompted_agent.tools import ToolGroup, write_payload

# A larger schema goes to S3, so that a few of them do not fill the template.
_MAX_INLINE_BYTES = 32_000


class PromptedAgentOptions(CommonOptions, total=False):
    """The optional keywords of `PromptedAgent`."""

    tools: Sequence[LambdaTools | ClientTools] | None
    memory: Memory | None
    code_interpreter: bool
    agent_collaboration: Literal["SUPERVISOR", "SUPERVISOR_ROUTER"] | None
    parser: FunctionLike | None
    custom_orchestration: FunctionLike | None
    skip_resource_in_use_check_on_delete: bool
    test_alias_tags: Mapping[str, str] | None


@jsii.implements(IAgentRef)
class PromptedAgent(PromptedResource, AgentMetrics):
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
        knowledge_bases: What the agent can search, beside the documents that agent.toml lists.
        guardrail: An id, an ARN or a construct.
        guardrail_version: The guardrail's working draft is used when left out.
        memory: Summaries of earlier sessions. Nothing outlasts a session when left out.
        collaborators: Agents to delegate to, which make this one a supervisor.
        agent_collaboration: "SUPERVISOR_ROUTER" lets it hand simple requests straight to one of them.
        parser: The Lambda function that reads the output of steps with `custom_parser`.
        custom_orchestration: A Lambda function that takes the place of the ORCHESTRATION step.
        user_input: Whether the agent may ask the user for what it lacks. agent.toml can switch it on too.
            When left out it is off, unless the service would then ignore the instruction.
        code_interpreter: Whether it may write and run code.
        role: A role is created for the agent when left out. Either is granted what the agent needs.
        encryption_key: AWS's own key is used when left out.
        idle_session_ttl: A session ends after 10 idle minutes when left out.
        agent_name: It is made from the stack's name and the construct's path when left out.
        description: Shown in the console.
        checks: Rules of your own, each a function from `Prompts` to findings.
        gate: Runs the folder's cases in each deployment. Every edit goes live untested when left out.
        removal_policy: Covers the aliases and the role too, but never a tool's permission or the gate.
            When left out, an agent with `memory` is retained with its aliases, and all else is deleted.
        skip_resource_in_use_check_on_delete: Delete the agent even if it has aliases made elsewhere.
        test_alias_tags: Tags for the built-in test alias. Use `Tags.of(agent)` for the rest.

    Raises:
        PromptError: The folder cannot be read, or names no model. Other errors fail the synthesis.
    """

    _spec: AgentSpec
    _state: AgentState

    @explain_keywords(HARNESS_ONLY, HARNESS_KEYWORDS)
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
        knowledge_bases: Sequence[KnowledgeBase | Documents] | None = None,
        guardrail: GuardrailLike | None = None,
        guardrail_version: VersionLike | None = None,
        memory: Memory | None = None,
        collaborators: Sequence[Collaborator] | None = None,
        agent_collaboration: Literal["SUPERVISOR", "SUPERVISOR_ROUTER"] | None = None,
        parser: FunctionLike | None = None,
        custom_orchestration: FunctionLike | None = None,
        user_input: bool | None = None,
        code_interpreter: bool = False,
        role: iam.IRole | None = None,
        encryption_key: aws_cdk.aws_kms.IKey | None = None,
        idle_session_ttl: Duration | None = None,
        agent_name: str | None = None,
        description: str | None = None,
        checks: Sequence[Check] | None = None,
        removal_policy: RemovalPolicy | None = None,
        skip_resource_in_use_check_on_delete: bool = False,
        test_alias_tags: Mapping[str, str] | None = None,
        gate: Gate | None = None,
    ) -> None:
        where, facts = call_site(self), find_facts(scope)
        role = read_role(role, where)
        folder = read_prompts(
            prompts,
            facts,
            where,
            model=model,
            base_model=base_model,
            inference=inference,
            steps=steps,
            variables=variables,
            knowledge_bases=knowledge_bases,
        )
        team = read_list("collaborators", collaborators, Collaborator, where)
        if agent_collaboration not in (None, "SUPERVISOR", "SUPERVISOR_ROUTER"):
            refuse_argument(
                "agent_collaboration", agent_collaboration, "SUPERVISOR or SUPERVISOR_ROUTER", where
            )
        arguments = AgentArguments(
            **read_shared(
                facts,
                where,
                agent_name=agent_name,
                description=description,
                guardrail=guardrail,
                guardrail_version=guardrail_version,
                idle_session_ttl=idle_session_ttl,
                knowledge_bases=knowledge_bases,
                encryption_key=encryption_key,
            ),
            user_input=user_input,
            memory=read_memory(memory, where),
            code_interpreter=code_interpreter,
            collaborators=tuple(map(_read_collaborator, team)),
            mode=agent_collaboration,
            parser_arn=_read_optional_function("parser", parser, where),
            orchestrator_arn=_read_optional_function("custom_orchestration", custom_orchestration, where),
            skips_in_use_check=skip_resource_in_use_check_on_delete,
            test_alias_tags=test_alias_tags,
        )
        abilities = Abilities(supervisor=bool(team), knowledge_bases=len(arguments.knowledge_bases))
        spec = AgentSpec.build(folder, abilities)
        super().__init__(scope, id, AgentState(self, facts, spec, arguments, checks, encryption_key))
        self._api_schemas: dict[str, Properties] = {}
        self._aliases: dict[str, AgentAlias] = {}
        ingestions = self._create_bases()
        self._create_agent(role, self._list_rights(team))
        self._alias = self._create_alias("live", None)
        if gate is not None:
            self._guard_live(gate)
        self._make_callers_wait(self._alias.cfn_alias, *ingestions)
        self._attach_function("parser", parser, arguments.parser_arn)
        self._attach_function("custom_orchestration", custom_orchestration, arguments.orchestrator_arn)
        self._finish(tools, removal_policy)

    @staticmethod
    def from_alias_arn(scope: Construct, id: str, arn: str) -> AgentAlias:
        """An alias that is defined elsewhere: to grant on, to connect to, or to use as a collaborator."""
        if findings := list(check_alias_arn(arn, call_site())):
            refuse(findings)
        return AgentAlias(Construct(scope, id), arn)

    @property
    def cfn_agent(self) -> CfnAgent:
        """The L1 resource. A change made through it moves `live` too."""
        return self._cfn_agent

    @property
    def agent_id(self) -> str:
        return self._agent_id

    @property
    def agent_arn(self) -> str:
        return self._cfn_agent.attr_agent_arn

    @property
    def agent_ref(self) -> AgentReference:
        return self._cfn_agent.agent_ref

    @property
    def invoke_arn(self) -> str:
        """What `AgentClient` takes: the ARN of the `live` alias."""
        return self._alias.alias_arn

    @property
    def alias(self) -> AgentAlias:
        """The `live` alias."""
        return self._alias

    def add_alias(self, name: str, version: str | float | None = None) -> AgentAlias:
        """Another alias: pinned to `version`, which takes `keep_access`, or following every edit."""
        where, pinned = call_site(), as_text(version)
        self._require_free_name("alias", name, self._aliases, where)
        self._state.report(*check_alias(name, pinned, len(self._aliases), where))
        if pinned is not None:
            self._pins[name] = where
        return self._create_alias(name, pinned)

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allow `grantee` to call the `live` alias."""
        return self._alias.grant_invoke(grantee)

    def connect(self, function: aws_cdk.aws_lambda.IFunction, name: str | None = None) -> None:
        """Set a function up so that `AgentClient.from_env(name)` calls the `live` alias."""
        self._alias.connect(function, name)

    def _list_rights(self, team: Sequence[Collaborator]) -> list[Statement]:
        state = self._state
        if state.encryption_key and state.given.memory:
            let_service_encrypt_memory(state.encryption_key, self._facts)
        members = list(map(find_state, team))
        for member in filter(None, members):
            state.dependencies.delegates_to(member.dependencies)
        keys = [member.encryption_key if member else None for member in members]
        return list(list_statements(self._spec, state.arguments, keys, self._facts))

    def _create_agent(self, role: iam.IRole | None, rights: list[Statement]) -> None:
        facts, guardrail = self._facts, self._state.arguments.guardrail
        self._take_name(64, "-")
        self._service_role = ServiceRole(self, facts, "bedrock", "agent/*", role)
        self._cfn_agent = AgentResource(
            self,
            "Resource",
            agent_resource_role_arn=self._service_role.role.role_arn,
            **build_agent_properties(self._spec, self._state.arguments, escape_tokens),
        )
        self._service_role.create_main_policy(rights, self._cfn_agent)
        if self._state.given.memory:
            retain_for_memory(self._cfn_agent)
        self._agent_id = self._cfn_agent.attr_agent_id
        self._digest = AgentDigest(self._cfn_agent, facts.stack)
        # The description of each alias that follows edits.
        self._moving_description = f"prompted-agent {self._digest.token}"
        if guardrail and is_token(guardrail.version):
            # The digest cannot see through a reference, so the version goes beside it.
            self._moving_description += f" guardrail {guardrail.version}"

    def _guard_live(self, gate: Gate) -> None:
        from prompted_agent.cdk.agents._candidate import AgentCandidate

        # The test alias serves the draft.
        arn = self._facts.arn(f"agent-alias/{self._agent_id}/TSTALIASID")
        rights = [
            allow(["bedrock:InvokeAgent"], [arn]),
            allow(["bedrock:GetAgent"], [self._cfn_agent.attr_agent_arn]),
        ]
        # On the gate's role alone: a key's policy that named that role would be a cycle.
        if key_arn := self._state.given.key_arn:
            rights.append(allow(USE_KEY, [key_arn]))
        candidate = AgentCandidate(
            state=self._state,
            arn=arn,
            version=self._moving_description,
            rights=rights,
            agent_id=self._agent_id,
        )
        self._create_gate(gate, candidate, self._alias.cfn_alias)

    def _create_alias(self, name: str, version: str | None) -> AgentAlias:
        resource = CfnAgentAlias(
            self,
            f"Alias-{name}",
            agent_alias_name=name,
            agent_id=self._agent_id,
            description=self._moving_description if version is None else None,
            routing_configuration=None if version is None else [{"agentVersion": version}],
        )
        if self._state.given.memory:  # which is read through an alias
            retain_for_memory(resource)
        # An agent cuts one version at a time, and a pinned version has to exist.
        if self._aliases:
            resource.node.add_dependency(list(self._aliases.values())[-1].cfn_alias)
        arn = resource.attr_agent_alias_arn
        self._aliases[name] = AgentAlias(self, arn, resource, self._state, is_pinned=version is not None)
        return self._aliases[name]

    def _attach_function(self, purpose: str, function: FunctionLike | None, arn: str | None) -> None:
        if arn is not None:
            self._state.dependencies.calls(function, purpose, self._where)
            self._permit(function, arn)

    def _permit(self, function: object, arn: str) -> None:
        """Let this agent, and no other, call the function. Callers reach it only once it can be called."""
        source = {"source_account": self._facts.account, "source_arn": self._cfn_agent.attr_agent_arn}
        permission = permit_invocation(
            self, function, arn, self._facts, principal="bedrock.amazonaws.com", **source
        )
        self._make_callers_wait(self._alias.cfn_alias, permission)

    def _wire_group(self, entry: LambdaTools | ClientTools, group: ToolGroup) -> None:
        if isinstance(entry, LambdaTools) and group.function_arn:
            self._permit(entry.function, group.function_arn)
        if group.in_s3:
            bucket, key = group.in_s3
            arn = escape_for_policy(f"arn:{self._facts.partition}:s3:::{bucket}/{key}")
            self._service_role.add(allow(["s3:GetObject"], [arn]))
            self._api_schemas[group.name] = {"s3": {"s3BucketName": bucket, "s3ObjectKey": key}}
        elif group.api:
            self._api_schemas[group.name] = self._place_schema(write_payload(group.api, group.confirm))

    def _place_schema(self, text: str) -> Properties:
        # An asset cannot hold a token.
        if len(text.encode()) <= _MAX_INLINE_BYTES or is_token(text):
            return {"payload": escape_tokens(text)}
        from prompted_agent.cdk._assets import asset_of

        asset = asset_of(
            self, f"Schema{len(self._state.groups)}", {"schema.json": text.encode()}, only="schema.json"
        )
        self._service_role.add(allow(["s3:GetObject"], [asset.bucket.arn_for_objects(asset.s3_object_key)]))
        return {"s3": {"s3BucketName": asset.s3_bucket_name, "s3ObjectKey": asset.s3_object_key}}

    def _write_tools(self) -> None:
        if groups := build_action_groups(self._state.arguments, self._api_schemas):
            self._cfn_agent.action_groups = [CfnAgent.AgentActionGroupProperty(**group) for group in groups]

    def _list_models(self) -> list[ModelRef]:
        return [self._state.model, *(step.model for step in self._spec.enabled_steps if step.model)]

    def _list_versioned_tools(self) -> tuple[list[str], list[str]]:
        given = self._state.given
        arns = (
            *(group.function_arn for group in self._state.groups),
            given.parser_arn,
            given.orchestrator_arn,
        )
        return [base.id for base in given.knowledge_bases], list(filter(None, arns))

    def _list_model_statements(self, model: ModelRef) -> list[Statement]:
        return model_statements(model, self._facts, describe=True)

    def _keep_tools(
        self, bases: Sequence[KnowledgeBaseValues], functions: Sequence[tuple[object, str]], where: Location
    ) -> None:
        for base in bases:
            self._service_role.add(allow_retrieval(base))
        for function, arn in functions:
            self._permit(function, arn)

    def _list_deployed(self) -> object:
        groups = build_action_groups(self._state.arguments, self._api_schemas)
        return (
            self._spec.instruction,
            dict(self._spec.prompts.templates),
            [list(group.values()) for group in groups],
        )

    def _check_resources(self) -> Iterator[Finding]:
        yield from super()._check_resources()
        identities = self._digest.read_identities()
        yield from check_dynamic_references(identities, self._spec, self._facts.stack, self._where)

    def _metric_dimensions(self) -> dict[str, str]:
        return self._alias._metric_dimensions()


def _read_optional_function(name: str, function: FunctionLike | None, where: Location) -> str | None:
    return None if function is None else read_function_arn(name, function, where)


def _read_collaborator(entry: Collaborator) -> CollaboratorValues:
    arn = first_of(find_callee(entry), "alias_arn", "attr_agent_alias_arn")
    if not isinstance(arn, str):
        wanted = "a PromptedAgent, an alias or an alias's ARN"
        refuse_argument("The collaborator", entry.agent, wanted, entry._where)
    name = name_collaborator(entry, arn)
    return CollaboratorValues(name, arn, entry.instruction, entry._where, entry.relay_conversation_history)

"""`PromptedHarness`: the same prompt folder, deployed on AgentCore Harness."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal

import jsii
from aws_cdk import Aspects, Duration, IAspect, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrockagentcore import CfnHarness, CfnHarnessEndpoint, GatewayPolicyEngineConfig
from constructs import Construct, IConstruct

from prompted_agent._accepted import GuardrailLike, HasImageUri, ModelLike, VersionLike, aws_cdk
from prompted_agent._call_site import call_site
from prompted_agent.cdk._base import PromptedResource
from prompted_agent.cdk._callee import find_state
from prompted_agent.cdk._errors import refuse
from prompted_agent.cdk._features import ClientTools, Collaborator, Gate, KnowledgeBase, LambdaTools, Memory
from prompted_agent.cdk._foreign import AGENT_KEYWORDS, explain_keywords
from prompted_agent.cdk._internals import acknowledge
from prompted_agent.cdk._nag import acknowledge_retention_helper
from prompted_agent.cdk._options import CommonOptions, MemoryLike, Tools
from prompted_agent.cdk._reading import read_memory, read_prompts, read_role, read_shared
from prompted_agent.cdk._references import as_text, read_duration, read_list
from prompted_agent.cdk._removal import never_retain, retain_for_memory
from prompted_agent.cdk._role import ServiceRole, Statement, allow, model_statements
from prompted_agent.cdk._stack import find_facts
from prompted_agent.cdk.harness._endpoint import HarnessEndpoint, name_log_group
from prompted_agent.cdk.harness._gateway import Gateway
from prompted_agent.cdk.harness._grants import (
    allow_endpoint,
    allow_reading_prompt,
    check_denial,
    list_harness_statements,
    list_model_statements,
    list_skill_statements,
    list_vault_statements,
    memory_statement,
)
from prompted_agent.cdk.harness._l1 import HarnessResource, ToolList, check_connected_prompt, read_deployed
from prompted_agent.cdk.harness._metrics import HarnessMetrics
from prompted_agent.cdk.harness._network import place_in_vpc
from prompted_agent.cdk.harness._policies import Policies, PolicyEngineLike, read_engine
from prompted_agent.cdk.harness._reading import (
    read_arn,
    read_authorizer,
    read_collaborator,
    read_git_skill,
    read_hook,
    read_mount,
    read_own_memory,
    read_provider,
    read_sandboxes,
    read_server,
    read_table,
    read_truncation,
)
from prompted_agent.cdk.harness._state import HarnessState
from prompted_agent.checks import CONNECTION, check_pattern
from prompted_agent.findings import Finding, Location
from prompted_agent.models import ModelRef
from prompted_agent.prompts import Documents, Inference, PromptSources, Step
from prompted_agent.runtime.prompts import HARNESS_SERVICES
from prompted_agent.targets import (
    DEFAULT_MAX_ITERATIONS,
    DEFAULT_MAX_TOKENS,
    DROPPED,
    Abilities,
    Check,
    KnowledgeBaseValues,
)
from prompted_agent.targets.harness import (
    UNSUPPORTED,
    FileSystem,
    GatewayTools,
    GitSkill,
    HarnessArguments,
    HarnessSpec,
    Hook,
    JwtAuthorizer,
    ModelProvider,
    Truncation,
    build_allowed_tools,
    build_harness_properties,
    build_harness_tools,
    check_deployed,
    check_endpoint,
    list_actions,
    list_gateway_targets,
    list_own_skills,
    name_action,
)
from prompted_agent.tools import McpServer, ToolGroup

if TYPE_CHECKING:
    from prompted_agent.cdk.harness._skills import SkillUpload


class PromptedHarnessOptions(CommonOptions, total=False):
    """The optional keywords of `PromptedHarness`."""

    tools: Sequence[Tools] | None
    memory: MemoryLike | None
    code_interpreter: bool | str | aws_cdk.aws_bedrockagentcore.ICodeInterpreterCustom
    max_iterations: int
    max_tokens: int
    timeout: Duration | None
    shell: bool
    file_operations: bool
    built_ins: Sequence[str] | None
    browser: bool | str | aws_cdk.aws_bedrockagentcore.IBrowserCustom
    allowed_tools: Sequence[str] | None
    skills: Sequence[str | os.PathLike[str] | GitSkill] | None
    hooks: Sequence[Hook] | None
    vpc: aws_cdk.aws_ec2.IVpc | None
    vpc_subnets: aws_cdk.aws_ec2.SubnetSelection | Sequence[str] | None
    security_groups: Sequence[aws_cdk.aws_ec2.ISecurityGroup | str] | None
    environment_variables: Mapping[str, str] | None
    file_systems: Sequence[FileSystem] | None
    container_uri: str | HasImageUri | None
    truncation: Truncation | None
    max_lifetime: Duration | None
    provider: ModelProvider | None
    api_format: Literal["converse_stream", "responses", "chat_completions"] | None
    authorizer: JwtAuthorizer | None
    policy_engine: PolicyEngineLike | None
    deny_assume_role: bool
    log_retention: aws_cdk.aws_logs.RetentionDays | None


@jsii.implements(IAspect)
class _FollowEdits:
    """Brings the allow-list, connected functions and the gateway up to date with what was edited or added."""

    def __init__(self, state: HarnessState, tools: ToolList, make_callers_wait: Callable[..., None]) -> None:
        self._state, self._tools, self._make_callers_wait = state, tools, make_callers_wait

    def visit(self, node: IConstruct) -> None:
        self._tools.follow_edits(self._state.arguments)
        for connection in self._state.connections:
            connection.send_prompts(self._state.render_prompts())
        if self._state.gateway:
            self._state.gateway.pace_targets()
        if self._state.policies:
            self._make_callers_wait(*self._state.policies.put_in_order())


class PromptedHarness(PromptedResource, HarnessMetrics):
    """An AgentCore harness whose prompt is a folder, with its role and a `live` endpoint that follows edits.

    The keywords that it shares with `PromptedAgent` mean the same there. These differ, or are its own:

    Args:
        agent_name: Letters, digits and _, at most 40. Changing it replaces the harness, and the new one
            starts with an empty memory.
        description: Describes the `live` endpoint, since a harness has no description.
        tools: Also `McpServer` and `GatewayTools`.
        memory: Also an AgentCore memory of your own, its ARN, or `ExistingMemory`.
        collaborators: Harnesses or agents. Each becomes a tool.
        encryption_key: Encrypts the managed memory, the gateway and the documents.
        user_input: Adds a sentence that tells the model to ask for what it lacks.
        idle_session_ttl: A session ends after 15 idle minutes when left out.
        max_lifetime: A session ends after 8 hours in all when left out.
        max_iterations: The most turns of the agent's loop in one call.
        max_tokens: The most output tokens in one call. `inference` limits a single response.
        timeout: The longest that one call takes. 5 minutes when left out.
        shell: Whether the model may run commands in the session's machine.
        file_operations: Whether it may read, write and edit files there.
        built_ins: Built-in tools by name, such as "read" or "web_fetch". All are off when left out.
        browser: True for AWS's browser, or one of your own. `code_interpreter` likewise.
        allowed_tools: Further patterns for the allow-list, for tools that callers bring.
        skills: Beside those of agent.toml: a folder inside `prompts`, an s3:// or https:// address,
            "aws:GLOB", "file:///PATH" in the image, or a `GitSkill`.
        hooks: Functions, topics or buses that are told of each call and tool.
        vpc: Sessions are on the public network when left out.
        vpc_subnets: A selection, or the subnets' ids. The VPC's private subnets when left out.
        security_groups: One is created when left out. `connections` opens others to it.
        environment_variables: For the session's machine.
        file_systems: Folders there that outlast it.
        container_uri: An arm64 image in ECR, or its asset. AWS's own image when left out.
        truncation: The latest 150 messages are kept when left out.
        provider: Bedrock when left out.
        api_format: Converse when left out, unless only the Responses API serves the model.
        authorizer: Callers use IAM when left out.
        policy_engine: The CDK's `PolicyEngine`, whose Cedar policies then judge each call through the
            harness's gateway. To only log their decisions, give a `GatewayPolicyEngineConfig` with that mode.
        deny_assume_role: Whether the role is denied sts:AssumeRole, which any caller could misuse.
        log_retention: For each endpoint's log. The service keeps it for ever when left out.

    Raises:
        PromptError: The folder cannot be read, or names no model. Other errors fail the synthesis.
    """

    _spec: HarnessSpec
    _state: HarnessState

    @explain_keywords(UNSUPPORTED, AGENT_KEYWORDS)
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
        tools: Sequence[Tools] | None = None,
        knowledge_bases: Sequence[KnowledgeBase | Documents] | None = None,
        guardrail: GuardrailLike | None = None,
        guardrail_version: VersionLike | None = None,
        memory: MemoryLike | None = None,
        user_input: bool | None = None,
        code_interpreter: bool | str | aws_cdk.aws_bedrockagentcore.ICodeInterpreterCustom = False,
        role: iam.IRole | None = None,
        encryption_key: aws_cdk.aws_kms.IKey | None = None,
        idle_session_ttl: Duration | None = None,
        agent_name: str | None = None,
        description: str | None = None,
        checks: Sequence[Check] | None = None,
        removal_policy: RemovalPolicy | None = None,
        max_iterations: int = DEFAULT_MAX_ITERATIONS,
        max_tokens: int = DEFAULT_MAX_TOKENS,
        timeout: Duration | None = None,
        shell: bool = False,
        file_operations: bool = False,
        built_ins: Sequence[str] | None = None,
        browser: bool | str | aws_cdk.aws_bedrockagentcore.IBrowserCustom = False,
        allowed_tools: Sequence[str] | None = None,
        skills: Sequence[str | os.PathLike[str] | GitSkill] | None = None,
        hooks: Sequence[Hook] | None = None,
        collaborators: Sequence[Collaborator] | None = None,
        vpc: aws_cdk.aws_ec2.IVpc | None = None,
        vpc_subnets: aws_cdk.aws_ec2.SubnetSelection | Sequence[str] | None = None,
        security_groups: Sequence[aws_cdk.aws_ec2.ISecurityGroup | str] | None = None,
        environment_variables: Mapping[str, str] | None = None,
        file_systems: Sequence[FileSystem] | None = None,
        container_uri: str | HasImageUri | None = None,
        truncation: Truncation | None = None,
        max_lifetime: Duration | None = None,
        provider: ModelProvider | None = None,
        api_format: Literal["converse_stream", "responses", "chat_completions"] | None = None,
        authorizer: JwtAuthorizer | None = None,
        policy_engine: PolicyEngineLike | None = None,
        deny_assume_role: bool = True,
        log_retention: aws_cdk.aws_logs.RetentionDays | None = None,
        gate: Gate | None = None,
    ) -> None:
        where, facts = call_site(self), find_facts(scope)
        role = read_role(role, where)
        skills = read_list("skills", skills, (str, os.PathLike, GitSkill), where)
        hooks = read_list("hooks", hooks, Hook, where)
        mounts = read_list("file_systems", file_systems, FileSystem, where)
        engine = None if policy_engine is None else read_engine(policy_engine, where)
        team = read_list("collaborators", collaborators, Collaborator, where)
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
            skills=[os.fspath(skill) for skill in skills if not isinstance(skill, GitSkill)],
            is_on_bedrock=not provider,
        )
        switched_on = [
            name for name, is_on in (("shell", shell), ("file_operations", file_operations)) if is_on
        ]
        arguments = HarnessArguments(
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
            memory=read_memory(memory, where) if isinstance(memory, Memory) else None,
            own_memory=None if isinstance(memory, Memory | None) else read_own_memory(memory, where),
            code_interpreter=bool(code_interpreter),
            sandboxes=read_sandboxes(where, browser=browser, code_interpreter=code_interpreter),
            max_iterations=max_iterations,
            max_tokens=max_tokens,
            timeout_seconds=read_duration("timeout", timeout, "seconds", where),
            lifetime_seconds=read_duration("max_lifetime", max_lifetime, "seconds", where),
            built_ins=(*switched_on, *read_list("built_ins", built_ins, str, where)),
            allowed_tools=tuple(read_list("allowed_tools", allowed_tools, str, where)),
            git_skills=tuple(read_git_skill(skill, facts) for skill in skills if isinstance(skill, GitSkill)),
            hooks=tuple(read_hook(hook, facts) for hook in hooks),
            collaborators=tuple(map(read_collaborator, team)),
            environment_variables=read_table("environment_variables", environment_variables, where),
            mounts=tuple(map(read_mount, mounts)),
            container_uri=None
            if container_uri is None
            else read_arn("container_uri", container_uri, where, "image_uri"),
            repository=getattr(getattr(container_uri, "repository", None), "repository_name", None),
            truncation=read_truncation(truncation, where),
            provider=read_provider(provider, facts, where) if provider else None,
            api_format=api_format,
            authorizer=read_authorizer(authorizer, where) if authorizer else None,
            denies_assume_role=deny_assume_role,
        )
        abilities = Abilities(user_input=user_input, provider=provider.name if provider else None)
        spec = HarnessSpec.build(folder, abilities)
        super().__init__(scope, id, HarnessState(self, facts, spec, arguments, checks, encryption_key))
        self._log_retention = log_retention
        self._endpoints: dict[str, HarnessEndpoint] = {}
        self._take_name(40, "_")
        self._state.placement = place_in_vpc(self, vpc, vpc_subnets, security_groups, mounts, where)
        upload, ingestions = self._upload_skills(), self._create_bases()
        self._create_harness(role, upload)
        self._create_live_endpoint()
        self._grant_role(upload)
        if gate is not None:
            self._guard_live(gate)
        self._make_callers_wait(self._live, *ingestions)
        self._wait_for_rights(upload)
        self._attach_hooks(hooks)
        self._attach_team(team)
        if engine:
            self._attach_engine(engine)
        self._finish(tools, removal_policy)

    @staticmethod
    def from_endpoint_arn(scope: Construct, id: str, arn: str) -> HarnessEndpoint:
        """An endpoint that is defined elsewhere: to grant on, to connect to, or to use as a collaborator."""
        pattern = r"arn:[\w-]+:bedrock-agentcore:[a-z0-9-]+:\d{12}:harness/[\w-]+/harness-endpoint/\w+"
        fix = "Give one that ends in harness/ID/harness-endpoint/NAME."
        if findings := list(check_pattern("The endpoint's ARN", arn, pattern, fix, call_site())):
            refuse(findings)
        return HarnessEndpoint(Construct(scope, id), arn)

    @property
    def cfn_harness(self) -> CfnHarness:
        return self._cfn_harness

    @property
    def endpoint(self) -> HarnessEndpoint:
        """The `live` endpoint."""
        return self._endpoints["live"]

    @property
    def cfn_endpoint(self) -> CfnHarnessEndpoint:
        """The L1 of the `live` endpoint."""
        return self._endpoints["live"].cfn_endpoint

    @property
    def harness_id(self) -> str:
        return self._cfn_harness.attr_harness_id

    @property
    def harness_arn(self) -> str:
        return self._cfn_harness.attr_arn

    @property
    def harness_version(self) -> str:
        """The newest version, which `live` serves. Output it, to know which number to pin."""
        return self._cfn_harness.attr_version

    @property
    def endpoint_arn(self) -> str:
        """The ARN of the `live` endpoint."""
        return self._endpoints["live"].endpoint_arn

    @property
    def invoke_arn(self) -> str:
        """What `AgentClient` takes: the ARN of the `live` endpoint."""
        return self.endpoint_arn

    @property
    def gateway(self) -> aws_cdk.aws_bedrockagentcore.IGateway:
        """The harness's own gateway, to add targets to. Asking for it makes one, if no tool has."""
        gateway = self._use_gateway()
        self._write_tools()
        return gateway.l2

    @property
    def connections(self) -> aws_cdk.aws_ec2.Connections:
        """Its security groups, as in `database.connections.allow_default_port_from(harness.connections)`."""
        if self._state.placement is None:
            raise AttributeError("A harness outside a VPC has no connections. Pass vpc=.")
        return self._state.placement.connections

    @property
    def log_group(self) -> aws_cdk.aws_logs.ILogGroup:
        """Where `live` writes its logs and spans. The service makes it."""
        return self.endpoint.log_group

    @property
    def service_name(self) -> str:
        """What the spans of `live` call it. Online evaluation takes it beside the log group's name."""
        return self.endpoint.service_name

    def action_name(self, tool: str) -> str:
        """A tool's name in a Cedar policy, as in `AgentCore::Action::"NAME"`.

        Give its own name, or that of a knowledge base or a collaborator. An MCP server's is SERVER___TOOL.

        Raises:
            PromptError: There is no such tool, or no policy can judge it, as with a client tool.
        """
        return name_action(tool, self._state.arguments, self._state.model, call_site())

    def add_endpoint(self, name: str, version: str | float | None = None) -> HarnessEndpoint:
        """Another endpoint: pinned to `version`, which takes `keep_access`, or following every edit."""
        where, pinned = call_site(), as_text(version)
        self._require_free_name("endpoint", name, self._endpoints, where)
        self._state.report(*check_endpoint(name, pinned, len(self._endpoints), where))
        if pinned is not None:
            self._pins[name] = where
        endpoint = self._create_endpoint(name, pinned, None)
        # Through `live`, it waits for the skills, the gateway's targets and the policies.
        endpoint.cfn_endpoint.node.add_dependency(self.cfn_endpoint)
        return endpoint

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allow `grantee` to call the harness by its `live` endpoint, and to read its prompt.

        Whoever may invoke a harness can override its prompt, model, tools and guardrail for that call,
        switch the shell on, and so act with its role. Grant this only to backend code that you trust.
        """
        return self._endpoints["live"].grant_invoke(grantee)

    def connect(self, function: aws_cdk.aws_lambda.IFunction, name: str | None = None) -> None:
        """Set a function up so that `AgentClient.from_env(name)` calls `live`. See `grant_invoke`."""
        self._endpoints["live"].connect(function, name)

    def _upload_skills(self) -> SkillUpload | None:
        if not (skills := list_own_skills(self._spec.folder)):
            return None
        from prompted_agent.cdk.harness._skills import SkillUpload

        upload = SkillUpload(self, "Skills", skills)
        self._buckets.append(upload.bucket)
        return upload

    def _create_harness(self, role: iam.IRole | None, upload: SkillUpload | None) -> None:
        # The narrower source `harness/*` has failed the service's own test of the role.
        self._service_role = ServiceRole(self, self._facts, "bedrock-agentcore", "*", role)
        properties = build_harness_properties(
            self._spec, self._state.arguments, upload.addresses if upload else {}
        )
        role_arn = self._service_role.role.role_arn
        has_skills = bool(properties["skills"])
        allowed = build_allowed_tools(self._state.arguments, {}, has_skills)
        self._cfn_harness = self._state.resource = HarnessResource(
            self, "Harness", execution_role_arn=role_arn, tools=[], allowed_tools=allowed, **properties
        )
        self.node.default_child = self._cfn_harness
        if self._state.given.memory:
            retain_for_memory(self._cfn_harness)
        reason = "The CDK's validator has an older schema than its own L1, without Hooks and OutboundAuth."
        acknowledge(self._cfn_harness, {"CloudFormation-Validate::F3002": reason})
        self._tool_list = ToolList(self._cfn_harness, allowed, has_skills)
        self._note_texts("skills", self._spec.list_skill_texts())
        if upload:
            self._cfn_harness.node.add_dependency(upload.upload)
        if self._state.placement:
            self._cfn_harness.node.add_dependency(*self._state.placement.dependencies)

    def _create_live_endpoint(self) -> None:
        self._live = self._create_endpoint("live", None, self._state.given.description).cfn_endpoint
        # The CDK visits the endpoint after the harness, so by then the user's aspects have made their edits.
        # At the lowest priority, it never keeps an aspect that is added late from running.
        follow = _FollowEdits(self._state, self._tool_list, partial(self._make_callers_wait, self._live))
        Aspects.of(self._live).add(follow, priority=0)

    def _create_endpoint(self, name: str, version: str | None, description: str | None) -> HarnessEndpoint:
        harness = self._cfn_harness
        resource = CfnHarnessEndpoint(
            self,
            f"Endpoint-{name}",
            endpoint_name=name,
            description=description,
            harness_id=harness.attr_harness_id,
            target_version=harness.attr_version if version is None else version,
        )
        if self._log_retention:
            from aws_cdk.aws_logs import LogRetention

            # The service makes the group, so the stack cannot own it.
            group = name_log_group(harness, name)
            LogRetention(
                self, f"Log-{name}", log_group_name=group, retention=self._log_retention
            ).node.add_dependency(resource)
            acknowledge_retention_helper(self._facts.stack)
        is_pinned = version is not None
        self._endpoints[name] = HarnessEndpoint(self, resource.attr_arn, resource, self._state, is_pinned)
        return self._endpoints[name]

    def _grant_role(self, upload: SkillUpload | None) -> None:
        statements = list(list_harness_statements(self._spec, self._state.arguments, self._facts))
        if upload:
            statements += list_skill_statements(upload.bucket.bucket_arn, "")
        self._service_role.create_main_policy(statements, self._cfn_harness)

    def _guard_live(self, gate: Gate) -> None:
        from prompted_agent.cdk.harness._candidate import HarnessCandidate

        # Not the service's own DEFAULT endpoint, which any other update could move while the cases run.
        candidate = self._create_endpoint("candidate", None, "For the gate alone.")
        never_retain(candidate.cfn_endpoint)
        arn = candidate.endpoint_arn
        call = allow_endpoint(arn, self._cfn_harness.attr_arn)
        takes_jwts = self._state.given.authorizer is not None
        described = HarnessCandidate(
            state=self._state,
            arn=arn,
            version=self._cfn_harness.attr_version,
            rights=[*([] if takes_jwts else [call]), allow_reading_prompt(call)],
            services=HARNESS_SERVICES,
            takes_jwts=takes_jwts,
            takes_attributes=False,
        )
        self._create_gate(gate, described, self._live)

    def _wait_for_rights(self, upload: SkillUpload | None) -> None:
        if upload:
            self._make_callers_wait(self._live, upload.upload)
        if self._state.given.memory:
            # The service names the memory, so this cannot be in the policy that the harness waits for.
            statement = memory_statement(self._cfn_harness.attr_memory_managed_memory_configuration_arn)
            if policy := self._service_role.create_policy([statement], "MemoryPolicy"):
                self._make_callers_wait(self._live, policy)

    def _attach_hooks(self, hooks: Sequence[Hook]) -> None:
        for hook in hooks:
            if not hasattr(hook.target, "function_arn"):
                continue
            from prompted_agent.cdk._layer import add_layer, why_no_layer

            self._state.dependencies.calls(hook.target, "hook", hook._where)
            if not why_no_layer(hook.target) and not add_layer(hook.target):
                message = "The hook's function has five layers already, so it lacks hook_handler's."
                fix = "Remove one, if it uses hook_handler."
                self._state.report(CONNECTION.at(hook._where, message, fix, certain=False))

    def _attach_team(self, team: Sequence[Collaborator]) -> None:
        # What each target of the gateway reaches, by its ARN.
        self._sources: dict[str, object] = {
            member.arn: entry for member, entry in zip(self._state.given.collaborators, team, strict=True)
        }
        for member in filter(None, map(find_state, team)):
            self._state.dependencies.delegates_to(member.dependencies)

    def _attach_engine(self, engine: GatewayPolicyEngineConfig) -> None:
        """It comes before the tools, so the targets so far are those of knowledge bases and collaborators."""
        self._state.policies = policies = Policies(self._use_gateway(), engine, self._facts)
        policies.permit(self._list_actions())

    def _list_actions(self) -> list[str]:
        targets = list_gateway_targets(self._state.arguments)
        return [action for target in targets for action in list_actions(target, self._state.model)]

    def _wire_group(self, entry: LambdaTools | ClientTools, group: ToolGroup) -> None:
        if isinstance(entry, LambdaTools) and group.function_arn:
            self._sources[group.function_arn] = entry.function

    def _add_server(self, entry: McpServer | GatewayTools) -> None:
        server = read_server(entry, self._facts)
        self._state.servers += (server,)
        if server.type == "target":
            return
        for credential in (server.oauth,) if server.oauth else server.keys:
            for statement in list_vault_statements(credential, f"harness_{self._state.name}", self._facts):
                self._service_role.add(statement)
        if isinstance(entry, GatewayTools) and not server.oauth:
            self._service_role.add(allow(["bedrock-agentcore:InvokeGateway"], [server.address]))

    def _write_tools(self) -> None:
        for target in list_gateway_targets(self._state.arguments):
            gateway = self._use_gateway()
            if target.id not in gateway.targets:
                source = self._sources.get(target.resource)
                resource = gateway.add_target(
                    target, target.name_for(self._state.model), source, self._state.given.timeout
                )
                self._make_callers_wait(self._live, resource)
        gateway_arn = self._state.gateway.resource.attr_gateway_arn if self._state.gateway else None
        self._tool_list.add(build_harness_tools(self._state.arguments, gateway_arn), self._state.arguments)

    def _use_gateway(self) -> Gateway:
        state = self._state
        if state.gateway is None:
            key_arn = None if state.given.key_is_alias else state.given.key_arn
            state.gateway = Gateway(self, "Gateway", self._facts, key_arn, self._log_retention)
            arn = state.gateway.resource.attr_gateway_arn
            self._service_role.add(allow(["bedrock-agentcore:InvokeGateway"], [arn]))
        return state.gateway

    def _check_resources(self) -> Iterator[Finding]:
        yield from super()._check_resources()
        where, stack = self._where, self._facts.stack
        # Again, for an edit that came after the aspect's visit.
        self._tool_list.follow_edits(self._state.arguments)
        deployed = read_deployed(self._cfn_harness, stack)
        yield from check_deployed(deployed, self._tool_list.names, where)
        for sent in {connection.system for connection in self._state.connections} - {""}:
            yield from check_connected_prompt(deployed, stack.resolve(sent), where)
        if self._state.policies and (gateway := self._state.gateway):
            known = [target for target in list_gateway_targets(self._state.arguments) if not target.server]
            is_complete = len(known) == len(gateway.list_all_targets())
            yield from self._state.policies.check(self._list_actions(), is_complete, where)
        if self._state.given.denies_assume_role and self._service_role.policy:
            yield from check_denial(self._service_role.role, self._service_role.policy, stack, where)

    def _list_model_statements(self, model: ModelRef) -> list[Statement]:
        """The newest version's own model has its rights by the provider and the format that it is given."""
        if model.text == self._state.model.text:
            return list_model_statements(self._state.model, self._state.given, self._facts)
        return model_statements(model, self._facts, describe=False)

    def _list_versioned_tools(self) -> tuple[list[str], list[str]]:
        return [], [hook.arn for hook in self._state.given.hooks if hook.kind == "lambda"]

    def _keep_tools(
        self, bases: Sequence[KnowledgeBaseValues], functions: Sequence[tuple[object, str]], where: Location
    ) -> None:
        """A version's functions are its hooks. Its tools are the gateway's, which has no versions."""
        for _, arn in functions:
            self._service_role.add(allow(["lambda:InvokeFunction"], [arn]))
        if bases:
            message = "A gateway has no versions, so a pinned endpoint has the knowledge bases of the newest."
            self._state.report(DROPPED.at(where, message, "Leave them on the harness itself.", certain=False))

    def _list_deployed(self) -> object:
        return self._spec.system, [tool.description for group in self._state.groups for tool in group.tools]

    def _metric_dimensions(self) -> dict[str, str]:
        return self._endpoints["live"]._metric_dimensions()

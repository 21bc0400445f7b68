"""`PromptedHarness`: the same prompt folder, deployed on AgentCore Harness."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrockagentcore import CfnHarness, CfnHarnessEndpoint
from constructs import Construct

from prompted_agent._call_site import call_site
from prompted_agent.cdk._accepted import GuardrailLike, ModelLike, VersionLike
from prompted_agent.cdk._base import PromptedResource
from prompted_agent.cdk._connecting import Connection, connect_function
from prompted_agent.cdk._features import ClientTools, KnowledgeBase, LambdaTools, Memory
from prompted_agent.cdk._lazy import aws_cdk
from prompted_agent.cdk._options import Check, CommonOptions
from prompted_agent.cdk._reading import read_keywords
from prompted_agent.cdk._references import read_duration
from prompted_agent.cdk._role import ServiceRole, Statement, allow, model_statements
from prompted_agent.cdk._stack import find_facts
from prompted_agent.cdk.harness._gateway import Gateway
from prompted_agent.cdk.harness._grants import list_harness_statements, memory_statement
from prompted_agent.cdk.harness._l1 import WatchedHarness
from prompted_agent.cdk.harness._tool_list import ToolList
from prompted_agent.cloudformation import flatten_to_text
from prompted_agent.findings import Finding, Location
from prompted_agent.models import ModelRef
from prompted_agent.prompts import Inference, PromptSources, Step
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.targets import DROPPED, Abilities, KnowledgeBaseValues
from prompted_agent.targets.harness import (
    L1_EDIT,
    HarnessArguments,
    HarnessSpec,
    build_harness_properties,
    build_harness_tools,
    check_deployed,
    list_gateway_targets,
)
from prompted_agent.tools import ToolGroup


class PromptedHarnessOptions(CommonOptions, total=False):
    """The optional keywords of `PromptedHarness`."""

    max_iterations: int
    max_tokens: int
    timeout: Duration | None
    shell: bool
    file_operations: bool


class PromptedHarness(PromptedResource):
    """An AgentCore harness whose prompt is a folder, with its role and a `live` endpoint that follows edits.

    The keywords that it shares with `PromptedAgent` mean the same there. These differ, or are its own:

    Args:
        agent_name: Letters, digits and _, at most 40. Changing it replaces the harness.
        description: Describes the `live` endpoint, since a harness has no description.
        encryption_key: Encrypts the memory.
        user_input: Adds a sentence that tells the model to ask for what it lacks.
        idle_session_ttl: A session ends after 15 idle minutes when left out.
        max_iterations: The most turns of the agent's loop in one call.
        max_tokens: The most output tokens in one call. `inference` limits a single response.
        timeout: The longest that one call takes. 5 minutes when left out.
        shell: Whether the model may run commands in the session's machine.
        file_operations: Whether it may read and write files there.

    Raises:
        PromptError: The folder cannot be read, or names no model. Other errors fail the synthesis.
    """

    _spec: HarnessSpec
    _arguments: HarnessArguments
    _gateway: Gateway | None = None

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
        user_input: bool = False,
        code_interpreter: bool = False,
        role: iam.IRole | None = None,
        encryption_key: aws_cdk.aws_kms.IKey | None = None,
        idle_session_ttl: Duration | None = None,
        agent_name: str | None = None,
        description: str | None = None,
        checks: Sequence[Check] | None = None,
        removal_policy: RemovalPolicy | None = None,
        max_iterations: int = 20,
        max_tokens: int = 32_000,
        timeout: Duration | None = None,
        shell: bool = False,
        file_operations: bool = False,
    ) -> None:
        where = call_site(self)
        folder, common = read_keywords(locals(), find_facts(scope), where)
        switches = {"shell": shell, "file_operations": file_operations}
        arguments = HarnessArguments(
            **vars(common),
            max_iterations=max_iterations,
            max_tokens=max_tokens,
            timeout_seconds=read_duration("timeout", timeout, "seconds", where),
            built_ins=tuple(name for name, is_on in switches.items() if is_on),
        )
        super().__init__(
            scope, id, HarnessSpec.build(folder, Abilities(user_input=user_input)), arguments, checks
        )
        self._take_name(40, "_")
        self._create_harness(role)
        self._create_live_endpoint()
        self._grant_role()
        self._finish(tools, removal_policy)

    @property
    def cfn_harness(self) -> CfnHarness:
        return self._cfn_harness

    @property
    def cfn_endpoint(self) -> CfnHarnessEndpoint:
        """The `live` endpoint."""
        return self._cfn_endpoint

    @property
    def harness_id(self) -> str:
        return self._cfn_harness.attr_harness_id

    @property
    def harness_arn(self) -> str:
        return self._cfn_harness.attr_arn

    @property
    def endpoint_arn(self) -> str:
        """The ARN of the `live` endpoint, which `AgentClient` takes."""
        return self._cfn_endpoint.attr_arn

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        """Allow `grantee` to call the harness and its `live` endpoint.

        Whoever may invoke a harness can override its prompt, model, tools and guardrail for that call,
        switch the shell on, and so act with its role. Grant this only to backend code that you trust.
        """
        self._dependencies.called_by(grantee, call_site())
        return iam.Grant.add_to_principal(
            grantee=grantee,
            actions=["bedrock-agentcore:InvokeHarness", "bedrock-agentcore:InvokeAgentRuntime"],
            resource_arns=[self.harness_arn, self.endpoint_arn],
        )

    def connect(self, function: aws_cdk.aws_lambda.IFunction, name: str | None = None) -> None:
        """Set a function up so that `AgentClient.from_env(name)` calls `live`. See `grant_invoke`."""
        arn, prompts = self.endpoint_arn, self._render_prompts()
        if connection := connect_function(
            function, name, arn, prompts, self.grant_invoke, self._report, "bedrock-agentcore"
        ):
            self._connections.append(connection)

    def _create_harness(self, role: iam.IRole | None) -> None:
        # The narrower source `harness/*` has failed the service's own test of the role.
        self._service_role = ServiceRole(self, self._facts, "bedrock-agentcore", "*", role)
        properties = build_harness_properties(self._spec, self._arguments)
        role_arn = self._service_role.role.role_arn
        self._cfn_harness = WatchedHarness(self, "Harness", execution_role_arn=role_arn, **properties)
        self._cfn_harness.watch(properties["system_prompt"], self._follow_edit)
        self._tool_list = ToolList(self._cfn_harness)
        self._connections: list[Connection] = []
        self._functions: dict[str, object] = {}  # by ARN
        self.node.default_child = self._cfn_harness

    def _create_live_endpoint(self) -> None:
        self._cfn_endpoint = CfnHarnessEndpoint(
            self,
            "Endpoint-live",
            endpoint_name="live",
            description=self._arguments.description,
            harness_id=self._cfn_harness.attr_harness_id,
            target_version=self._cfn_harness.attr_version,
        )

    def _grant_role(self) -> None:
        statements = list_harness_statements(self._model, self._arguments, self._facts)
        self._service_role.start(list(statements), self._cfn_harness)
        if self._arguments.memory:
            # The service names the memory, so this cannot be in the policy that the harness waits for.
            statement = memory_statement(self._cfn_harness.attr_memory_managed_memory_configuration_arn)
            if policy := self._service_role.create_policy([statement], "MemoryPolicy"):
                self._cfn_endpoint.node.add_dependency(policy)

    def _render_prompts(self) -> RenderedPrompts:
        """A per-call prompt replaces the deployed one, so the caller needs that as it now is."""
        return RenderedPrompts(
            self._cfn_harness.read_system_prompt() or self._spec.system, self._spec.folder.variant_texts
        )

    def _follow_edit(self) -> None:
        self._tool_list.allow(self._arguments)
        for connection in self._connections:
            connection.send_prompts(self._render_prompts())

    def _wire_group(self, entry: LambdaTools | ClientTools, group: ToolGroup) -> None:
        if isinstance(entry, LambdaTools) and group.function_arn:
            self._functions[group.function_arn] = entry.function

    def _write_tools(self) -> None:
        for target in list_gateway_targets(self._arguments):
            gateway = self._use_gateway()
            if target.id not in gateway.targets:
                resource = gateway.add_target(target, target.name_for(self._model))
                if target.resource in self._functions:
                    resource.node.add_dependency(
                        *gateway.permit(self._functions[target.resource], target.resource)
                    )
                self._cfn_endpoint.node.add_dependency(resource)
        gateway_arn = self._gateway.resource.attr_gateway_arn if self._gateway else None
        self._tool_list.add(build_harness_tools(self._arguments, gateway_arn), self._arguments)

    def _check_resources(self) -> Iterator[Finding]:
        yield from super()._check_resources()
        where, stack = self._arguments.where, self._facts.stack
        deployed = self._cfn_harness.render(stack)
        yield from check_deployed(deployed, self._tool_list.names, where)
        if self._connections:
            blocks = deployed.get("systemprompt")
            texts = [block.get("text") for block in blocks] if isinstance(blocks, list) else [None]
            expected = flatten_to_text(stack.resolve(self._render_prompts().system))
            if "\n\n".join(map(flatten_to_text, texts)) != expected:
                message = (
                    "The system prompt was changed in a way that connect cannot follow, "
                    "so a variant would undo it."
                )
                yield L1_EDIT.at(
                    where, message, "Set cfn_harness.system_prompt to a list of texts.", certain=False
                )

    def _list_model_statements(self, model: ModelRef) -> list[Statement]:
        return model_statements(model, self._facts, describe=False)

    def _keep_tools(
        self, bases: Sequence[KnowledgeBaseValues], functions: Sequence[tuple[object, str]], where: Location
    ) -> None:
        if bases or functions:
            message = "A gateway has no versions, so a pinned endpoint has the tools of the newest."
            self._report(
                DROPPED.at(where, message, "Leave the tools and knowledge bases on the harness itself.")
            )

    def _use_gateway(self) -> Gateway:
        if self._gateway is None:
            self._gateway = Gateway(self, "Gateway", self._facts)
            self._service_role.add(
                allow(["bedrock-agentcore:InvokeGateway"], [self._gateway.resource.attr_gateway_arn])
            )
        return self._gateway

    def _list_deployed(self) -> object:
        return self._spec.system, [
            tool.description for group in self._arguments.groups for tool in group.tools
        ]

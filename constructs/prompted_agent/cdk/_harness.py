"""`PromptedHarness`: the same prompt folder, deployed on AgentCore Harness."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import jsii
from aws_cdk import Duration, RemovalPolicies, RemovalPolicy, Resource
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrockagentcore import CfnHarness, CfnHarnessEndpoint
from constructs import Construct

from prompted_agent._call_site import call_site
from prompted_agent.cdk import _harness_properties as properties
from prompted_agent.cdk import _references as references
from prompted_agent.cdk._callers import Dependencies, connect
from prompted_agent.cdk._checked import Check, CheckedPrompts, overrides
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk._features import ClientTools, KnowledgeBase, LambdaTools, Memory
from prompted_agent.cdk._harness_tools import HarnessTools
from prompted_agent.cdk._role import ServiceRole, allow, guardrail_statements, model_statements
from prompted_agent.cdk._stack import unique_name
from prompted_agent.checks import DROPPED, Attachments, check_length, check_pattern, check_range, check_text
from prompted_agent.prompts import Inference, Prompts, PromptSources, Step, paragraphs
from prompted_agent.runtime.prompts import RenderedPrompts

if TYPE_CHECKING:
    from aws_cdk import aws_kms, aws_lambda

    from prompted_agent.cdk._accepted import GuardrailLike, ModelLike, VersionLike

_MAY_ASK = "When you lack something that only the user can tell you, ask for it."


@jsii.implements(iam.IGrantable)
class PromptedHarness(Resource):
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
        encryption_key: aws_kms.IKey | None = None,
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
        where = call_site()
        bases = references.listed("knowledge_bases", knowledge_bases, KnowledgeBase, where)
        if not isinstance(memory, Memory | None):
            refuse_argument("memory", memory, "Memory(...)", where)
        attached = Attachments(where, knowledge_bases=len(bases), guardrail=guardrail is not None)
        tables = overrides(
            where, model=model, base_model=base_model, inference=inference, steps=steps, variables=variables
        )
        self._checked = checked = CheckedPrompts(scope, prompts, "harness", tables, attached, checks)
        facts, findings = checked.facts, checked.findings
        guard = references.read_guardrail(guardrail, guardrail_version, facts, where)
        idle = references.whole_units("idle_session_ttl", idle_session_ttl, "seconds", where)
        seconds = references.whole_units("timeout", timeout, "seconds", where)

        super().__init__(scope, id)
        checked.report_on(self)
        self._dependencies = Dependencies(lambda: self.node.path)
        # The narrower source `harness/*` has failed the service's own test of the role.
        self._service_role = ServiceRole(self, checked.stack, "bedrock-agentcore", "*", role)
        name = unique_name(self, 40, "_") if agent_name is None else agent_name
        checked.claim(name)
        fix = "Start with a letter, and use at most 40 letters, digits and _. A harness's name has no hyphen."
        findings += check_pattern("agent_name", name, "[a-zA-Z][a-zA-Z0-9_]{0,39}", fix, where)
        findings += check_length("description", description, 256, where)
        findings += check_text("description", description, where)
        findings += check_range("idle_session_ttl in seconds", idle, 60, 28_800, where)
        findings += check_range("timeout in seconds", seconds, 1, 28_800, where)
        findings += check_range("max_iterations", max_iterations, 1, 2**31 - 1, where)
        findings += check_range("max_tokens", max_tokens, 1, 2**31 - 1, where)
        findings += guard.findings if guard else ()
        if encryption_key and not memory:
            message = "A harness uses a key only for its memory, and this one has none."
            findings.append(DROPPED.at(where, message, "Remove encryption_key, or pass memory=Memory()."))
        key_arn = encryption_key.key_arn if encryption_key and memory else None

        self._system = paragraphs([checked.plan.system, _MAY_ASK if user_input else ""])
        checked.deployed["system"] = self._system
        lifecycle = {"idleRuntimeSessionTimeout": idle or 900, "maxLifetime": 28_800}
        # An update keeps whatever it omits, so every limit and list is always given.
        self._cfn_harness = CfnHarness(
            self,
            "Harness",
            harness_name=name,
            execution_role_arn=self._service_role.role.role_arn,
            model=properties.model_configuration(checked.plan, checked.model, guard),
            system_prompt=[{"text": self._system}],
            memory=properties.memory_configuration(memory, key_arn, findings),
            max_iterations=max_iterations,
            max_tokens=max_tokens,
            timeout_seconds=seconds or 300,
            truncation={"strategy": "sliding_window", "config": {"slidingWindow": {"messagesCount": 150}}},
            environment={"agentCoreRuntimeEnvironment": {"lifecycleConfiguration": lifecycle}},
        )
        self.node.default_child = self._cfn_harness
        self._cfn_endpoint = CfnHarnessEndpoint(
            self,
            "Endpoint-live",
            endpoint_name="live",
            description=description,
            harness_id=self._cfn_harness.attr_harness_id,
            target_version=self._cfn_harness.attr_version,
        )

        statements = model_statements(checked.model, facts, describe=False) + guardrail_statements(guard)
        statements += properties.runtime_statements(name, facts)
        statements += [properties.code_interpreter_statement(facts)] if code_interpreter else []
        statements += (
            [allow(["kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKey"], [key_arn])] if key_arn else []
        )
        self._service_role.start(statements, self._cfn_harness)
        if memory:
            # The service names the memory, so this cannot be in the policy that the harness waits for.
            statement = properties.memory_statement(
                self._cfn_harness.attr_memory_managed_memory_configuration_arn
            )
            if policy := self._service_role.create_policy([statement], "MemoryPolicy"):
                self._cfn_endpoint.node.add_dependency(policy)

        self._tools = HarnessTools(self, self._cfn_endpoint, checked, self._service_role)
        self._tools.add_built_in(
            shell=shell, file_operations=file_operations, code_interpreter=code_interpreter
        )
        for number, base in enumerate(bases, 1):
            self._tools.add_knowledge_base(base, number)
        # By way of the class: a subclass's override must not run before its own constructor has.
        PromptedHarness.add_tools(self, *references.listed("tools", tools, (LambdaTools, ClientTools), where))
        if removal_policy:
            PromptedHarness.apply_removal_policy(self, removal_policy)

    @property
    def cfn_harness(self) -> CfnHarness:
        return self._cfn_harness

    @property
    def cfn_endpoint(self) -> CfnHarnessEndpoint:
        """The `live` endpoint."""
        return self._cfn_endpoint

    @property
    def role(self) -> iam.IRole:
        return self._service_role.role

    @property
    def grant_principal(self) -> iam.IPrincipal:
        return self.role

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

    @property
    def prompts(self) -> Prompts:
        return self._checked.prompts

    def add_tools(self, *tools: LambdaTools | ClientTools) -> None:
        for entry in references.listed("add_tools", tools, (LambdaTools, ClientTools), call_site()):
            self._tools.add(entry, self._dependencies)
        self._tools.write_to(self._cfn_harness)

    def add_to_role_policy(self, statement: iam.PolicyStatement) -> None:
        """Add to the policy that the harness waits for. The statement cannot refer to the harness itself."""
        self._service_role.add(statement)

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

    def connect(self, function: aws_lambda.IFunction, name: str | None = None) -> None:
        """Set a function up so that `AgentClient.from_env(name)` calls `live`. See `grant_invoke`."""
        # A per-call prompt replaces the deployed one, so the caller always needs the base.
        prompts = RenderedPrompts(self._system, self._checked.plan.variant_texts)
        connect(function, name, self.endpoint_arn, prompts, self.grant_invoke, self._checked.findings.append)

    def apply_removal_policy(self, policy: RemovalPolicy) -> None:
        """Apply the policy to the harness and to all that it needs to work: endpoint, gateway and roles."""
        RemovalPolicies.of(self).apply(policy)

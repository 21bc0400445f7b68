"""What `PromptedAgent` and `PromptedHarness` share: a spec, a role, tools, and a report at synthesis."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import jsii
from aws_cdk import Aws, CfnResource, RemovalPolicies, RemovalPolicy, Resource
from aws_cdk import aws_iam as iam
from constructs import Construct, IValidation, Node

from prompted_agent._call_site import call_site
from prompted_agent._tokens import EXPANDED, TOKEN_MARKER, disarm_tokens
from prompted_agent.cdk._accepted import FunctionLike, GuardrailLike, KnowledgeBaseLike, ModelLike
from prompted_agent.cdk._cycles import Dependencies
from prompted_agent.cdk._errors import refuse, refuse_argument, warn
from prompted_agent.cdk._features import ClientTools, Gate, KnowledgeBase, LambdaTools
from prompted_agent.cdk._harness_features import GatewayTools
from prompted_agent.cdk._internals import find_function_resource
from prompted_agent.cdk._options import Tools
from prompted_agent.cdk._references import (
    read_function_arn,
    read_guardrail,
    read_knowledge_base,
    read_list,
    read_model,
)
from prompted_agent.cdk._role import ServiceRole, Statement, guardrail_statements
from prompted_agent.cdk._stack import find_facts
from prompted_agent.cdk._tool_groups import read_group
from prompted_agent.checks import HARNESS_ONLY, MAX_STACK_BYTES, NAME, STACK_SIZE, require_model
from prompted_agent.cloudformation import NOTED_TEXTS
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Location, has_errors
from prompted_agent.models import ModelRef, look_up
from prompted_agent.prompts import PromptSources, ReadOptions, check_variable, read_folder
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.targets import (
    Abilities,
    Arguments,
    Check,
    KnowledgeBaseValues,
    Prompts,
    Spec,
    run_team_rules,
)
from prompted_agent.targets.chat import ChatSpec
from prompted_agent.tools import McpServer, ToolGroup

if TYPE_CHECKING:
    from prompted_agent.cdk.gate import Candidate, GateResource

_TOOLS = LambdaTools, ClientTools, McpServer, GatewayTools
_MOST_NOTED = 30_000  # more would crowd the template


@jsii.implements(IValidation)
class _Validation:
    def __init__(self, resource: PromptedResource) -> None:
        self._resource = resource

    def validate(self) -> list[str]:
        return self._resource._validate()


@jsii.implements(iam.IGrantable)
class PromptedResource(Resource):
    node: Node  # its `validate` gives this construct's errors
    _service_role: ServiceRole

    def __init__(
        self, scope: Construct, id: str, spec: Spec, arguments: Arguments, checks: Sequence[Check] | None
    ) -> None:
        facts = find_facts(scope)
        # The CDK would fail on a pasted token before it came to validation.
        if has_errors([*spec.findings, *spec.expansions]) or spec.folder.model is None:
            refuse(spec.check(facts.known_region, others=require_model(spec.folder, facts.known_region)))
        self._spec, self._arguments, self._facts, self._model = spec, arguments, facts, spec.folder.model
        # Run now: an exception in a team's rule would lose its type inside a jsii callback.
        self._reported = list(run_team_rules(checks, spec.prompts, arguments.where))
        super().__init__(scope, id)
        self._gate: GateResource | None = None
        self._dependencies = Dependencies(lambda: self.node.path)

    @property
    def role(self) -> iam.IRole:
        return self._service_role.role

    @property
    def grant_principal(self) -> iam.IPrincipal:
        return self.role

    @property
    def prompts(self) -> Prompts:
        return self._spec.prompts

    def add_tools(self, *tools: Tools) -> None:
        self._add_tools(read_list("add_tools", tools, _TOOLS, call_site()))

    def add_to_role_policy(self, statement: iam.PolicyStatement) -> None:
        """Add to the policy that the agent waits for. The statement cannot refer to the agent itself."""
        self._service_role.add(statement)

    def keep_access(
        self,
        *,
        model: ModelLike | None = None,
        base_model: ModelLike | None = None,
        guardrail: GuardrailLike | None = None,
        knowledge_bases: Sequence[KnowledgeBaseLike] = (),
        functions: Sequence[FunctionLike] = (),
    ) -> None:
        """Keep the rights to what a pinned version still uses and the newest does not. All share one role."""
        where, facts = call_site(), self._facts
        statements = guardrail_statements(read_guardrail(guardrail, None, facts, where))
        if model is not None:
            text, behind = read_model(model, where)
            behind = behind if base_model is None else read_model(base_model, where)[0]
            statements += self._list_model_statements(look_up(text, behind))
        for statement in statements:
            self._service_role.add(statement)
        bases = [
            read_knowledge_base(KnowledgeBase(base, ""), facts)
            for base in read_list("knowledge_bases", knowledge_bases, object, where)
        ]
        called = [
            (each, read_function_arn("A function", each, where))
            for each in read_list("functions", functions, object, where)
        ]
        self._keep_tools(bases, called, where)

    def apply_removal_policy(self, policy: RemovalPolicy) -> None:
        """Apply the policy to the agent and to all that it needs to work, such as its aliases and role."""
        RemovalPolicies.of(self).apply(policy)

    def _finish(self, tools: object, removal_policy: RemovalPolicy | None) -> None:
        """A constructor's last step. It calls nothing public: a subclass may not be ready for that."""
        variants = self._spec.folder.variant_texts
        self._note_texts(
            "variants", {f"{key}/{value}": text for key in variants for value, text in variants[key].items()}
        )
        self._add_tools(read_list("tools", tools, _TOOLS, self._arguments.where))
        if removal_policy:
            RemovalPolicies.of(self).apply(removal_policy)
        self.node.add_validation(_Validation(self))

    def _create_gate(self, gate: object, candidate: Candidate, live: Construct) -> None:
        from prompted_agent.cdk.gate import GateResource, name_by_content

        if not isinstance(gate, Gate):
            refuse_argument("gate", gate, "Gate()", self._arguments.where)
        self._gate = GateResource(
            self,
            gate,
            candidate,
            self._spec,
            lambda: self._arguments,
            self._render_prompts,
            self._list_unversioned,
        )
        live.node.add_dependency(self._gate.resource)
        if self._service_role.policy:
            name_by_content(self._service_role.policy)

    def _hold_callers(self, live: Construct, *needed: Construct) -> None:
        """`live`, and the gate before it, wait for what a call needs."""
        (self._gate.resource if self._gate else live).node.add_dependency(*needed)

    def _list_unversioned(self) -> Iterator[CfnResource]:
        """What changes the agent's behaviour without a new version."""
        return map(find_function_resource, self._dependencies.functions)

    def _render_prompts(self) -> RenderedPrompts:
        return RenderedPrompts("", self._spec.folder.variant_texts)

    def _add_tools(self, entries: Sequence[Tools]) -> None:
        for entry in entries:
            if isinstance(entry, McpServer | GatewayTools):
                self._add_server(entry)
                continue
            group = read_group(entry, self._facts.reader, self._dependencies)
            self._arguments = replace(self._arguments, groups=(*self._arguments.groups, group))
            self._wire_group(entry, group)
        self._write_tools()

    def _take_name(self, name: str) -> None:
        """The name given, or one made for it. A second agent of that name would fail in the deployment."""
        if self._arguments.name is None:
            self._arguments = replace(self._arguments, name=name)
        elif isinstance(name, str) and Aws.STACK_NAME in name:
            self._report(*self._check_name(name.replace(Aws.STACK_NAME, self._facts.stack.stack_name)))
        if (self._spec.target, name) in self._facts.names:
            message = f"Another agent of this stack is named {name}."
            self._report(NAME.at(self._arguments.where, message, "Change agent_name, or leave it out."))
        self._facts.names.add((self._spec.target, name))

    def _check_name(self, name: str) -> Iterator[Finding]:
        """With the stack's name in it, which a deployment may yet change."""
        for finding in self._arguments.check_name(name):
            yield replace(finding, severity="warning")

    def _note_texts(self, kind: str, texts: Mapping[str, str]) -> None:
        """Texts that are in no property go in the template's metadata, for `diff` and snapshots."""
        # Metadata is readable even where a parameter is NoEcho, so nothing in it is resolved.
        texts = {name: EXPANDED.sub("${...}", text) for name, text in texts.items()}
        if sum(map(len, texts.values())) > _MOST_NOTED:
            texts = {
                name: f"sha256 {hashlib.sha256(text.encode()).hexdigest()[:16]}"
                for name, text in texts.items()
            }
        if texts:
            cast(CfnResource, self.node.default_child).add_metadata(NOTED_TEXTS[kind], texts)

    def _read_released_prompts(self, prompts: PromptSources, where: Location) -> Spec:
        """The folder as it was at a pinned version, with this construct's variables."""
        values = {
            name: setting.value
            for name, setting in self._spec.folder.variables.items()
            if setting.where == self._arguments.where
        }
        folder = read_folder(prompts, ReadOptions([{"variables": values}], where, reader=self._facts.reader))
        spec = ChatSpec.build(folder, Abilities(user_input=self._arguments.user_input))
        if has_errors(spec.findings):
            refuse(spec.findings)
        return spec

    def _report(self, *findings: Finding) -> None:
        """For a mistake in a method's arguments."""
        self._reported += findings

    def _wire_group(self, entry: LambdaTools | ClientTools, group: ToolGroup) -> None:
        """Make the resources and grants that a new group of tools needs."""

    def _add_server(self, entry: McpServer | GatewayTools) -> None:
        fix = "Use PromptedHarness, or call the server from a function of LambdaTools."
        refuse([HARNESS_ONLY.at(entry._where, f"Bedrock Agents cannot use {type(entry).__name__}.", fix)])

    def _write_tools(self) -> None:
        raise NotImplementedError

    def _list_model_statements(self, model: ModelRef) -> list[Statement]:
        raise NotImplementedError

    def _keep_tools(
        self, bases: Sequence[KnowledgeBaseValues], functions: Sequence[tuple[object, str]], where: Location
    ) -> None:
        raise NotImplementedError

    def _list_deployed(self) -> object:
        """What counts toward the template's size."""
        raise NotImplementedError

    def _check_resources(self) -> Iterator[Finding]:
        """What only the CDK can tell."""
        for name, (value, where) in self._spec.folder.variables.items():
            for marker in (marker for text in strings_in(value) for marker in TOKEN_MARKER.findall(text)):
                resolved = self._facts.stack.resolve(marker)
                if isinstance(resolved, str) and "{{resolve:" not in resolved:
                    yield from check_variable(name, resolved, where)
        yield from self._service_role.check_trust(self._arguments.where)
        yield from self._gate.check() if self._gate else ()
        sizes = self._facts.prompt_bytes
        text = json.dumps(self._list_deployed(), ensure_ascii=False, default=str, separators=(",", ":"))
        sizes[id(self)] = len(text.encode(errors="replace"))
        total = sum(sizes.values())
        # Only the agent that crosses the limit says so.
        if total > MAX_STACK_BYTES >= total - sizes[id(self)]:
            message = f"This stack's prompts and schemas pass CloudFormation's {MAX_STACK_BYTES:,} bytes."
            yield STACK_SIZE.at(self._spec.folder.where, message, "Move some of the agents to another stack.")

    def _validate(self) -> list[str]:
        others = [*self._reported, *self._check_resources()]
        errors = []
        for finding in self._spec.check(self._facts.known_region, self._arguments, others):
            if finding.severity == "warning":
                warn(self, finding)
            else:
                errors.append(disarm_tokens(str(finding)))
        return errors

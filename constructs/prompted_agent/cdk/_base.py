"""What `PromptedAgent` and `PromptedHarness` share: a spec, a role, tools, and a report at synthesis."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import jsii
from aws_cdk import Annotations, Aws, CfnResource, RemovalPolicy, Resource
from aws_cdk import aws_iam as iam
from constructs import Construct, IValidation, Node

from prompted_agent._accepted import FunctionLike, GuardrailLike, KnowledgeBaseLike, ModelLike
from prompted_agent._call_site import call_site
from prompted_agent._tokens import EXPANDED, TOKEN_MARKER, disarm_tokens, is_token
from prompted_agent.cdk._errors import refuse, refuse_argument, warn
from prompted_agent.cdk._features import ClientTools, Gate, KnowledgeBase, LambdaTools
from prompted_agent.cdk._options import Tools
from prompted_agent.cdk._pins import ask_for_access
from prompted_agent.cdk._references import (
    read_function_arn,
    read_guardrail,
    read_knowledge_base,
    read_list,
    read_model,
)
from prompted_agent.cdk._removal import cover_with, never_retain
from prompted_agent.cdk._role import ServiceRole, Statement, guardrail_statements
from prompted_agent.cdk._stack import unique_name
from prompted_agent.cdk._state import ConstructState
from prompted_agent.cdk._tool_groups import read_group
from prompted_agent.checks import ARGUMENT, HARNESS_ONLY, MAX_STACK_BYTES, NAME, STACK_SIZE
from prompted_agent.cloudformation import NOTED_TEXTS
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Location
from prompted_agent.models import ModelRef, look_up
from prompted_agent.prompts import check_variable
from prompted_agent.targets import (
    SERVICES,
    STATE_HARNESS,
    UNSTATED,
    KnowledgeBaseValues,
    Prompts,
    choose_target,
    read_stated_target,
)
from prompted_agent.targets.harness import GatewayTools
from prompted_agent.tools import McpServer, ToolGroup

if TYPE_CHECKING:
    from prompted_agent.cdk.gate import Candidate, GateResource

_TOOLS = LambdaTools, ClientTools, McpServer, GatewayTools
_MOST_NOTED = 30_000  # characters of text in a resource's metadata; more would crowd the template
_MOST_NOTED_DOCUMENTS = 1000  # likewise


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

    def __init__(self, scope: Construct, id: str, state: ConstructState[Any]) -> None:
        super().__init__(scope, id)
        self._state, self._spec, self._facts = state, state.spec, state.facts
        self._where: Location = state.given.where
        self._gate: GateResource | None = None
        self._pins: dict[str, Location] = {}  # the aliases or endpoints that serve a fixed version
        self._keeps_a_model = False
        self._buckets: list[Construct] = []  # of skills and documents
        self.node.add_validation(_Validation(self))

    @property
    def role(self) -> iam.IRole:
        return self._service_role.role

    @property
    def grant_principal(self) -> iam.IPrincipal:
        return self.role

    @property
    def prompts(self) -> Prompts:
        return self._state.prompts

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
        """Say what a pinned version uses, so that it keeps those rights whatever the newest has."""
        where, facts = call_site(), self._facts
        statements = guardrail_statements(read_guardrail(guardrail, None, facts, where))
        if model is not None:
            text, behind = read_model(model, where)
            behind = behind if base_model is None else read_model(base_model, where)[0]
            statements += self._list_model_statements(look_up(text, behind))
            self._keeps_a_model = True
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
        """As `removal_policy`: for the agent, and for its aliases, role and documents."""
        cover_with(policy, self, self._buckets)

    def _finish(self, tools: Sequence[Tools] | None, removal_policy: RemovalPolicy | None) -> None:
        """A constructor's last step. It calls nothing public: a subclass may not be ready for that."""
        variants = self._spec.folder.variant_texts
        self._note_texts(
            "variants", {f"{key}/{value}": text for key in variants for value, text in variants[key].items()}
        )
        self._note_texts("documents", self._list_document_digests())
        self._add_tools(read_list("tools", tools, _TOOLS, self._where))
        if removal_policy:
            cover_with(removal_policy, self, self._buckets)
        self._compare_local_target()

    def _compare_local_target(self) -> None:
        """Cases that run as the other service say little about this one."""
        folder, own = self._spec.folder, self._spec.target
        if (local := choose_target(folder, None)) == own or not folder.may_have_cases:
            return
        from prompted_agent.cases.suite import read_suite

        if not read_suite(folder, self._facts.reader).cases:
            return
        said = (
            f"is deployed as {SERVICES[own]}, and `prompted-agent test` runs its cases as {SERVICES[local]}."
        )
        if read_stated_target(folder):
            message = f'{folder.where} {said} Put target = "{own}" in agent.toml, or pass --target {own}.'
            Annotations.of(self).add_info_v2("prompted-agent:local-target", disarm_tokens(message))
        else:
            self._state.report(
                UNSTATED.at(folder.where, f"This folder {said}", f"{STATE_HARNESS}.", liftable=True)
            )

    def _create_bases(self) -> list[Construct]:
        """Make a knowledge base of each set of documents. Returns what is done once they can be found."""
        if not (sets := self._spec.folder.documents):
            return []
        from prompted_agent.cdk.documents import DocumentBase

        state = self._state
        key = None if state.given.key_is_alias else state.encryption_key
        bases = [DocumentBase(self, each, self._facts, key) for each in sets]
        for base in bases:
            self._buckets.append(base.bucket)
            state.own_bases.append(base.values)
            state.report(*base.findings)
        return [base.ingestion for base in bases]

    def _list_document_digests(self) -> dict[str, str]:
        digests = {
            name: digest
            for each in self._spec.folder.documents
            for name, digest in each.list_digests().items()
        }
        if len(digests) > _MOST_NOTED_DOCUMENTS:
            return {"*": hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:12]}
        return digests

    def _create_gate(self, gate: Gate, candidate: Candidate, live: Construct) -> None:
        from prompted_agent.cdk.gate import GateResource, name_by_content

        if not isinstance(gate, Gate):
            refuse_argument("gate", gate, "Gate()", self._where)
        self._gate = GateResource(self, gate, candidate)
        self._note_texts("cases", self._gate.list_case_texts())
        live.node.add_dependency(self._gate.resource)
        never_retain(self._gate)
        if self._service_role.policy:
            name_by_content(self._service_role.policy)
            never_retain(self._service_role.policy)

    def _make_callers_wait(self, live: Construct, *needed: Construct) -> None:
        """Let nobody call until `needed` is deployed. With a gate, its cases are the first callers."""
        first = self._gate.resource if self._gate else live
        first.node.add_dependency(*needed)

    def _add_tools(self, entries: Sequence[Tools]) -> None:
        for entry in entries:
            if isinstance(entry, McpServer | GatewayTools):
                self._add_server(entry)
                continue
            group = read_group(entry, self._facts.reader, self._state.dependencies)
            self._state.groups.append(group)
            self._wire_group(entry, group)
        self._write_tools()
        self._state.apply_team_rules()

    def _take_name(self, most: int, separator: str) -> None:
        """Make a name unless one was given. A second agent of that name would fail in the deployment."""
        state, name = self._state, self._state.name
        if name is None:
            state.name = name = unique_name(self, most, separator)
        elif Aws.STACK_NAME in name:
            # Only a warning, since a deployment may give the stack another name.
            for finding in state.given.check_name(name.replace(Aws.STACK_NAME, self._facts.stack.stack_name)):
                state.report(replace(finding, severity="warning"))
        if (self._spec.target, name) in self._facts.names:
            message = f"Another agent of this stack is named {name}."
            state.report(NAME.at(self._where, message, "Change agent_name, or leave it out."))
        self._facts.names.add((self._spec.target, name))

    def _require_free_name(self, noun: str, name: str, taken: Container[str], where: Location) -> None:
        """An alias's or endpoint's name is part of its construct's id."""
        if is_token(name) or name in taken:
            message = f"The {noun} name {name!r} is taken, or is a token."
            refuse([ARGUMENT.at(where, message, "Give another.")])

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

    def _wire_group(self, entry: LambdaTools | ClientTools, group: ToolGroup) -> None:
        """Make the resources and grants that a new group of tools needs."""

    def _add_server(self, entry: McpServer | GatewayTools) -> None:
        fix = "Use PromptedHarness, or call the server from a function of LambdaTools."
        refuse([HARNESS_ONLY.at(entry._where, f"Bedrock Agents cannot use {type(entry).__name__}.", fix)])

    def _write_tools(self) -> None:
        raise NotImplementedError

    def _list_models(self) -> list[ModelRef]:
        return [self._state.model]

    def _list_model_statements(self, model: ModelRef) -> list[Statement]:
        raise NotImplementedError

    def _keep_tools(
        self, bases: Sequence[KnowledgeBaseValues], functions: Sequence[tuple[object, str]], where: Location
    ) -> None:
        raise NotImplementedError

    def _list_versioned_tools(self) -> tuple[list[str], list[str]]:
        """The knowledge bases and the functions that `keep_access` would have to name for this version."""
        raise NotImplementedError

    def _list_deployed(self) -> object:
        """What counts toward the template's size."""
        raise NotImplementedError

    def _check_resources(self) -> Iterator[Finding]:
        """The findings that need the CDK, such as those of a token's resolved value."""
        for name, (value, where) in self._spec.folder.variables.items():
            for marker in (marker for text in strings_in(value) for marker in TOKEN_MARKER.findall(text)):
                resolved = self._facts.stack.resolve(marker)
                if isinstance(resolved, str) and "{{resolve:" not in resolved:
                    yield from check_variable(name, resolved, where)
        yield from self._service_role.check_trust(self._where)
        for name, where in () if self._keeps_a_model else self._pins.items():
            guardrail, tools = self._state.given.guardrail, self._list_versioned_tools()
            yield ask_for_access(name, where, self._list_models(), guardrail, *tools)
        if self._gate:
            yield from self._gate.check()
            yield from self._check_rights_are_fixed()
        sizes = self._facts.prompt_bytes
        text = json.dumps(self._list_deployed(), ensure_ascii=False, default=str, separators=(",", ":"))
        sizes[id(self)] = len(text.encode(errors="replace"))
        total = sum(sizes.values())
        # Only the agent that crosses the limit says so.
        if total > MAX_STACK_BYTES >= total - sizes[id(self)]:
            message = f"This stack's prompts and schemas pass CloudFormation's {MAX_STACK_BYTES:,} bytes."
            yield STACK_SIZE.at(self._spec.folder.where, message, "Move some of the agents to another stack.")

    def _check_rights_are_fixed(self) -> Iterator[Finding]:
        from prompted_agent.cdk.gate import check_fixed

        given, granted = self._state.given, [("The model", model.text) for model in self._list_models()]
        granted += [("The guardrail", given.guardrail.identifier)] if given.guardrail else []
        granted += (("A knowledge base", id) for id in self._list_versioned_tools()[0])
        if self._service_role.policy:
            yield from check_fixed(granted, self._facts.stack, self._where)

    def _validate(self) -> list[str]:
        others = [*self._state.team_findings, *self._state.findings, *self._check_resources()]
        errors = []
        for finding in self._spec.check(self._facts.known_region, self._state.arguments, others):
            if finding.severity == "warning":
                warn(self, finding)
            else:
                errors.append(disarm_tokens(str(finding)))
        return errors

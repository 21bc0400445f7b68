"""What `PromptedAgent` and `PromptedHarness` share: a spec, a role, tools, and a report at synthesis."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import jsii
from aws_cdk import RemovalPolicies, RemovalPolicy, Resource
from aws_cdk import aws_iam as iam
from constructs import Construct, IValidation

from prompted_agent._call_site import call_site
from prompted_agent._tokens import TOKEN_MARKER, disarm_tokens
from prompted_agent.cdk._cycles import Dependencies
from prompted_agent.cdk._errors import as_validation_errors, refuse, refuse_argument, warn
from prompted_agent.cdk._features import ClientTools, LambdaTools
from prompted_agent.cdk._options import Check
from prompted_agent.cdk._references import read_list
from prompted_agent.cdk._role import ServiceRole
from prompted_agent.cdk._stack import find_facts, unique_name
from prompted_agent.cdk._tool_groups import read_group
from prompted_agent.checks import MAX_STACK_BYTES, NAME, STACK_SIZE, require_model
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Location, has_errors
from prompted_agent.prompts import check_variable
from prompted_agent.targets import Arguments, Prompts, Spec
from prompted_agent.tools import ToolGroup


@jsii.implements(iam.IGrantable)
class PromptedResource(Resource):
    _service_role: ServiceRole

    def __init__(
        self, scope: Construct, id: str, spec: Spec, arguments: Arguments, checks: Sequence[Check] | None
    ) -> None:
        facts = find_facts(scope)
        # The CDK would fail on a pasted token before it came to validation.
        if has_errors([*spec.findings, *spec.expansions]) or spec.folder.model is None:
            refuse(spec.check(facts.known_region, others=require_model(spec.folder)))
        self._spec, self._arguments, self._facts, self._model = spec, arguments, facts, spec.folder.model
        # Run now: an exception in a team's rule would lose its type inside a jsii callback.
        self._reported = list(_run_team_rules(checks, spec.prompts, arguments.where))
        super().__init__(scope, id)
        self._dependencies = Dependencies(lambda: self.node.path)
        self.node.add_validation(_Validation(self._validate))

    @property
    def role(self) -> iam.IRole:
        return self._service_role.role

    @property
    def grant_principal(self) -> iam.IPrincipal:
        return self.role

    @property
    def prompts(self) -> Prompts:
        return self._spec.prompts

    def add_tools(self, *tools: LambdaTools | ClientTools) -> None:
        self._add_tools(read_list("add_tools", tools, (LambdaTools, ClientTools), call_site()))

    def add_to_role_policy(self, statement: iam.PolicyStatement) -> None:
        """Add to the policy that the agent waits for. The statement cannot refer to the agent itself."""
        self._service_role.add(statement)

    def apply_removal_policy(self, policy: RemovalPolicy) -> None:
        """Apply the policy to the agent and to all that it needs to work, such as its aliases and role."""
        RemovalPolicies.of(self).apply(policy)

    def _finish(self, tools: object, removal_policy: RemovalPolicy | None) -> None:
        """A constructor's last step. It calls nothing public: a subclass may not be ready for that."""
        self._add_tools(read_list("tools", tools, (LambdaTools, ClientTools), self._arguments.where))
        if removal_policy:
            RemovalPolicies.of(self).apply(removal_policy)

    def _add_tools(self, entries: Sequence[LambdaTools | ClientTools]) -> None:
        for entry in entries:
            group = read_group(entry, self._facts.reader, self._dependencies)
            self._arguments = replace(self._arguments, groups=(*self._arguments.groups, group))
            self._wire_group(entry, group)
        self._write_tools()

    def _take_name(self, most: int, separator: str) -> None:
        """A second agent of the same name would fail halfway through the deployment."""
        name = self._arguments.name
        if name is None:
            name = unique_name(self, most, separator)
            self._arguments = replace(self._arguments, name=name)
        if (self._spec.target, name) in self._facts.names:
            message = f"Another agent of this stack is named {name}."
            self._report(NAME.at(self._arguments.where, message, "Change agent_name, or leave it out."))
        self._facts.names.add((self._spec.target, name))

    def _report(self, *findings: Finding) -> None:
        """For a mistake in a method's arguments."""
        self._reported += findings

    def _wire_group(self, entry: LambdaTools | ClientTools, group: ToolGroup) -> None:
        """Make the resources and grants that a new group of tools needs."""

    def _write_tools(self) -> None:
        raise NotImplementedError

    def _list_deployed(self) -> object:
        """What counts toward the template's size."""
        raise NotImplementedError

    def _check_deferred(self, name: str, marker: str, resolved: object, where: Location) -> Iterable[Finding]:
        """Judge a variable's value that only CloudFormation will know."""
        return ()

    def _check_resources(self) -> Iterator[Finding]:
        """What only the CDK can tell."""
        for name, (value, where) in self._spec.folder.variables.items():
            for marker in (marker for text in strings_in(value) for marker in TOKEN_MARKER.findall(text)):
                resolved = self._facts.stack.resolve(marker)
                if isinstance(resolved, str) and "{{resolve:" not in resolved:
                    yield from check_variable(name, resolved, where)
                else:
                    yield from self._check_deferred(name, marker, resolved, where)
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
        return as_validation_errors(errors)


@jsii.implements(IValidation)
class _Validation:
    def __init__(self, validate: Callable[[], list[str]]) -> None:
        self._validate = validate

    def validate(self) -> list[str]:
        return self._validate()


def _run_team_rules(checks: Sequence[Check] | None, prompts: Prompts, where: Location) -> Iterator[Finding]:
    for rule in [checks] if callable(checks) else checks or ():
        for finding in rule(prompts) or ():
            if not isinstance(finding, Finding) or finding.severity not in ("error", "warning"):
                wanted = 'Findings whose severity is "error" or "warning"'
                refuse_argument("What a rule in checks gave", finding, wanted, where)
            yield finding

"""A construct's prompts: read when it is made, and checked when the app is synthesized."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeAlias

import jsii
from aws_cdk import Annotations, CfnParameter, Stack, Token
from constructs import Construct, IValidation

from prompted_agent._tokens import TOKEN_MARKER, is_token
from prompted_agent.cdk._errors import as_validation_errors, refuse, refuse_argument
from prompted_agent.cdk._references import model_names
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.checks import (
    DEPLOY_TIME_VALUE,
    MAX_STACK_BYTES,
    NAME,
    STACK_SIZE,
    Attachments,
    expansions,
    require_model,
    run_checks,
)
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Location, PromptError, has_errors
from prompted_agent.prompts import (
    Inference,
    Plan,
    Prompts,
    PromptSources,
    ReadOptions,
    Step,
    Target,
    check_value,
    load,
)

Check: TypeAlias = Callable[[Prompts], Iterable[Finding]]

# They are the same at every deployment of a stack, and hold no quote.
_FIXED_FOR_A_STACK = ("AWS::AccountId", "AWS::Partition", "AWS::Region", "AWS::StackName", "AWS::URLSuffix")


def overrides(
    where: Location,
    *,
    model: object,
    base_model: object,
    inference: Inference | None,
    steps: Mapping[str, Step] | None,
    variables: Mapping[str, object] | None,
) -> list[dict[str, Any]]:
    """The keywords as tables shaped like agent.toml, so that one reader judges both."""
    text, behind = (None, None) if model is None else model_names(model, where)
    if base_model is not None:
        behind = model_names(base_model, where)[0]
    if not isinstance(steps, Mapping | None):
        refuse_argument("steps", steps, 'a dict, such as {"POST_PROCESSING": Step(...)}', where)
    tables = {"model": text, "base_model": behind, "variables": _printable(variables, where)}
    step_tables = {
        name: _table(f"steps[{name!r}]", step, Step, where) for name, step in (steps or {}).items()
    }
    return [{**tables, "inference": _table("inference", inference, Inference, where)}, {"steps": step_tables}]


def _table(name: str, value: object, kind: type[Inference | Step], where: Location) -> dict[str, Any] | None:
    if value is None:
        return None
    if not isinstance(value, kind):
        refuse_argument(name, value, f"{kind.__name__}(...)", where)
    table = {field.name: getattr(value, field.name) for field in fields(kind)}
    if isinstance(value, Step):
        table["inference"] = _table(f"{name}.inference", value.inference, Inference, where)
        table["model"] = None if value.model is None else model_names(value.model, where)[0]
    return table


def _printable(value: object, where: Location) -> object:
    """A number token, or an object such as a parameter's `value`, as a string token."""
    if isinstance(value, Mapping):
        return {key: _printable(item, where) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(item, where) for item in value]
    is_resolvable = hasattr(type(value), "creation_stack")
    if isinstance(value, Construct) and not isinstance(value, CfnParameter):
        refuse_argument("A variable", value, "one of its attributes, such as bucket.bucket_name", where)
    return (
        Token.as_string(value) if is_resolvable or (is_token(value) and not isinstance(value, str)) else value
    )


@jsii.implements(IValidation)
class CheckedPrompts:
    def __init__(
        self,
        scope: Construct,
        prompts: PromptSources,
        target: Target,
        tables: list[dict[str, Any]],
        attached: Attachments,
        checks: Sequence[Check] | None,
    ) -> None:
        self.stack = scope if isinstance(scope, Stack) else Stack.of(scope)
        self.facts = StackFacts.of(self.stack)
        self.attached = attached
        self.findings: list[Finding] = []  # about the construct's arguments
        self.deployed: dict[str, object] = {}  # what counts toward the template's size
        request = ReadOptions(
            target, tables, attached.where, bool(attached.collaborators), reader=self.facts.reader
        )
        try:
            self.plan: Plan = load(prompts, request)
        except PromptError as error:
            refuse(error.findings)
        # The CDK would fail on a pasted token before it came to validation.
        if has_errors([*self.plan.findings, *expansions(self.plan)]) or self.plan.model is None:
            others = require_model(self.plan)
            refuse(run_checks(self.plan, region=self.facts.known_region, others=others))
        self.model = self.plan.model
        self.prompts = self.plan.prompts
        # Run now: an exception in a team's rule would lose its type inside a jsii callback.
        for rule in [checks] if callable(checks) else checks or ():
            for finding in rule(self.prompts) or ():
                if not isinstance(finding, Finding) or finding.severity not in ("error", "warning"):
                    wanted = 'Findings whose severity is "error" or "warning"'
                    refuse_argument("What a rule in checks gave", finding, wanted, attached.where)
                self.findings.append(finding)

    def claim(self, name: str) -> None:
        """A second agent of the same name would fail halfway through the deployment."""
        if (self.plan.target, name) in self.facts.names:
            message = f"Another agent of this stack is named {name}."
            self.findings.append(NAME.at(self.attached.where, message, "Change agent_name, or leave it out."))
        self.facts.names.add((self.plan.target, name))

    def report_on(self, owner: Construct) -> None:
        self._owner = owner
        owner.node.add_validation(self)

    def validate(self) -> list[str]:
        others = [*self.findings, *self._token_findings(), *self._size_findings()]
        findings = run_checks(
            self.plan, region=self.facts.known_region, attached=self.attached, others=others
        )
        for finding in findings:
            if finding.severity == "warning":
                Annotations.of(self._owner).add_warning_v2(f"prompted-agent:{finding.rule}", _inert(finding))
        return as_validation_errors(_inert(finding) for finding in findings if finding.severity == "error")

    def _token_findings(self) -> Iterator[Finding]:
        plan = self.plan
        templates = self.prompts.templates
        in_json = "".join(templates.get(step.name, "") for step in plan.enabled_steps if step.is_json)
        in_agent = plan.deployed_instruction + "".join(
            templates.get(step.name, "") for step in plan.enabled_steps
        )
        for name, (value, where) in plan.variables.items():
            for marker in (marker for text in strings_in(value) for marker in TOKEN_MARKER.findall(text)):
                resolved = self.stack.resolve(marker)
                if isinstance(resolved, str) and "{{resolve:" not in resolved:
                    yield from check_value(name, resolved, where)
                elif marker in in_agent and plan.target == "agent" and not _is_fixed(resolved):
                    message = (
                        f"{name} is known only at deployment, so a change to it alone does not move live."
                    )
                    if marker in in_json:
                        message += " It cannot be escaped for JSON, so it must hold no quote or backslash."
                    fix = "Edit a prompt together with it, or acknowledge this warning."
                    yield DEPLOY_TIME_VALUE.at(where, message, fix)

    def _size_findings(self) -> Iterator[Finding]:
        sizes = self.facts.prompt_bytes
        sizes[id(self)] = len(
            json.dumps(self.deployed, ensure_ascii=False, default=str).encode(errors="replace")
        )
        total = sum(sizes.values())
        # Only the agent that crosses the limit says so.
        if total > MAX_STACK_BYTES >= total - sizes[id(self)]:
            message = f"This stack's prompts and schemas pass CloudFormation's {MAX_STACK_BYTES:,} bytes."
            yield STACK_SIZE.at(self.plan.where, message, "Move some of the agents to another stack.")


def _is_fixed(resolved: object) -> bool:
    return isinstance(resolved, dict) and resolved.get("Ref") in _FIXED_FOR_A_STACK


def _inert(finding: Finding) -> str:
    """The finding's text, safe from the CDK, which would resolve a token that it quotes."""
    return str(finding).replace("{Token[", "{ Token[").replace("e+289", "e289")

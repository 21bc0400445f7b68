"""What a construct shares with its aliases or endpoints, its gate and its supervisors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, TypeVar, cast

from constructs import Construct, IConstruct

from prompted_agent._accepted import aws_cdk
from prompted_agent.cdk._connecting import Connection
from prompted_agent.cdk._cycles import Dependencies
from prompted_agent.cdk._errors import refuse
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.checks import require_model
from prompted_agent.findings import Finding, has_errors
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.targets import Arguments, Check, KnowledgeBaseValues, Prompts, Spec, run_team_rules
from prompted_agent.tools import ToolGroup

Given = TypeVar("Given", bound=Arguments)


class ConstructState(Generic[Given]):
    """The constructor's arguments, which never change, and beside them what is made or added later.

    It is made before the construct joins the tree, so a folder that is refused leaves nothing behind.
    """

    def __init__(
        self,
        construct: Construct,
        facts: StackFacts,
        spec: Spec,
        given: Given,
        checks: Sequence[Check] | None,
        encryption_key: aws_cdk.aws_kms.IKey | None,
    ) -> None:
        # The CDK would fail on a pasted token before it came to validation.
        if has_errors([*spec.findings, *spec.expansions]) or spec.folder.model is None:
            refuse(spec.check(facts.known_region, others=require_model(spec.folder, facts.known_region)))
        self.facts, self.spec, self.model, self.given = facts, spec, spec.folder.model, given
        self.encryption_key = encryption_key
        self._checks = checks
        self.findings: list[Finding] = []
        self.team_findings: list[Finding] = []
        self.name = given.name
        self.groups: list[ToolGroup] = []
        self.own_bases: list[KnowledgeBaseValues] = []  # made of documents
        self.dependencies = Dependencies(construct)
        self.connections: list[Connection] = []  # the functions whose prompts follow the deployed ones

    @property
    def arguments(self) -> Given:
        """As they stand now."""
        bases = (*self.given.knowledge_bases, *self.own_bases)
        now = replace(self.given, name=self.name, groups=tuple(self.groups), knowledge_bases=bases)
        return cast(Given, self.spec.settle(now))

    @property
    def prompts(self) -> Prompts:
        given = self.arguments
        return replace(
            self.spec.prompts,
            tools=given.describe_tools(),
            has_guardrail=given.guardrail is not None,
            has_shell=given.has_shell,
        )

    def apply_team_rules(self) -> None:
        """After each change of the tools. At synthesis, jsii would hide the type of a rule's exception."""
        if self._checks:
            self.team_findings = list(run_team_rules(self._checks, self.prompts, self.given.where))

    def report(self, *findings: Finding) -> None:
        """Keep findings for the synthesis to show."""
        self.findings += findings

    def render_prompts(self) -> RenderedPrompts:
        """What a caller needs in order to add a variant."""
        raise NotImplementedError

    def list_given_variables(self) -> dict[str, object]:
        """Those that the constructor was given, and not agent.toml."""
        variables = self.spec.folder.variables
        return {name: value for name, (value, where) in variables.items() if where == self.given.where}


def find_owner(construct: IConstruct) -> IConstruct | None:
    """The `PromptedAgent` or `PromptedHarness` that it is part of."""
    scopes = reversed(construct.node.scopes)
    return next((each for each in scopes if isinstance(getattr(each, "_state", None), ConstructState)), None)

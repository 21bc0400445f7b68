"""What an alias and an endpoint have in common. Either is what callers and supervisors are given."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from aws_cdk import CfnResource
from aws_cdk import aws_iam as iam
from constructs import Construct

from prompted_agent._accepted import aws_cdk
from prompted_agent._call_site import call_site
from prompted_agent._tokens import is_token
from prompted_agent.cdk._connecting import connect_function
from prompted_agent.cdk._errors import refuse_argument, warn
from prompted_agent.cdk._features import Collaborator
from prompted_agent.cdk._references import first_of
from prompted_agent.cdk._state import ConstructState
from prompted_agent.checks import PIN_BYPASSED
from prompted_agent.findings import Location
from prompted_agent.prompts import PromptSources
from prompted_agent.runtime.prompts import RenderedPrompts, Variants
from prompted_agent.targets.callers import render_for_caller
from prompted_agent.tools import short_name


class Callee:
    _target: ClassVar[str]
    _boto_services: ClassVar[Sequence[str]] = ()  # those that Lambda's own boto3 may be too old to know

    def __init__(
        self,
        owner: Construct,
        arn: str,
        resource: CfnResource | None = None,
        state: ConstructState[Any] | None = None,
        is_pinned: bool = False,
    ) -> None:
        """One that is imported has only an ARN."""
        self._owner, self._arn, self._resource = owner, arn, resource
        self._state, self._is_pinned = state, is_pinned

    def grant_invoke(self, grantee: iam.IGrantable) -> iam.Grant:
        raise NotImplementedError

    def connect(
        self,
        function: aws_cdk.aws_lambda.IFunction,
        name: str | None = None,
        *,
        prompts: PromptSources | None = None,
    ) -> None:
        """Set a function up so that `AgentClient.from_env(name)` calls it. See `grant_invoke`.

        Where it is pinned or imported, give as `prompts` the folder as it was at that version. The variants
        come from it.
        """
        where, state = call_site(), self._state
        follows_edits = prompts is None and not self._is_pinned
        if state and follows_edits:
            rendered = state.render_prompts()
        else:
            rendered = RenderedPrompts("", self._choose_variants(prompts, where))
        report = state.report if state else partial(warn, function)
        connection = connect_function(
            function, name, self._arn, rendered, self._grant_to_connected, report, self._boto_services
        )
        if connection and state and follows_edits:
            state.connections.append(connection)

    def _grant_question(self, grantee: iam.IGrantable) -> iam.Grant:
        """For a caller that adds no variant."""
        return self.grant_invoke(grantee)

    def _grant_to_connected(self, function: iam.IGrantable) -> None:
        self.grant_invoke(function)

    def _choose_variants(self, prompts: PromptSources | None, where: Location) -> Variants:
        state = self._state
        if prompts is not None:
            variables = state.list_given_variables() if state else None
            return render_for_caller(prompts, self._target, variables=variables).variants
        if state is None:
            return {}
        if newest := state.spec.folder.variant_texts:
            message = "The version is pinned, but the function would add the newest folder's variants."
            fix = "Keep a copy of the folder as it was at that version, and pass it to connect as prompts=."
            state.report(PIN_BYPASSED.at(where, message, fix))
        return newest


def find_callee(entry: Collaborator) -> object:
    """The `live` alias or endpoint of a construct. Anything else is left as it is."""
    return first_of(entry.agent, "alias", "endpoint") or entry.agent


def find_state(entry: Collaborator) -> ConstructState[Any] | None:
    """None unless this library defines the collaborator in this app."""
    callee = find_callee(entry)
    return callee._state if isinstance(callee, Callee) else None


def name_collaborator(entry: Collaborator, arn: str) -> str:
    """Its own name, or else its construct's id, or else what its ARN shows."""
    if entry.name:
        return entry.name
    construct = entry.agent._owner if isinstance(entry.agent, Callee) else entry.agent
    if node := getattr(construct, "node", None):
        return short_name(node.id, 64)
    resource = arn.rpartition(":")[2]
    if is_token(resource):
        refuse_argument("The collaborator's name", None, "name=, since its ARN is a token", entry._where)
    return short_name(
        re.sub("^agent-alias/|^harness/|-[a-zA-Z0-9]{10}/harness-endpoint/.*", "", resource), 64
    )

"""The role that a service assumes, and the one policy that holds what we grant it."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, cast

from aws_cdk import aws_iam as iam
from constructs import Construct

from prompted_agent._tokens import TOKEN_MARKER, is_token
from prompted_agent.cdk._internals import acknowledge_wildcards, is_role_left_to_others, spell_for_nag
from prompted_agent.cdk._references import as_arn
from prompted_agent.cdk._removal import never_retain
from prompted_agent.cdk._stack import StackFacts, unique_name
from prompted_agent.checks import ROLE_TRUST
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Location
from prompted_agent.models import ModelRef
from prompted_agent.targets import GuardrailValues

NO_RESOURCE = "This action has no resource-level permissions."

_INVOKE = ["bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream"]
_MANTLE = "The endpoint that serves this model is not granted model by model."
_ROUTED = "A profile routes to its model in several regions, which AWS's documented policy names by *."
_ROUTED_GUARDRAIL = "A guardrail's profile is applied in each region that it routes to, and AWS may add some."


class Statement(NamedTuple):
    actions: Sequence[str]
    resources: Sequence[str]
    why_wildcard: str = ""  # the reason that cdk-nag is given for each * in the resources
    conditions: Mapping[str, Mapping[str, str]] | None = None
    is_denial: bool = False

    def to_cdk(self) -> iam.PolicyStatement:
        effect = iam.Effect.DENY if self.is_denial else iam.Effect.ALLOW
        return iam.PolicyStatement(
            effect=effect, actions=self.actions, resources=self.resources, conditions=self.conditions
        )


def allow(
    actions: Sequence[str],
    resources: Sequence[str],
    *,
    why_wildcard: str = "",
    **conditions: Mapping[str, str],
) -> Statement:
    """Each of `conditions` is named by its operator, such as `StringEquals`."""
    return Statement(list(actions), list(dict.fromkeys(resources)), why_wildcard, conditions or None)


def escape_for_policy(text: str) -> str:
    """A name that a policy takes literally, though it has a wildcard or a variable. Its tokens stay."""
    return re.sub(
        rf"({TOKEN_MARKER.pattern})|[*?]|\$(?=\{{)", lambda found: found[1] or f"${{{found[0]}}}", text
    )


def allow_metrics(namespace: str) -> Statement:
    only_there = {"cloudwatch:namespace": namespace}
    return allow(["cloudwatch:PutMetricData"], ["*"], why_wildcard=NO_RESOURCE, StringEquals=only_there)


def model_statements(
    model: ModelRef, facts: StackFacts, *, describe: bool, by_mantle: bool = False
) -> list[Statement]:
    """What calling a model takes. With `describe`, also the look-ups that creating an agent makes."""
    if by_mantle or not model.has_converse:
        return [
            allow(
                ["bedrock-mantle:CreateInference"], [facts.arn("*", "bedrock-mantle")], why_wildcard=_MANTLE
            ),
            allow(["bedrock-mantle:CallWithBearerToken"], ["*"], why_wildcard=_MANTLE),
        ]
    in_region = facts.arn("foundation-model/", account="")
    if model.kind == "foundation-model":
        return [allow(_INVOKE, [model.text if model.is_arn else in_region + model.text])]
    if model.kind not in ("inference-profile", "application-inference-profile", "token"):
        if describe and model.kind == "provisioned-model":
            return [allow([*_INVOKE, "bedrock:GetProvisionedModelThroughput"], [model.text])]
        return [allow(_INVOKE, [model.text])]
    profile = as_arn(model.text, facts.arn("inference-profile/"))
    own = [profile, as_arn(model.text, in_region)] if model.kind == "token" else [profile]
    actions = [*_INVOKE, "bedrock:GetInferenceProfile", "bedrock:GetFoundationModel"] if describe else _INVOKE
    behind = facts.arn(f"foundation-model/{model.id or '*'}", region="*", account="")
    if model.id:
        return [allow(actions, [*own, behind], why_wildcard=_ROUTED)]
    # The model behind the profile is unknown, so allow any, but only by way of this profile.
    only_through = {"bedrock:InferenceProfileArn": profile}
    return [allow(actions, own), allow(_INVOKE, [behind], why_wildcard=_ROUTED, StringEquals=only_through)]


def guardrail_statements(guardrail: GuardrailValues | None) -> list[Statement]:
    if guardrail is None:
        return []
    resources = [guardrail.arn, guardrail.profile_arn] if guardrail.profile_arn else [guardrail.arn]
    statements = [allow(["bedrock:ApplyGuardrail"], resources, why_wildcard=_ROUTED_GUARDRAIL)]
    if guardrail.key_arn:
        statements.append(allow(["kms:Decrypt"], [guardrail.key_arn]))
    return statements


def permit_invocation(
    scope: Construct, function: object, arn: str, facts: StackFacts, **caller: Any
) -> Construct:
    """The permission lives in the agent's stack: in the function's, it would be a cycle between the two."""
    from aws_cdk.aws_lambda import CfnPermission

    if node := getattr(function, "node", None):
        identity = node.path
    else:
        identity = repr(facts.stack.resolve(arn)) if is_token(arn) else arn
    id = "Permission" + hashlib.sha256(identity.encode()).hexdigest()[:8]
    if (made := scope.node.try_find_child(id)) is None:
        made = CfnPermission(scope, id, action="lambda:InvokeFunction", function_name=arn, **caller)
        never_retain(made)
    return cast(Construct, made)


class ServiceRole:
    """Makes a role unless one is given. A role that it makes trusts `service`, on behalf of `source`.

    The policy is the construct's own, not the role's default one. A shared role's default policy would
    refer to agents that depend on it, and one in another stack would refer back to this stack.
    """

    def __init__(
        self, scope: Construct, facts: StackFacts, service: str, source: str, role: iam.IRole | None
    ) -> None:
        self._scope, self._facts, self._principal = scope, facts, f"{service}.amazonaws.com"
        self._is_ours = role is None
        if role is None:
            conditions = facts.limit_to_source(source, service)
            role = iam.Role(
                scope, "Role", assumed_by=iam.ServicePrincipal(self._principal, conditions=conditions)
            )
        self.role: iam.IRole = role
        self._is_left_to_others = is_role_left_to_others(role)
        self.policy: iam.Policy | None = None

    def create_policy(self, statements: Sequence[Statement], id: str = "Policy") -> iam.Policy | None:
        """A policy on the role. None where the role is immutable, or is left to others to create."""
        if self._is_left_to_others:
            for statement in statements:
                self.add(statement)
            return None
        made = [statement.to_cdk() for statement in statements]
        if self._is_ours:
            policy = iam.Policy(self._scope, id, statements=made, roles=[self.role])
        else:
            # Policies on one role need distinct names, also across stacks.
            name = f"{unique_name(self._scope, 100, '-')}-{id}"
            policy = iam.Policy(self._scope, id, statements=made, policy_name=name)
            self.role.attach_inline_policy(policy)
            if not self._facts.stack.resolve(getattr(policy.node.default_child, "roles", None)):
                self._scope.node.try_remove_child(id)
                return None
        self._acknowledge(policy, statements)
        return policy

    def create_main_policy(self, statements: Sequence[Statement], dependent: Construct) -> None:
        """The service tests the role at creation, so `dependent` waits for it."""
        self.policy = self.create_policy(statements)
        if self.policy:
            dependent.node.add_dependency(self.policy)

    def add(self, statement: Statement | iam.PolicyStatement) -> None:
        if isinstance(statement, Statement):
            if self.policy:
                self._acknowledge(self.policy, [statement])
            statement = statement.to_cdk()
        if self._is_left_to_others:
            self.role.add_to_principal_policy(statement)
        elif self.policy:
            self.policy.add_statements(statement)

    def check_trust(self, where: Location) -> Iterator[Finding]:
        document = None if self._is_ours else getattr(self.role, "assume_role_policy", None)
        if document is None:
            return
        principals = [
            each.get("Principal")
            for each in self._facts.stack.resolve(document)["Statement"]
            if each["Effect"] == "Allow"
        ]
        if {"*", self._principal}.isdisjoint(strings_in(principals)):
            fix = f'Add ServicePrincipal("{self._principal}") to its assumed_by, or leave role out.'
            yield ROLE_TRUST.at(
                where, f"The role {self.role.node.path} does not trust {self._principal}.", fix
            )

    def _acknowledge(self, policy: iam.Policy, statements: Sequence[Statement]) -> None:
        reasons = {
            spell_for_nag(self._facts.resolve_once(resource)): statement.why_wildcard
            for statement in statements
            for resource in statement.resources
            if statement.why_wildcard and "*" in resource
        }
        # Every role that calls this model needs the same *, so it is acknowledged once, on the stack.
        for resource in [name for name, why in reasons.items() if why == _ROUTED and not name.endswith("*")]:
            _acknowledge_routed_model(self._facts, resource)
            del reasons[resource]
        if reasons:
            acknowledge_wildcards(policy, reasons)


@cache
def _acknowledge_routed_model(facts: StackFacts, resource: str) -> None:
    acknowledge_wildcards(facts.stack, {resource: _ROUTED})

"""Attaches a Cedar policy engine to the harness's gateway, and puts its policies in their place."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from aws_cdk import aws_bedrockagentcore as agentcore
from constructs import Construct

from prompted_agent._spelling import suggestion
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk._identities import find_references
from prompted_agent.cdk._internals import read_l1_properties
from prompted_agent.cdk._removal import never_retain
from prompted_agent.cdk._role import allow
from prompted_agent.cdk._stack import StackFacts, unique_name
from prompted_agent.cdk.harness._gateway import Gateway
from prompted_agent.cloudformation import flatten_to_text
from prompted_agent.findings import Finding, Location
from prompted_agent.targets.harness import POLICY

PolicyEngineLike = agentcore.IPolicyEngine | agentcore.GatewayPolicyEngineConfig

_JUDGING = ("AuthorizeAction", "PartiallyAuthorizeActions")
_ACTION = re.compile(r'AgentCore::Action::"([\w-]+)"')
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//.*')
_EFFECT = re.compile(r"(?<![\w@])(?:permit|forbid)\s*\(")


def read_engine(given: PolicyEngineLike, where: Location) -> agentcore.GatewayPolicyEngineConfig:
    if isinstance(given, agentcore.GatewayPolicyEngineConfig):
        return given
    if not hasattr(given, "grant_evaluate"):
        wanted = "the CDK's PolicyEngine, or PolicyEngine.from_policy_engine_attributes(...)"
        refuse_argument("policy_engine", given, wanted, where)
    return agentcore.GatewayPolicyEngineConfig(policy_engine=given)


class Policies:
    def __init__(
        self, gateway: Gateway, given: agentcore.GatewayPolicyEngineConfig, facts: StackFacts
    ) -> None:
        self._gateway, self._engine, self._stack = gateway, given.policy_engine, facts.stack
        self._mode, arn = given.mode.value if given.mode else "ENFORCE", self._engine.policy_engine_arn
        gateway.resource.policy_engine_configuration = (
            agentcore.CfnGateway.GatewayPolicyEngineConfigurationProperty(arn=arn, mode=self._mode)
        )
        # The gateway waits for these rights, so they cannot refer to it. Its ARN has its name in lower case.
        own = facts.arn(f"gateway/{gateway.resource.name.lower()}-*", "bedrock-agentcore")
        why = "The gateway's ARN ends in letters that it gets only once it has these rights."
        rights = [
            allow(["bedrock-agentcore:GetPolicyEngine"], [arn]),
            allow([f"bedrock-agentcore:{verb}" for verb in _JUDGING], [arn, own], why_wildcard=why),
        ]
        if key := self._engine.kms_key:
            rights.append(allow(["kms:Decrypt"], [key.key_arn]))
        gateway.grant_before_creation(rights, "EnginePolicy")

    def permit(self, actions: Sequence[str]) -> None:
        """What no policy permits is denied, and the author has not written the tools of our own targets."""
        if not actions:
            return
        listed = ", ".join(f'AgentCore::Action::"{action}"' for action in actions)
        gateway = f'AgentCore::Gateway::"{self._gateway.resource.attr_gateway_arn}"'
        statement = f"permit(principal is AgentCore::IamEntity, action in [{listed}], resource == {gateway});"
        permit = agentcore.Policy(
            self._gateway,
            "Permit",
            policy_engine=self._engine,
            policy_name=unique_name(self._gateway, 48, "_"),
            statement=agentcore.PolicyStatement.from_cedar(statement),
            # Or a permit without a condition fails the deployment.
            validation_mode=agentcore.PolicyValidationMode.IGNORE_ALL_FINDINGS,
        )
        never_retain(permit)

    def put_in_order(self) -> list[Construct]:
        """A policy is validated against the tools, so it follows them. Returns what callers wait for."""
        policies, targets = self._find_policies(), self._gateway.list_all_targets()
        for policy, names_gateway in policies:
            policy.node.add_dependency(*(targets if names_gateway else ()))
        return [policy for policy, _ in policies]

    def check(self, actions: Sequence[str], is_complete: bool, where: Location) -> Iterator[Finding]:
        """`actions` are those of the gateway's tools, and `is_complete` says that it has no others."""
        texts = {policy.node.path: self._read_statement(policy) for policy, _ in self._find_policies()}
        known = [*actions, *(action.partition("___")[0] for action in actions)]
        for path, text in texts.items():
            if (count := len(_EFFECT.findall(_STRING_OR_COMMENT.sub("", text)))) > 1:
                message = f"The policy {path} has {count} statements, and the service takes only one."
                yield POLICY.at(where, message, "Give each permit and each forbid a policy of its own.")
            for name in (name for name in _ACTION.findall(text) if is_complete and name not in known):
                message = f"The policy {path} has the action {name}, and the gateway has no such tool."
                yield POLICY.at(where, message, f"{suggestion(name, actions)} action_name gives it.")
        # An engine from elsewhere has policies that cannot be seen here.
        if self._mode != "ENFORCE" or not self._is_defined_here():
            return
        permits = [text for text in texts.values() if re.search(r"\bpermit\s*\(", text)]
        named = {name for text in permits for name in _ACTION.findall(text)}
        if not any(re.search(r"\baction\s*,", text) for text in permits):
            for action in (each for each in actions if named.isdisjoint([each, each.partition("___")[0]])):
                message = f"No policy permits {action}, so the model is not offered it."
                yield POLICY.at(where, message, "Add a permit for it to the engine.", certain=False)

    def _is_defined_here(self) -> bool:
        return isinstance(self._engine, agentcore.PolicyEngine) and self._engine.stack is self._stack

    def _find_policies(self) -> list[tuple[agentcore.CfnPolicy, bool]]:
        """Those of this stack, each with whether it names this gateway. Not those for another gateway."""
        found, engine = [], self._stack.resolve(self._engine.policy_engine_id)
        for each in self._stack.node.find_all():
            if isinstance(each, agentcore.CfnPolicy) and self._stack.resolve(each.policy_engine_id) == engine:
                referred = find_references(read_l1_properties(each)["definition"], self._stack)
                gateways = {other.node.path for other in referred if isinstance(other, agentcore.CfnGateway)}
                if self._gateway.resource.node.path in gateways or not gateways:
                    found.append((each, bool(gateways)))
        return found

    def _read_statement(self, policy: agentcore.CfnPolicy) -> str:
        """Without its comments."""
        definition = self._stack.resolve(read_l1_properties(policy)["definition"])
        text = "\n".join(flatten_to_text(each.get("statement", "")) for each in definition.values())
        return _STRING_OR_COMMENT.sub(r"\1", text)

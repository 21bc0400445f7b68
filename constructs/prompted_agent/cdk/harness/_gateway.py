"""The gateway through which a harness reaches Lambda functions, knowledge bases and collaborators."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

from aws_cdk import aws_bedrockagentcore as agentcore
from constructs import Construct

from prompted_agent._accepted import aws_cdk
from prompted_agent.cdk._callee import Callee, find_callee, find_state
from prompted_agent.cdk._features import Collaborator
from prompted_agent.cdk._internals import find_resource
from prompted_agent.cdk._removal import never_retain
from prompted_agent.cdk._role import ServiceRole, Statement, allow, permit_invocation
from prompted_agent.cdk._stack import StackFacts, unique_name
from prompted_agent.cdk.harness._grants import allow_endpoint, allow_own_identity, list_vault_statements
from prompted_agent.files import dump_json
from prompted_agent.runtime.adapters import TARGET_VARIABLE
from prompted_agent.targets.harness import Adapter, GatewayTarget, build_oauth

_MOST_AT_ONCE = 5  # the service's quota of concurrent operations on a gateway's targets
_ADAPTER_INDEX = """\
import json
from pathlib import Path

from prompted_agent.runtime.adapters import {0}

ROUTES = json.loads(Path(__file__).with_name("routes.json").read_bytes())


def handler(event, context):
    return {0}(ROUTES, event or {{}}, context)
"""


class Gateway(Construct):
    """A gateway with IAM authorization, whose role may reach its targets and nothing else."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        facts: StackFacts,
        key_arn: str | None,
        log_retention: aws_cdk.aws_logs.RetentionDays | None,
    ) -> None:
        super().__init__(scope, id)
        self._facts, self._log_retention = facts, log_retention
        self._role = ServiceRole(self, facts, "bedrock-agentcore", "gateway/*", None)
        self.targets: dict[str, agentcore.CfnGatewayTarget] = {}
        self.resource = agentcore.CfnGateway(
            self,
            "Resource",
            name=unique_name(self, 48, "-"),
            authorizer_type="AWS_IAM",
            protocol_type="MCP",
            role_arn=self._role.role.role_arn,
            kms_key_arn=key_arn,
        )
        if key_arn:
            actions = [
                f"kms:{verb}"
                for verb in ("Decrypt", "DescribeKey", "Encrypt", "GenerateDataKey", "CreateGrant")
            ]
            self.grant_before_creation([allow(actions, [key_arn])], "KeyPolicy")

    def grant_before_creation(self, rights: Sequence[Statement], id: str) -> None:
        if policy := self._role.create_policy(rights, id):
            self.resource.node.add_dependency(policy)

    @cached_property
    def l2(self) -> agentcore.IGateway:
        """An import of this gateway. Making it with the CDK's L2 would have changed its logical ids."""
        gateway = agentcore.Gateway.from_gateway_attributes(
            self,
            "Reference",
            gateway_arn=self.resource.attr_gateway_arn,
            gateway_id=self.resource.attr_gateway_identifier,
            gateway_name=self.resource.name,
            role=self._role.role,
        )
        gateway.node.default_child = self.resource
        return gateway

    def add_target(self, target: GatewayTarget, name: str, source: object, timeout: float) -> Construct:
        """`source` is what the target reaches: a function, a collaborator, or None for anything else."""
        arn, waits_for = target.resource, []
        if target.adapter:
            source = self._add_adapter(target, target.adapter, source, timeout)
            arn = source.function_arn
        actions = ["bedrock:GetKnowledgeBase", "bedrock:Retrieve"]
        if source is not None:
            actions, waits_for = ["lambda:InvokeFunction"], self._permit(source, arn)
        rights, credentials = (
            [allow(actions, [arn])],
            dict[str, Any](credentialProviderType="GATEWAY_IAM_ROLE"),
        )
        if oauth := target.server and target.server.oauth:
            identity = self.resource.name.lower()
            rights = [
                allow_own_identity(identity, self._facts),
                *list_vault_statements(oauth, identity, self._facts),
            ]
            provider = {"oauthCredentialProvider": build_oauth(oauth)}
            credentials = {"credentialProviderType": "OAUTH", "credentialProvider": provider}
        resource = self.targets[target.id] = agentcore.CfnGatewayTarget(
            self,
            f"Target-{target.id}",
            name=name,
            description=target.description,
            gateway_identifier=self.resource.attr_gateway_identifier,
            target_configuration={"mcp": target.build_configuration(arn)},
            credential_provider_configurations=[credentials],
        )
        if len(self.targets) > 1:
            for right in rights:
                self._role.add(right)
        else:
            self._role.create_main_policy(rights, resource)
            if self._role.policy:
                never_retain(self._role.policy)
        never_retain(resource)
        resource.node.add_dependency(*filter(None, [self._role.policy]), *waits_for)
        return resource

    def pace_targets(self) -> None:
        """Make each target wait for an earlier one, since CloudFormation would create all at once."""
        targets = self.list_all_targets()
        for earlier, later in zip(targets, targets[_MOST_AT_ONCE:], strict=False):
            later.node.add_dependency(earlier)

    def list_all_targets(self) -> list[agentcore.CfnGatewayTarget]:
        """The user's own come last: one of them may refer to something that waits for ours."""
        targets = [self.targets[id] for id in sorted(self.targets)]
        if self.node.try_find_child("Reference"):  # the user has asked for the gateway
            targets += [
                each
                for each in self._facts.stack.node.find_all()
                if isinstance(each, agentcore.CfnGatewayTarget)
                and each not in targets
                and find_resource(each.gateway_identifier or "") is self.resource
            ]
        return targets

    def _add_adapter(
        self, target: GatewayTarget, adapter: Adapter, source: object, timeout: float
    ) -> aws_cdk.aws_lambda.IFunction:
        """A function of ours between the gateway and what cannot be a target as it is."""
        from prompted_agent.cdk._function import OwnFunction
        from prompted_agent.cdk._layer import read_runtime_files

        files = read_runtime_files(["bedrock-agentcore"] if adapter.handler == "ask_collaborator" else [])
        files["index.py"] = _ADAPTER_INDEX.format(adapter.handler).encode()
        files["routes.json"] = dump_json(adapter.routes).encode()
        environment = {TARGET_VARIABLE: adapter.target}
        made = OwnFunction(
            self,
            f"Adapter-{target.id}",
            files,
            timeout,
            environment=environment,
            retention=self._log_retention,
        )
        if target.knowledge_base:
            made.grant(allow(["bedrock:Retrieve"], [target.resource]))
        elif not isinstance(source, Collaborator):
            made.grant(allow(["lambda:InvokeFunction"], [target.resource]))
        elif find_state(source):
            cast(Callee, find_callee(source))._grant_question(made.role)
        else:
            # A token may turn out to be the ARN of either.
            if ":bedrock-agentcore:" not in target.resource:
                made.grant(allow(["bedrock:InvokeAgent"], [target.resource]))
            if ":bedrock:" not in target.resource:
                made.grant(allow_endpoint(target.resource))
        never_retain(made)
        return made.function

    def _permit(self, function: object, arn: str) -> list[Construct]:
        """Creating a target tests at once that the role may call the function, which IAM may not know yet.

        A function that may be in another account or region gets no permission: the deployment would fail.
        """
        from prompted_agent.cdk._layer import owned_function

        facts = self._facts
        is_ours = owned_function(function) or find_resource(arn)
        if is_ours or f":lambda:{facts.region}:{facts.account}:function:" in arn:
            return [permit_invocation(self, function, arn, facts, principal=self._role.role.role_arn)]
        return []

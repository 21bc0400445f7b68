"""An agent's action groups, and the permission of each Lambda function that it calls."""

from __future__ import annotations

import hashlib
from typing import Any

from aws_cdk import CfnResource
from aws_cdk.aws_bedrock import CfnAgent
from constructs import Construct

from prompted_agent._tokens import is_token
from prompted_agent.cdk._agent_properties import Properties, function_schema
from prompted_agent.cdk._alias import OwnAgent
from prompted_agent.cdk._features import ClientTools, LambdaTools
from prompted_agent.cdk._role import ServiceRole, allow
from prompted_agent.cdk._tool_groups import prepare_function, read_group
from prompted_agent.checks import DUPLICATE
from prompted_agent.tools import ApiSchema, ToolGroup, payload

# A larger schema goes to S3, so that a few of them do not fill the template.
MAX_INLINE_BYTES = 32_000


class ActionGroups:
    def __init__(
        self, scope: Construct, agent: CfnAgent, live: CfnResource, own: OwnAgent, role: ServiceRole
    ) -> None:
        self._scope, self._agent, self._live, self._own, self._role = scope, agent, live, own, role
        self._groups: dict[str, CfnAgent.AgentActionGroupProperty] = {}

    def add_built_in(self, *, user_input: bool, code_interpreter: bool) -> None:
        for wanted, name in ((user_input, "UserInput"), (code_interpreter, "CodeInterpreter")):
            if wanted:
                self._put(f"{name}Action", parent_action_group_signature=f"AMAZON.{name}")

    def add(self, tools: LambdaTools | ClientTools) -> None:
        checked = self._own.checked
        group = read_group(tools, checked.facts.reader)
        if group.name in self._groups and all(group.name != other.name for other in checked.attached.groups):
            group.findings.append(
                DUPLICATE.at(group.where, f"{group.name} is a built-in group.", "Rename it.")
            )
        checked.attached.groups.append(group)
        executor = {"customControl": "RETURN_CONTROL"}
        if isinstance(tools, LambdaTools):
            executor = {"lambda": prepare_function(tools, self._own.dependencies)}
            self.permit(tools.function, executor["lambda"])
        schema = (
            {"api_schema": self._api(group, group.api)}
            if group.api
            else {"function_schema": function_schema(group)}
        )
        checked.deployed[f"tools {group.name}"] = schema
        self._put(group.name, description=group.description, action_group_executor=executor, **schema)

    def permit(self, function: object, arn: str) -> None:
        """Let this agent, and no other, call the function.

        The permission lives in the agent's stack: in the function's, it would be a cycle between the two.
        """
        from aws_cdk.aws_lambda import CfnPermission

        checked = self._own.checked
        node = getattr(function, "node", None)
        identity = node.path if node else repr(checked.stack.resolve(arn)) if is_token(arn) else arn
        id = "Permission" + hashlib.sha256(identity.encode()).hexdigest()[:8]
        if self._scope.node.try_find_child(id) is None:
            permission = CfnPermission(
                self._scope,
                id,
                action="lambda:InvokeFunction",
                function_name=arn,
                principal="bedrock.amazonaws.com",
                source_account=checked.facts.account,
                source_arn=self._agent.attr_agent_arn,
            )
            # Callers reach a new tool only once it can be called.
            self._live.node.add_dependency(permission)

    def _api(self, group: ToolGroup, api: ApiSchema) -> Properties:
        text = payload(api, group.confirm)
        # An asset cannot hold a token.
        if len(text.encode()) <= MAX_INLINE_BYTES or is_token(text):
            return {"payload": text}
        from prompted_agent.cdk._assets import asset_of

        id = f"Schema{len(self._own.checked.attached.groups)}"
        asset = asset_of(self._scope, id, {"schema.json": text}, only="schema.json")
        self._role.add(allow(["s3:GetObject"], [asset.bucket.arn_for_objects(asset.s3_object_key)]))
        return {"s3": {"s3BucketName": asset.s3_bucket_name, "s3ObjectKey": asset.s3_object_key}}

    def _put(self, name: str, **properties: Any) -> None:
        # Without the flag, removing an enabled group fails with "in use".
        self._groups[name] = CfnAgent.AgentActionGroupProperty(
            action_group_name=name,
            action_group_state="ENABLED",
            skip_resource_in_use_check_on_delete=True,
            **properties,
        )
        # By name, so that reordering the tools changes nothing.
        self._agent.action_groups = [self._groups[name] for name in sorted(self._groups)]

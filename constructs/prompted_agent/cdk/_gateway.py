"""The gateway through which a harness reaches Lambda functions and knowledge bases."""

from __future__ import annotations

from typing import Any

from aws_cdk import Stack
from aws_cdk.aws_bedrockagentcore import CfnGateway, CfnGatewayTarget
from constructs import Construct

from prompted_agent.cdk._role import ServiceRole, Statement, allow
from prompted_agent.cdk._stack import unique_name
from prompted_agent.files import drop_empty
from prompted_agent.tools import FunctionSchema, ToolGroup, short_name


def input_schema(function: FunctionSchema, *, with_enum: bool) -> dict[str, Any]:
    """The parameters as JSON Schema. A gateway's dialect has no `enum`."""
    properties = {}
    for parameter in function.parameters:
        choices = drop_empty(enum=list(parameter.choices)) if with_enum else {}
        items = {"type": parameter.item_type or "string"} | choices
        detail = {"items": items} if parameter.type == "array" else choices
        properties[parameter.name] = (
            drop_empty(type=parameter.type, description=parameter.full_description) | detail
        )
    required = [parameter.name for parameter in function.parameters if parameter.required]
    return {"type": "object", "properties": properties, **drop_empty(required=required)}


class Gateway(Construct):
    """A gateway with IAM authorization, whose role may reach its targets and nothing else."""

    def __init__(self, scope: Construct, id: str, stack: Stack) -> None:
        super().__init__(scope, id)
        self._role = ServiceRole(self, stack, "bedrock-agentcore", "gateway/*", None)
        self.resource = CfnGateway(
            self,
            "Resource",
            name=unique_name(self, 48, "-"),
            authorizer_type="AWS_IAM",
            protocol_type="MCP",
            role_arn=self._role.role.role_arn,
        )

    def add_function(self, group: ToolGroup, arn: str) -> CfnGatewayTarget | None:
        tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": input_schema(tool, with_enum=False),
            }
            for tool in group.functions
        ]
        configuration = {"lambda": {"lambdaArn": arn, "toolSchema": {"inlinePayload": tools}}}
        return self._add(
            group.name, group.description, configuration, allow(["lambda:InvokeFunction"], [arn])
        )

    def add_knowledge_base(self, name: str, description: str, id: str, arn: str) -> CfnGatewayTarget | None:
        retrieve = {
            "name": "Retrieve",
            "description": description,
            "parameterValues": {"knowledgeBaseId": id},
        }
        connector = {
            "source": {"connectorId": "bedrock-knowledge-bases"},
            "enabled": ["Retrieve"],
            "configurations": [retrieve],
        }
        statement = allow(["bedrock:GetKnowledgeBase", "bedrock:Retrieve"], [arn])
        return self._add(name, description, {"connector": connector}, statement)

    def _add(
        self, name: str, description: str | None, configuration: dict[str, Any], statement: Statement
    ) -> CfnGatewayTarget | None:
        """The target, or None where its name is taken."""
        name = short_name(name, 100, "-")
        if self.node.try_find_child(f"Target-{name}"):
            return None
        target = CfnGatewayTarget(
            self,
            f"Target-{name}",
            name=name,
            description=description,
            gateway_identifier=self.resource.attr_gateway_identifier,
            target_configuration={"mcp": configuration},
            credential_provider_configurations=[{"credentialProviderType": "GATEWAY_IAM_ROLE"}],
        )
        if self._role.policy:
            self._role.add(statement)
            target.node.add_dependency(self._role.policy)
        else:
            self._role.start([statement], target)
        return target

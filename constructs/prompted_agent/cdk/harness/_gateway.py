"""The gateway through which a harness reaches Lambda functions and knowledge bases."""

from aws_cdk.aws_bedrockagentcore import CfnGateway, CfnGatewayTarget
from constructs import Construct

from prompted_agent.cdk._role import ServiceRole, allow
from prompted_agent.cdk._stack import StackFacts, unique_name
from prompted_agent.targets.harness import GatewayTarget


class Gateway(Construct):
    """A gateway with IAM authorization, whose role may reach its targets and nothing else."""

    def __init__(self, scope: Construct, id: str, facts: StackFacts) -> None:
        super().__init__(scope, id)
        self._role = ServiceRole(self, facts, "bedrock-agentcore", "gateway/*", None)
        self.targets: dict[str, CfnGatewayTarget] = {}
        self.resource = CfnGateway(
            self,
            "Resource",
            name=unique_name(self, 48, "-"),
            authorizer_type="AWS_IAM",
            protocol_type="MCP",
            role_arn=self._role.role.role_arn,
        )

    def add_target(self, target: GatewayTarget) -> CfnGatewayTarget:
        resource = self.targets[target.name] = CfnGatewayTarget(
            self,
            f"Target-{target.name}",
            name=target.name,
            description=target.description,
            gateway_identifier=self.resource.attr_gateway_identifier,
            target_configuration={"mcp": target.configuration},
            credential_provider_configurations=[{"credentialProviderType": "GATEWAY_IAM_ROLE"}],
        )
        statement = allow(target.actions, [target.resource])
        if self._role.policy:
            self._role.add(statement)
            resource.node.add_dependency(self._role.policy)
        else:
            self._role.start([statement], resource)
        return resource

"""The gateway through which a harness reaches Lambda functions and knowledge bases."""

from aws_cdk import CfnResource
from aws_cdk.aws_bedrockagentcore import CfnGateway, CfnGatewayTarget
from constructs import Construct

from prompted_agent.cdk._internals import find_reference
from prompted_agent.cdk._role import ServiceRole, allow, permit_invocation
from prompted_agent.cdk._stack import StackFacts, unique_name
from prompted_agent.targets.harness import GatewayTarget


class Gateway(Construct):
    """A gateway with IAM authorization, whose role may reach its targets and nothing else."""

    def __init__(self, scope: Construct, id: str, facts: StackFacts) -> None:
        super().__init__(scope, id)
        self._role = ServiceRole(self, facts, "bedrock-agentcore", "gateway/*", None)
        self._facts = facts
        self.targets: dict[str, CfnGatewayTarget] = {}
        self.resource = CfnGateway(
            self,
            "Resource",
            name=unique_name(self, 48, "-"),
            authorizer_type="AWS_IAM",
            protocol_type="MCP",
            role_arn=self._role.role.role_arn,
        )

    def add_target(self, target: GatewayTarget, name: str) -> CfnGatewayTarget:
        resource = self.targets[target.id] = CfnGatewayTarget(
            self,
            f"Target-{target.id}",
            name=name,
            description=target.description,
            gateway_identifier=self.resource.attr_gateway_identifier,
            target_configuration={"mcp": target.configuration},
            credential_provider_configurations=[{"credentialProviderType": "GATEWAY_IAM_ROLE"}],
        )
        statement = allow(target.actions, [target.resource])
        if len(self.targets) > 1:
            self._role.add(statement)
            resource.node.add_dependency(*filter(None, [self._role.policy]))
        else:
            self._role.start([statement], resource)
        return resource

    def permit(self, function: object, arn: str) -> list[Construct]:
        """Creating a target tests at once that the role may call the function, which IAM may not know yet.

        A function that may be in another account or region gets no permission: the deployment would fail.
        """
        from prompted_agent.cdk._layer import owned_function

        facts = self._facts
        is_ours = owned_function(function) or isinstance((find_reference(arn) or [None])[0], CfnResource)
        if is_ours or f":lambda:{facts.region}:{facts.account}:function:" in arn:
            return [permit_invocation(self, function, arn, facts, principal=self._role.role.role_arn)]
        return []

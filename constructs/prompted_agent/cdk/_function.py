"""A Lambda function of ours. Its code is plain files, so making it needs no Docker."""

from __future__ import annotations

from collections.abc import Mapping

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from prompted_agent._tokens import is_token
from prompted_agent.cdk._assets import write_for_staging
from prompted_agent.cdk._role import Statement


class OwnFunction(Construct):
    """Its role may write its own log, and nothing more until it is granted what it calls."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        files: Mapping[str, bytes],
        seconds: float,
        *,
        environment: Mapping[str, str] | None = None,
        retention: logs.RetentionDays | None = None,
        keeps_log: bool = False,
    ) -> None:
        """`files` has runtime/, and an index.py with a `handler`."""
        super().__init__(scope, id)
        self.role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        log = logs.LogGroup(
            self,
            "Log",
            retention=retention or logs.RetentionDays.ONE_MONTH,
            removal_policy=RemovalPolicy.RETAIN if keeps_log else RemovalPolicy.DESTROY,
        )
        log.grant_write(self.role)
        with write_for_staging(self, files) as root:
            self.function = lambda_.Function(
                self,
                "Function",
                runtime=lambda_.Runtime.PYTHON_3_14,
                architecture=lambda_.Architecture.ARM_64,
                handler="index.handler",
                code=lambda_.Code.from_asset(str(root)),
                role=self.role,
                log_group=log,
                memory_size=256,
                timeout=Duration.seconds(900 if is_token(seconds) else max(min(seconds, 900), 1)),
                environment=environment,
            )

    def grant(self, statement: Statement) -> None:
        self.role.add_to_principal_policy(statement.to_cdk())

"""A function of ours behind the gateway. Its code is plain files, so making it needs no Docker."""

from __future__ import annotations

from collections.abc import Sequence

from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from constructs import Construct

from prompted_agent._tokens import is_token
from prompted_agent.cdk._assets import write_for_staging
from prompted_agent.cdk._layer import read_runtime_files
from prompted_agent.files import dump_json
from prompted_agent.runtime.adapters import TARGET_VARIABLE
from prompted_agent.targets.harness import Adapter

_INDEX = """\
import json
from pathlib import Path

from prompted_agent.runtime.adapters import {0}

ROUTES = json.loads(Path(__file__).with_name("routes.json").read_bytes())


def handler(event, context):
    return {0}(ROUTES, event or {{}}, context)
"""


class AdapterFunction(Construct):
    """Its role may write its own log, and nothing more until it is granted what it calls."""

    def __init__(
        self,
        scope: Construct,
        id: str,
        adapter: Adapter,
        seconds: float,
        retention: logs.RetentionDays | None,
    ) -> None:
        super().__init__(scope, id)
        files = read_runtime_files(["bedrock-agentcore"] if adapter.handler == "ask_collaborator" else [])
        files |= {
            "index.py": _INDEX.format(adapter.handler).encode(),
            "routes.json": dump_json(adapter.routes).encode(),
        }
        self.role = iam.Role(self, "Role", assumed_by=iam.ServicePrincipal("lambda.amazonaws.com"))
        log = logs.LogGroup(
            self,
            "Log",
            retention=retention or logs.RetentionDays.ONE_MONTH,
            removal_policy=RemovalPolicy.DESTROY,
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
                environment={TARGET_VARIABLE: adapter.target},
            )

    def allow(self, actions: Sequence[str], resource: str) -> None:
        self.role.add_to_principal_policy(iam.PolicyStatement(actions=actions, resources=[resource]))

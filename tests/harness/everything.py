"""A harness with every feature on, made from the CDK's own objects."""

from dataclasses import dataclass
from typing import Literal

from aws_cdk import Duration, SecretValue
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_efs as efs
from aws_cdk import aws_events as events
from aws_cdk import aws_kms as kms
from aws_cdk import aws_logs as logs
from aws_cdk import aws_sns as sns
from constructs import Construct

import prompted_agent as ours
from helpers import agent_files
from synthesis import ALIAS_ARN, get_weather, new_function

SKILL = "---\nname: loans\ndescription: Use it to renew a loan.\n---\n\nAsk for the card's number."
FILES = agent_files({"skills/loans/SKILL.md": SKILL, "skills/loans/references/fees.md": "One coin a day."})
ISSUER = "https://id.example.com/.well-known/openid-configuration"
SCHEMA = {
    "openapi": "3.0.0",
    "info": {"title": "Loans", "version": "1"},
    "paths": {
        "/loans/{id}": {
            "post": {
                "operationId": "renew",
                "description": "Renew a loan.",
                "parameters": [
                    {
                        "name": "id",
                        "in": "path",
                        "required": True,
                        "description": "Its id.",
                        "schema": {"type": "integer"},
                    }
                ],
                "requestBody": {
                    "content": {
                        "application/json": {
                            "schema": {
                                "type": "object",
                                "properties": {"weeks": {"type": "array", "items": {"type": "integer"}}},
                            }
                        }
                    }
                },
                "responses": {"200": {"description": "OK"}},
            }
        }
    },
}


@dataclass
class Line:
    title: str
    cover: Literal["hard", "soft"] = "soft"


def order(lines: list[Line]) -> str:
    """Order books.

    Args:
        lines: What to order.
    """
    return f"{lines}"


def build(stack, prompts):
    """The user's own resources are under Theirs."""
    theirs = Construct(stack, "Theirs")
    vpc, function = ec2.Vpc(theirs, "Vpc", max_azs=1), new_function(theirs)
    provider = agentcore.CfnApiKeyCredentialProvider(
        theirs, "Provider", name="docs", api_key=SecretValue.secrets_manager("docs").unsafe_unwrap()
    )
    gateway = agentcore.Gateway(
        theirs,
        "Crm",
        gateway_name="crm",
        authorizer_configuration=agentcore.GatewayAuthorizer.using_aws_iam(),
    )
    child = ours.PromptedHarness(stack, "Child", prompts=prompts, skills=["skills/loans"], built_ins=["read"])
    harness = ours.PromptedHarness(
        stack,
        "Agent",
        prompts=prompts,
        tools=[
            ours.LambdaTools(function, functions=[order]),
            ours.LambdaTools(function, openapi=SCHEMA),
            ours.ClientTools(functions=[get_weather]),
            ours.McpServer(
                "docs",
                "https://docs.example.com/mcp",
                allow=["search_*"],
                headers={"Authorization": ours.ApiKey(provider, prefix="Bearer ")},
            ),
            ours.McpServer("own", "https://own.example.com/mcp", iam_service="execute-api"),
            ours.GatewayTools(gateway, name="crm"),
        ],
        knowledge_bases=[ours.KnowledgeBase("KB12345678", "Rules.", managed=False)],
        collaborators=[
            ours.Collaborator(child, "Fines."),
            ours.Collaborator(ALIAS_ARN, "Bills.", name="bills"),
        ],
        skills=[
            "skills/loans",
            "aws:*",
            ours.GitSkill("https://git.example.com/a.git", api_key=ours.ApiKey(provider)),
        ],
        hooks=[
            ours.Hook("before_tool_call", new_function(theirs, "Guard")),
            ours.Hook("after_tool_call", sns.Topic(theirs, "Topic")),
            ours.Hook("after_invocation", events.EventBus(theirs, "Bus")),
        ],
        guardrail="abc123",
        memory=ours.Memory(strategies=["SEMANTIC", "EPISODIC"]),
        encryption_key=kms.Key(theirs, "Key"),
        browser=True,
        code_interpreter=True,
        built_ins=["read"],
        vpc=vpc,
        vpc_subnets=ec2.SubnetSelection(availability_zones=vpc.availability_zones),
        environment_variables={"MODE": "dry"},
        file_systems=[
            ours.FileSystem("/mnt/work"),
            ours.FileSystem(
                "/mnt/shared", efs.FileSystem(theirs, "Files", vpc=vpc).add_access_point("Point")
            ),
        ],
        container_uri="123456789012.dkr.ecr.us-east-1.amazonaws.com/tools:1",
        truncation=ours.Truncation("summarization", summary_ratio=0.3),
        max_lifetime=Duration.hours(1),
        authorizer=ours.JwtAuthorizer(ISSUER, clients=["web"], claims={"team": "desk", "groups": ["a", "b"]}),
        log_retention=logs.RetentionDays.ONE_WEEK,
    )
    harness.add_endpoint("stable", version=1)
    harness.keep_access(model=harness.prompts.model)
    return harness

"""What an agent's role needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from aws_cdk import aws_iam as iam

from prompted_agent._accepted import aws_cdk
from prompted_agent.cdk._role import Statement, allow, allow_metrics, guardrail_statements, model_statements
from prompted_agent.cdk._stack import StackFacts
from prompted_agent.targets import KnowledgeBaseValues, Spec
from prompted_agent.targets.agents import AgentArguments

USE_KEY = ("kms:Decrypt", "kms:GenerateDataKey")


def list_statements(
    spec: Spec, arguments: AgentArguments, team_keys: Sequence[aws_cdk.aws_kms.IKey | None], facts: StackFacts
) -> Iterator[Statement]:
    for model in dict.fromkeys([spec.folder.model, *(step.model for step in spec.enabled_steps)]):
        if model:
            yield from model_statements(model, facts, describe=True)
    yield allow_metrics("AWS/Bedrock/Agents")
    yield from guardrail_statements(arguments.guardrail)
    if arguments.key_arn:
        yield allow(USE_KEY, [arguments.key_arn])
    for base in arguments.knowledge_bases:
        yield allow_retrieval(base)
    for member, key in zip(arguments.collaborators, team_keys, strict=True):
        yield allow(["bedrock:GetAgentAlias", "bedrock:InvokeAgent"], [member.arn])
        if key:
            yield allow(USE_KEY, [key.key_arn])


def allow_retrieval(base: KnowledgeBaseValues) -> Statement:
    return allow(["bedrock:Retrieve", "bedrock:RetrieveAndGenerate"], [base.arn])


def let_service_encrypt_memory(key: aws_cdk.aws_kms.IKey, facts: StackFacts) -> None:
    """The service itself encrypts memory, long after the request that caused it."""
    statement = iam.PolicyStatement(
        principals=[iam.ServicePrincipal("bedrock.amazonaws.com")],
        actions=["kms:GenerateDataKeyWithoutPlaintext", "kms:ReEncryptFrom", "kms:ReEncryptTo"],
        resources=["*"],
        conditions=facts.limit_to_source("agent-alias/*"),
    )
    key.add_to_resource_policy(statement)

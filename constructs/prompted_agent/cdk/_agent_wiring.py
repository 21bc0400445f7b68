"""What an agent is attached to: the properties that name each thing, and the permissions that it takes."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from aws_cdk import aws_iam as iam

from prompted_agent.cdk import _agent_properties as properties
from prompted_agent.cdk import _references as references
from prompted_agent.cdk._alias import AgentAlias
from prompted_agent.cdk._callers import Dependencies
from prompted_agent.cdk._checked import CheckedPrompts
from prompted_agent.cdk._features import Collaborator, KnowledgeBase
from prompted_agent.cdk._role import Statement, allow, model_statements
from prompted_agent.checks import ARGUMENT, COLLABORATION

if TYPE_CHECKING:
    from aws_cdk import aws_kms


class AgentWiring:
    def __init__(self, checked: CheckedPrompts, dependencies: Dependencies) -> None:
        self._checked, self._dependencies = checked, dependencies
        self.statements: list[Statement] = []

    def grant_models(self) -> None:
        checked = self._checked
        models = dict.fromkeys(
            [checked.model, *(step.model for step in checked.plan.enabled_steps if step.model)]
        )
        self.statements += [
            each for model in models for each in model_statements(model, checked.facts, describe=True)
        ]

    def use_key(self, key: aws_kms.IKey, *, with_memory: bool) -> None:
        facts = self._checked.facts
        if with_memory:
            # The service itself encrypts memory, long after the request that caused it.
            statement = iam.PolicyStatement(
                principals=[iam.ServicePrincipal("bedrock.amazonaws.com")],
                actions=["kms:GenerateDataKeyWithoutPlaintext", "kms:ReEncryptFrom", "kms:ReEncryptTo"],
                resources=["*"],
                conditions={
                    "StringEquals": {"aws:SourceAccount": facts.account},
                    "ArnLike": {"aws:SourceArn": facts.arn("agent-alias/*")},
                },
            )
            key.add_to_resource_policy(statement)
        self._grant_key(key)

    def knowledge_bases(self, bases: list[KnowledgeBase]) -> list[properties.Properties] | None:
        entries: dict[str, properties.Properties] = {}
        for base in bases:
            id, arn = references.knowledge_base_names(base, self._checked.facts)
            self._checked.findings += references.check_knowledge_base(base, id)
            if id in entries:
                self._checked.findings.append(
                    ARGUMENT.at(base._where, "This knowledge base is listed twice.", "Keep one.")
                )
            self.statements.append(allow(["bedrock:Retrieve", "bedrock:RetrieveAndGenerate"], [arn]))
            entries[id] = {
                "knowledgeBaseId": id,
                "description": base.description,
                "knowledgeBaseState": "ENABLED",
            }
        return list(entries.values()) or None

    def collaborators(self, team: list[Collaborator], mode: str | None) -> list[properties.Properties] | None:
        findings, where = self._checked.findings, self._checked.attached.where
        if mode and not team:
            fix = "Pass collaborators=[Collaborator(...)], or remove agent_collaboration."
            findings.append(COLLABORATION.at(where, f"This {mode} has no collaborators.", fix))
        entries = [properties.collaborator_configuration(member, findings) for member in team]
        for name, count in Counter(entry["collaboratorName"] for entry in entries).items():
            if count > 1:
                findings.append(
                    COLLABORATION.at(where, f"Two collaborators are named {name}.", "Give one name=.")
                )
        for member, entry in zip(team, entries, strict=True):
            self.statements.append(
                allow(
                    ["bedrock:GetAgentAlias", "bedrock:InvokeAgent"], [entry["agentDescriptor"]["aliasArn"]]
                )
            )
            alias = getattr(member.agent, "alias", member.agent)
            if isinstance(alias, AgentAlias) and alias._agent:
                self._dependencies.delegates_to(alias._agent.dependencies)
                if key := alias._agent.encryption_key:
                    self._grant_key(key)
        return entries or None

    def _grant_key(self, key: aws_kms.IKey) -> None:
        self.statements.append(allow(["kms:Decrypt", "kms:GenerateDataKey"], [key.key_arn]))

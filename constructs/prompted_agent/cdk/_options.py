"""The constructs' optional keywords, for a subclass's `**kwargs: Unpack[...]`.

As with the CDK's own `...Options`, the required `prompts` is not among them: a subclass names it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias, TypedDict

from prompted_agent._accepted import GuardrailLike, ModelLike, OwnMemoryLike, VersionLike, aws_cdk
from prompted_agent.cdk._features import ClientTools, Collaborator, Gate, KnowledgeBase, LambdaTools, Memory
from prompted_agent.prompts import Documents, Inference, Step
from prompted_agent.targets import Check
from prompted_agent.targets.harness import ExistingMemory, GatewayTools
from prompted_agent.tools import McpServer

Tools: TypeAlias = LambdaTools | ClientTools | McpServer | GatewayTools
MemoryLike: TypeAlias = Memory | ExistingMemory | OwnMemoryLike


class CommonOptions(TypedDict, total=False):
    model: ModelLike | None
    base_model: ModelLike | None
    inference: Inference | None
    steps: Mapping[str, Step] | None
    variables: Mapping[str, object] | None
    knowledge_bases: Sequence[KnowledgeBase | Documents] | None
    guardrail: GuardrailLike | None
    guardrail_version: VersionLike | None
    user_input: bool | None
    collaborators: Sequence[Collaborator] | None
    role: aws_cdk.aws_iam.IRole | None
    encryption_key: aws_cdk.aws_kms.IKey | None
    idle_session_ttl: aws_cdk.Duration | None
    agent_name: str | None
    description: str | None
    checks: Sequence[Check] | None
    gate: Gate | None
    removal_policy: aws_cdk.RemovalPolicy | None

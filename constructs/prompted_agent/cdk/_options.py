"""The constructs' optional keywords, for a subclass's `**kwargs: Unpack[...]`.

As with the CDK's own `...Options`, the required `prompts` is not among them: a subclass names it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypedDict

if TYPE_CHECKING:
    from aws_cdk import Duration, RemovalPolicy, aws_iam, aws_kms

    from prompted_agent.cdk._accepted import FunctionLike, GuardrailLike, ModelLike, VersionLike
    from prompted_agent.cdk._checked import Check
    from prompted_agent.cdk._features import ClientTools, Collaborator, KnowledgeBase, LambdaTools, Memory
    from prompted_agent.prompts import Inference, Step


class _CommonOptions(TypedDict, total=False):
    model: ModelLike | None
    base_model: ModelLike | None
    inference: Inference | None
    steps: Mapping[str, Step] | None
    variables: Mapping[str, object] | None
    tools: Sequence[LambdaTools | ClientTools] | None
    knowledge_bases: Sequence[KnowledgeBase] | None
    guardrail: GuardrailLike | None
    guardrail_version: VersionLike | None
    memory: Memory | None
    user_input: bool
    code_interpreter: bool
    role: aws_iam.IRole | None
    encryption_key: aws_kms.IKey | None
    idle_session_ttl: Duration | None
    agent_name: str | None
    description: str | None
    checks: Sequence[Check] | None
    removal_policy: RemovalPolicy | None


class PromptedAgentOptions(_CommonOptions, total=False):
    """The optional keywords of `PromptedAgent`."""

    collaborators: Sequence[Collaborator] | None
    agent_collaboration: Literal["SUPERVISOR", "SUPERVISOR_ROUTER"] | None
    parser: FunctionLike | None
    custom_orchestration: FunctionLike | None
    skip_resource_in_use_check_on_delete: bool
    test_alias_tags: Mapping[str, str] | None


class PromptedHarnessOptions(_CommonOptions, total=False):
    """The optional keywords of `PromptedHarness`."""

    max_iterations: int
    max_tokens: int
    timeout: Duration | None
    shell: bool
    file_operations: bool

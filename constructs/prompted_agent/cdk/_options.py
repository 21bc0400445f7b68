"""The constructs' optional keywords, for a subclass's `**kwargs: Unpack[...]`.

As with the CDK's own `...Options`, the required `prompts` is not among them: a subclass names it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypedDict

from prompted_agent.findings import Finding
from prompted_agent.targets import Prompts

if TYPE_CHECKING:
    from aws_cdk import Duration, RemovalPolicy, aws_iam, aws_kms

    from prompted_agent.cdk._accepted import GuardrailLike, ModelLike, VersionLike
    from prompted_agent.cdk._features import ClientTools, KnowledgeBase, LambdaTools, Memory
    from prompted_agent.prompts import Inference, Step


Check: TypeAlias = Callable[[Prompts], Iterable[Finding]]


class CommonOptions(TypedDict, total=False):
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

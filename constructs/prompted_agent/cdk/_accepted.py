"""The kinds of object that the constructs accept, the alpha module's too, without importing it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, TypeAlias

if TYPE_CHECKING:
    from aws_cdk.aws_bedrock import (
        CfnAgentAlias,
        CfnApplicationInferenceProfile,
        CfnGuardrail,
        CfnGuardrailVersion,
    )
    from aws_cdk.aws_lambda import CfnFunction, IFunction

    from prompted_agent.cdk.agents import PromptedAgent


class HasModelId(Protocol):
    @property
    def model_id(self) -> str: ...


class HasModelArn(Protocol):
    @property
    def model_arn(self) -> str: ...


class HasProfileArn(Protocol):
    @property
    def inference_profile_arn(self) -> str: ...


class HasInvokableArn(Protocol):
    @property
    def invokable_arn(self) -> str: ...


class HasGuardrailArn(Protocol):
    @property
    def guardrail_arn(self) -> str: ...


class HasKnowledgeBaseId(Protocol):
    @property
    def knowledge_base_id(self) -> str: ...


class HasKnowledgeBaseRef(Protocol):
    @property
    def knowledge_base_ref(self) -> object: ...


class HasAliasArn(Protocol):
    @property
    def alias_arn(self) -> str: ...


ModelLike: TypeAlias = (
    "str | HasModelId | HasModelArn | HasProfileArn | HasInvokableArn | CfnApplicationInferenceProfile"
)
GuardrailLike: TypeAlias = "str | HasGuardrailArn | CfnGuardrail | CfnGuardrailVersion"
VersionLike: TypeAlias = "str | float | CfnGuardrailVersion"
KnowledgeBaseLike: TypeAlias = "str | HasKnowledgeBaseId | HasKnowledgeBaseRef"
AliasLike: TypeAlias = "str | PromptedAgent | HasAliasArn | CfnAgentAlias"
FunctionLike: TypeAlias = "str | IFunction | CfnFunction"

"""The kinds of object that the constructs accept, the alpha module's too, without importing any of them."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, TypeAlias

# `aws_cdk`, for type hints. Loading the CDK starts Node, so that waits until a hint is looked at.
if TYPE_CHECKING:
    import aws_cdk as aws_cdk
    import aws_cdk.aws_bedrockagentcore
    import aws_cdk.aws_cloudwatch
    import aws_cdk.aws_ec2
    import aws_cdk.aws_iam
    import aws_cdk.aws_kms
    import aws_cdk.aws_lambda
    import aws_cdk.aws_logs
else:

    class _LazyCdk:
        def __getattr__(self, name):
            return getattr(import_module("aws_cdk"), name)

    aws_cdk = _LazyCdk()


class HasModelId(Protocol):
    @property
    def model_id(self) -> str: ...


class HasModelArn(Protocol):
    @property
    def model_arn(self) -> str: ...


class HasProfileArn(Protocol):
    @property
    def inference_profile_arn(self) -> str: ...


class HasProfileRef(Protocol):
    @property
    def application_inference_profile_ref(self) -> object: ...


class HasInvokableArn(Protocol):
    @property
    def invokable_arn(self) -> str: ...


class HasGuardrailArn(Protocol):
    @property
    def guardrail_arn(self) -> str: ...


class IsL1Guardrail(Protocol):
    @property
    def attr_guardrail_arn(self) -> str: ...


class IsL1GuardrailVersion(Protocol):
    @property
    def attr_version(self) -> str: ...


class HasKnowledgeBaseId(Protocol):
    @property
    def knowledge_base_id(self) -> str: ...


class HasKnowledgeBaseRef(Protocol):
    @property
    def knowledge_base_ref(self) -> object: ...


class HasAlias(Protocol):
    @property
    def alias(self) -> object: ...


class HasAliasArn(Protocol):
    @property
    def alias_arn(self) -> str: ...


class IsL1Alias(Protocol):
    @property
    def attr_agent_alias_arn(self) -> str: ...


class HasFunctionArn(Protocol):
    @property
    def function_arn(self) -> str: ...


class HasFunctionRef(Protocol):
    @property
    def function_ref(self) -> object: ...


class HasEndpointArn(Protocol):
    @property
    def endpoint_arn(self) -> str: ...


class HasImageUri(Protocol):
    @property
    def image_uri(self) -> str: ...


class HasMemoryArn(Protocol):
    @property
    def memory_arn(self) -> str: ...


class IsL1Memory(Protocol):
    @property
    def attr_memory_arn(self) -> str: ...


class IsApiSchema(Protocol):
    @property
    def inline_schema(self) -> str | None: ...


class HasGatewayArn(Protocol):
    @property
    def gateway_arn(self) -> str: ...


class IsL1Gateway(Protocol):
    @property
    def attr_gateway_arn(self) -> str: ...


class HasTopicArn(Protocol):
    @property
    def topic_arn(self) -> str: ...


class HasTopicRef(Protocol):
    @property
    def topic_ref(self) -> object: ...


class HasEventBusArn(Protocol):
    @property
    def event_bus_arn(self) -> str: ...


class HasEventBusRef(Protocol):
    @property
    def event_bus_ref(self) -> object: ...


class HasAccessPointArn(Protocol):
    @property
    def access_point_arn(self) -> str: ...


class IsL1AccessPoint(Protocol):
    @property
    def attr_access_point_arn(self) -> str: ...


class HasAttrArn(Protocol):
    @property
    def attr_arn(self) -> str: ...


class HasCredentialProviderArn(Protocol):
    @property
    def credential_provider_arn(self) -> str: ...


class IsL1CredentialProvider(Protocol):
    @property
    def attr_credential_provider_arn(self) -> str: ...


class HasSecretArn(Protocol):
    @property
    def secret_arn(self) -> str: ...


class HasRef(Protocol):
    @property
    def ref(self) -> str: ...


ModelLike: TypeAlias = str | HasModelId | HasModelArn | HasProfileArn | HasProfileRef | HasInvokableArn
GuardrailLike: TypeAlias = str | HasGuardrailArn | IsL1Guardrail
VersionLike: TypeAlias = str | float | IsL1GuardrailVersion
KnowledgeBaseLike: TypeAlias = str | HasKnowledgeBaseId | HasKnowledgeBaseRef
AliasLike: TypeAlias = str | HasAlias | HasAliasArn | IsL1Alias | HasEndpointArn
FunctionLike: TypeAlias = str | HasFunctionArn | HasFunctionRef
GatewayLike: TypeAlias = str | HasGatewayArn | IsL1Gateway
HookTargetLike: TypeAlias = FunctionLike | HasTopicArn | HasTopicRef | HasEventBusArn | HasEventBusRef
OwnMemoryLike: TypeAlias = str | HasMemoryArn | IsL1Memory
AccessPointLike: TypeAlias = str | HasAccessPointArn | IsL1AccessPoint | HasAttrArn
CredentialProviderLike: TypeAlias = str | HasCredentialProviderArn | IsL1CredentialProvider
SecretLike: TypeAlias = str | HasSecretArn | HasRef

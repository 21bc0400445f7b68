"""Which properties make a resource another one under the same logical id, and which make a new version."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# The create-only properties of the types that agents usually refer to. A test holds them to the schemas.
CREATE_ONLY = {
    "AWS::Bedrock::Agent": (),
    "AWS::Bedrock::AgentAlias": ("AgentId",),
    "AWS::Bedrock::ApplicationInferenceProfile": ("Description", "InferenceProfileName", "ModelSource"),
    "AWS::Bedrock::Guardrail": (),
    "AWS::Bedrock::GuardrailVersion": ("Description", "GuardrailIdentifier"),
    "AWS::Bedrock::KnowledgeBase": ("KnowledgeBaseConfiguration", "StorageConfiguration"),
    "AWS::BedrockAgentCore::Gateway": (),
    "AWS::BedrockAgentCore::Memory": ("EncryptionKeyArn", "Name"),
    "AWS::IAM::Role": ("Path", "RoleName"),
    "AWS::KMS::Key": (),
    "AWS::Lambda::Alias": ("FunctionName", "Name"),
    "AWS::Lambda::Function": (
        "AcceleratorConfig",
        "DurableConfig",
        "FunctionName",
        "PackageType",
        "TenancyConfig",
    ),
    "AWS::Lambda::Version": (
        "CodeSha256",
        "Description",
        "FunctionName",
        "ProvisionedConcurrencyConfig",
        "RuntimePolicy",
    ),
    "AWS::S3::Bucket": ("BucketName", "BucketNamePrefix", "BucketNamespace"),
}


def select_identity(type: str, properties: Mapping[str, Any]) -> dict[str, Any]:
    """The properties that may replace a resource, in any spelling. For an unlisted type, all but its tags."""
    if type not in CREATE_ONLY:
        return {name: value for name, value in properties.items() if name.lower() != "tags"}
    wanted = [name.lower() for name in CREATE_ONLY[type]]
    return {name: value for name, value in properties.items() if name.lower() in wanted and value is not None}


def is_versioned(name: str) -> bool:
    """Whether this property of an agent or a harness, in any spelling, is part of a version.

    The digest that moves `live` and `diff` both ask here. A property that AWS adds later counts as one.
    """
    return name.lower() not in ("tags", "testaliastags")

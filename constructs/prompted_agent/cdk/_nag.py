"""Gives cdk-nag the reason for each thing that it finds in the CDK's own helper functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from constructs import Construct

from prompted_agent.cdk._internals import (
    acknowledge,
    acknowledge_wildcards,
    find_log_retention_helper,
    spell_for_nag,
)

_BASIC_POLICY = (
    "AwsSolutions-IAM4[Policy::arn:<AWS::Partition>:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole]"
)
_THEIRS = "The CDK makes this helper, which runs only during a deployment."


def acknowledge_upload_helper(role: iam.IRole, bucket_arns: Sequence[str], stack: Stack) -> None:
    helper = cast(Construct, role.node.scope)
    verbs = ("Abort", "DeleteObject", "GetBucket", "GetObject", "List")
    ids = [_BASIC_POLICY, "AwsSolutions-L1", *(f"AwsSolutions-IAM5[Action::s3:{verb}*]" for verb in verbs)]
    ids += (f"AwsSolutions-IAM5[Action::kms:{verb}*]" for verb in ("GenerateDataKey", "ReEncrypt"))
    acknowledge(helper, dict.fromkeys(ids, _THEIRS))
    acknowledge_wildcards(helper, {spell_for_nag(stack.resolve(f"{arn}/*")): _THEIRS for arn in bucket_arns})


def acknowledge_provider(provider: Construct, handler_arn: str, stack: Stack) -> None:
    """It may call every version of the handler, and of its own functions."""
    own = [getattr(child, "function_arn", None) for child in provider.node.children]
    ids = (_BASIC_POLICY, "AwsSolutions-L1", "AwsSolutions-SF1", "AwsSolutions-SF2")
    acknowledge(provider, dict.fromkeys(ids, _THEIRS))
    versions = (spell_for_nag(stack.resolve(f"{arn}:*")) for arn in filter(None, [handler_arn, *own]))
    acknowledge_wildcards(provider, dict.fromkeys(versions, _THEIRS))


def acknowledge_retention_helper(stack: Stack) -> None:
    ids = (_BASIC_POLICY, "AwsSolutions-IAM5[Resource::*]")
    acknowledge(find_log_retention_helper(stack), dict.fromkeys(ids, _THEIRS))

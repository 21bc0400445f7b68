"""What stays in the account when it leaves the template, by an edit or with the stack."""

from __future__ import annotations

from collections.abc import Iterable

import jsii
from aws_cdk import (
    AspectPriority,
    Aspects,
    CfnDeletionPolicy,
    CfnResource,
    IAspect,
    RemovalPolicies,
    RemovalPolicy,
)
from constructs import IConstruct


def retain_for_memory(resource: CfnResource) -> None:
    """What users have told an agent is deleted with it. An explicit `removal_policy` wins over this."""
    resource.apply_removal_policy(RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE)


def never_retain(construct: IConstruct) -> None:
    """For what gives access, and can leave the template by an edit. Retained, it would go on working."""
    for each in construct.node.find_all():
        if isinstance(each, CfnResource) and each.cfn_resource_type != "AWS::Logs::LogGroup":
            # An override also wins over a policy for the whole stack.
            each.add_deletion_override("DeletionPolicy")
            each.add_deletion_override("UpdateReplacePolicy")


def cover_with(policy: RemovalPolicy, construct: IConstruct, buckets: Iterable[IConstruct]) -> None:
    RemovalPolicies.of(construct).apply(policy)
    for bucket in buckets:
        Aspects.of(bucket).add(_LetBucketStay(), priority=AspectPriority.DEFAULT)


@jsii.implements(IAspect)
class _LetBucketStay:
    """The CDK refuses to retain a bucket that empties itself. Here, what empties it is retained too."""

    def visit(self, node: IConstruct) -> None:
        if isinstance(node, CfnResource) and node.cfn_resource_type == "AWS::S3::Bucket":
            policy = node.cfn_options.deletion_policy or CfnDeletionPolicy.DELETE
            node.add_override("DeletionPolicy", policy.name.title().replace("_", ""))
            node.cfn_options.deletion_policy = CfnDeletionPolicy.DELETE

"""Puts files of the app in a bucket of their own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from aws_cdk import RemovalPolicy, Size, Stack
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_s3_deployment as deployment
from constructs import Construct

from prompted_agent._accepted import aws_cdk
from prompted_agent.cdk._assets import asset_of
from prompted_agent.cdk._internals import acknowledge
from prompted_agent.cdk._nag import acknowledge_upload_helper


class Upload(NamedTuple):
    deployment: deployment.BucketDeployment
    digest: str  # of the files


def create_bucket(scope: Construct, key: aws_cdk.aws_kms.IKey | None = None) -> s3.Bucket:
    bucket = s3.Bucket(
        scope,
        "Bucket",
        enforce_ssl=True,
        block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
        encryption_key=key,
        bucket_key_enabled=True if key else None,
        removal_policy=RemovalPolicy.DESTROY,
        auto_delete_objects=True,
    )
    acknowledge(bucket, {"AwsSolutions-S1": "It holds only copies of the app's own source files."})
    return bucket


def upload_files(scope: Construct, files: Mapping[str, bytes], bucket: s3.Bucket, *, prune: bool) -> Upload:
    """With `prune`, whatever else is in the bucket is deleted."""
    # The helper holds the archive and its content at once.
    is_large = sum(map(len, files.values())) > 100_000_000
    asset, key = asset_of(scope, "Files", files), bucket.encryption_key
    made = deployment.BucketDeployment(
        scope,
        "Upload",
        sources=[deployment.Source.bucket(asset.bucket, asset.s3_object_key)],
        destination_bucket=bucket,
        prune=prune,
        # The bucket's own key, named here so that another one has every file uploaded again.
        server_side_encryption=deployment.ServerSideEncryption.AWS_KMS if key else None,
        server_side_encryption_aws_kms_key_id=key.key_arn if key else None,
        memory_limit=512,
        ephemeral_storage_size=Size.gibibytes(10) if is_large else None,
    )
    acknowledge_upload_helper(
        made.handler_role, [asset.bucket.bucket_arn, bucket.bucket_arn], Stack.of(scope)
    )
    return Upload(made, asset.asset_hash)

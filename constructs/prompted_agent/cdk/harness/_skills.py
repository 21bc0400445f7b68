"""Uploads the skills of a folder."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping

from aws_cdk import RemovalPolicy, Size, Stack
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_s3_deployment as deployment
from constructs import Construct

from prompted_agent.cdk._assets import asset_of
from prompted_agent.cdk._internals import acknowledge
from prompted_agent.cdk.harness._nag import acknowledge_upload_helper
from prompted_agent.prompts import Skill


class SkillUpload(Construct):
    """Each skill goes under a digest of its files, and nothing is pruned.

    So an edit is a new version of the harness, and earlier versions keep their files.
    """

    def __init__(self, scope: Construct, id: str, skills: Mapping[str, Skill]) -> None:
        super().__init__(scope, id)
        self.bucket = s3.Bucket(
            self,
            "Bucket",
            enforce_ssl=True,
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            removal_policy=RemovalPolicy.DESTROY,
            auto_delete_objects=True,
        )
        acknowledge(self.bucket, {"AwsSolutions-S1": "It holds only copies of the app's own source files."})
        self.addresses: dict[str, str] = {}
        files: dict[str, bytes] = {}
        for path, skill in skills.items():
            # As it was read: the service would not find the front matter behind a byte order mark.
            content = {"SKILL.md": f"{skill.text.text if skill.text else ''}\n".encode()}
            content |= {name: file.read_bytes() for name, file in skill.files.items()}
            digests = sorted((name, hashlib.sha256(data).hexdigest()) for name, data in content.items())
            prefix = f"skills-{hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:16]}/{skill.name}/"
            files |= {prefix + name: data for name, data in content.items()}
            self.addresses[path] = f"s3://{self.bucket.bucket_name}/{prefix}"
        # The helper holds the archive and its content at once.
        is_large = sum(map(len, files.values())) > 100_000_000
        asset = asset_of(self, "Files", files)
        self.upload = deployment.BucketDeployment(
            self,
            "Upload",
            sources=[deployment.Source.bucket(asset.bucket, asset.s3_object_key)],
            destination_bucket=self.bucket,
            prune=False,
            memory_limit=512,
            ephemeral_storage_size=Size.gibibytes(10) if is_large else None,
        )
        buckets = [asset.bucket.bucket_arn, self.bucket.bucket_arn]
        acknowledge_upload_helper(self.upload.handler_role, buckets, Stack.of(self))

"""Uploads the skills of a folder."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping

from constructs import Construct

from prompted_agent.cdk._uploads import create_bucket, upload_files
from prompted_agent.prompts import Skill


class SkillUpload(Construct):
    """Each skill goes under a digest of its files, and nothing is pruned.

    So an edit is a new version of the harness, and earlier versions keep their files.
    """

    def __init__(self, scope: Construct, id: str, skills: Mapping[str, Skill]) -> None:
        super().__init__(scope, id)
        self.bucket = create_bucket(self)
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
        self.upload = upload_files(self, files, self.bucket, prune=False).deployment

"""The optional keywords of `PromptedHarness`, for a subclass's `**kwargs: Unpack[...]`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Literal

from aws_cdk import Duration

from prompted_agent._accepted import HasImageUri
from prompted_agent.cdk._harness_features import (
    FileSystem,
    GitSkill,
    Hook,
    JwtAuthorizer,
    ModelProvider,
    Truncation,
)
from prompted_agent.cdk._lazy import aws_cdk
from prompted_agent.cdk._options import CommonOptions, MemoryLike, Tools


class PromptedHarnessOptions(CommonOptions, total=False):
    """The optional keywords of `PromptedHarness`."""

    tools: Sequence[Tools] | None
    memory: MemoryLike | None
    code_interpreter: bool | str | aws_cdk.aws_bedrockagentcore.ICodeInterpreterCustom
    max_iterations: int
    max_tokens: int
    timeout: Duration | None
    shell: bool
    file_operations: bool
    built_ins: Sequence[str] | None
    browser: bool | str | aws_cdk.aws_bedrockagentcore.IBrowserCustom
    allowed_tools: Sequence[str] | None
    skills: Sequence[str | os.PathLike[str] | GitSkill] | None
    hooks: Sequence[Hook] | None
    vpc: aws_cdk.aws_ec2.IVpc | None
    vpc_subnets: aws_cdk.aws_ec2.SubnetSelection | Sequence[str] | None
    security_groups: Sequence[aws_cdk.aws_ec2.ISecurityGroup | str] | None
    environment_variables: Mapping[str, str] | None
    file_systems: Sequence[FileSystem] | None
    container_uri: str | HasImageUri | None
    truncation: Truncation | None
    max_lifetime: Duration | None
    provider: ModelProvider | None
    api_format: Literal["converse_stream", "responses", "chat_completions"] | None
    authorizer: JwtAuthorizer | None
    deny_assume_role: bool
    log_retention: aws_cdk.aws_logs.RetentionDays | None

"""What a harness needs to know of an agent or a harness that it delegates to."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from aws_cdk import aws_iam as iam

from prompted_agent._tokens import is_token
from prompted_agent.cdk._cycles import Dependencies
from prompted_agent.cdk._errors import refuse_argument
from prompted_agent.cdk._features import Collaborator
from prompted_agent.targets import Arguments
from prompted_agent.tools import short_name


class Callee(NamedTuple):
    """An alias or an endpoint that this app defines."""

    arn: str
    grant_invoke: Callable[[iam.IGrantable], object]
    dependencies: Dependencies
    arguments: Arguments


def name_collaborator(entry: Collaborator, arn: str) -> str:
    if entry.name:
        return entry.name
    if node := getattr(getattr(entry.agent, "_owner", entry.agent), "node", None):
        return short_name(node.id, 64)
    if is_token(arn.rpartition(":")[2]):
        refuse_argument("The collaborator's name", None, "name=, since its ARN is a token", entry._where)
    return short_name(
        re.sub("^agent-alias/|^harness/|-[a-zA-Z0-9]{10}/harness-endpoint/.*", "", arn.rpartition(":")[2]), 64
    )

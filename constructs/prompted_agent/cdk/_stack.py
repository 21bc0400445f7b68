"""What agents of one stack share. Each call into the CDK is a round trip to Node, so it is asked once."""

from __future__ import annotations

import re
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

from aws_cdk import Names, Stack
from constructs import Construct, IConstruct

from prompted_agent._tokens import is_token
from prompted_agent.files import Reader

_FACTS: WeakKeyDictionary[Stack, StackFacts] = WeakKeyDictionary()
_READERS: WeakKeyDictionary[IConstruct, Reader] = WeakKeyDictionary()


class StackFacts:
    def __init__(self, stack: Stack) -> None:
        self.partition, self.region, self.account = stack.partition, stack.region, stack.account
        self.reader = _READERS.setdefault(stack.node.root, Reader())
        self.prompt_bytes: dict[int, int] = {}  # by agent
        self.names: set[tuple[str, str]] = set()  # each with its service
        self.memo: dict[object, Any] = {}

    @staticmethod
    def of(stack: Stack) -> StackFacts:
        if stack not in _FACTS:
            _FACTS[stack] = StackFacts(stack)
        return _FACTS[stack]

    @cached_property
    def known_region(self) -> str | None:
        return None if is_token(self.region) else self.region

    def arn(self, resource: str, service: str = "bedrock", **other: str) -> str:
        """An ARN in this stack's partition, region and account, unless `other` names another."""
        region, account = other.get("region", self.region), other.get("account", self.account)
        return f"arn:{self.partition}:{service}:{region}:{account}:{resource}"


def unique_name(scope: Construct, most: int, separator: str) -> str:
    """A name from the stack's name and the construct's path. Deployed stacks rely on it never changing."""
    name = Names.unique_resource_name(scope, max_length=most, separator=separator)
    # An id with no ASCII letters leaves two separators side by side.
    return re.sub(f"{separator}+", separator, name).strip(separator)

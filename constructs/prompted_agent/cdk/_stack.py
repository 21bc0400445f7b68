"""What agents of one stack share. Each call into the CDK is a round trip to Node, so it is asked once."""

import re
from functools import cache, cached_property
from typing import Any, cast

from aws_cdk import Names, Stack
from constructs import Construct

from prompted_agent._tokens import is_token
from prompted_agent.cdk._internals import verify_overrides_are_recorded, verify_token_formats
from prompted_agent.files import Reader


class StackFacts:
    def __init__(self, stack: Stack) -> None:
        verify_token_formats()
        verify_overrides_are_recorded(stack)
        self.stack = stack
        self.partition, self.region, self.account = stack.partition, stack.region, stack.account
        self.reader = _find_reader(cast(Construct, stack.node.root))
        self.prompt_bytes: dict[int, int] = {}  # by agent
        self.names: set[tuple[str, str]] = set()  # each with its service
        self._resolved: dict[str, Any] = {}

    @cached_property
    def known_region(self) -> str | None:
        return None if is_token(self.region) else self.region

    def arn(self, resource: str, service: str = "bedrock", **other: str) -> str:
        """An ARN in this stack's partition, region and account, unless `other` names another."""
        region, account = other.get("region", self.region), other.get("account", self.account)
        return f"arn:{self.partition}:{service}:{region}:{account}:{resource}"

    def limit_to_source(self, resource: str, service: str = "bedrock") -> dict[str, dict[str, str]]:
        """IAM conditions under which a service acts only for such a resource of this account."""
        return {
            "StringEquals": {"aws:SourceAccount": self.account},
            "ArnLike": {"aws:SourceArn": self.arn(resource, service)},
        }

    def resolve_once(self, text: str) -> Any:
        """For a text whose tokens cannot change."""
        if text not in self._resolved:
            self._resolved[text] = self.stack.resolve(text) if is_token(text) else text
        return self._resolved[text]


def find_facts(scope: Construct) -> StackFacts:
    return _find_facts(scope if isinstance(scope, Stack) else Stack.of(scope))


# Caching by construct leaks nothing: jsii keeps every construct alive anyway.
_find_facts = cache(StackFacts)


@cache
def _find_reader(app: object) -> Reader:
    return Reader()


def unique_name(scope: Construct, most: int, separator: str) -> str:
    """A name from the stack's name and the construct's path. Deployed stacks rely on it never changing."""
    name = Names.unique_resource_name(scope, max_length=most, separator=separator)
    # An id with no ASCII letters leaves two separators side by side.
    return re.sub(f"{separator}+", separator, name).strip(separator)

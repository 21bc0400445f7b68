"""Digests that are worked out at synthesis, after every edit."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from typing import cast

import jsii
from aws_cdk import IResolveContext, IStringProducer, Lazy, Stack
from aws_cdk import aws_iam as iam

from prompted_agent.cdk._identities import trace_identities


@jsii.implements(IStringProducer)
class _Later:
    def __init__(self, write: Callable[[], str]) -> None:
        self._write = write

    def produce(self, context: IResolveContext) -> str:
        return self._write()


def write_later(write: Callable[[], str]) -> str:
    return Lazy.uncached_string(_Later(write))


def digest_values(values: Iterable[tuple[object, Stack]]) -> str:
    """It follows references, so a new layer, or a resource that is replaced, counts."""
    resolved = [(stack.resolve(value), trace_identities(value, stack).known) for value, stack in values]
    return hashlib.sha256(json.dumps(resolved, sort_keys=True).encode()).hexdigest()[:32]


def name_by_content(policy: iam.Policy) -> None:
    """Other statements then make another policy, and the old one stays until the deployment's clean-up.

    So `live` keeps its rights while the cases run.
    """
    resource = cast(iam.CfnPolicy, policy.node.default_child)
    stack = resource.stack
    id = stack.resolve(resource.logical_id)[:200]
    name = stack.resolve(resource.policy_name)[:110]
    suffix = write_later(lambda: digest_values([(policy.document.to_json(), stack)])[:12])
    resource.override_logical_id(id + suffix)
    resource.policy_name = name + suffix

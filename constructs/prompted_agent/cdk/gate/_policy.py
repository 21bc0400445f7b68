"""Names a policy by its statements, as they are at synthesis."""

from __future__ import annotations

import hashlib
import json
from typing import cast

import jsii
from aws_cdk import IResolveContext, IStringProducer, Lazy, Stack
from aws_cdk import aws_iam as iam

from prompted_agent.cdk._identities import trace_identities


@jsii.implements(IStringProducer)
class _StatementsDigest:
    def __init__(self, policy: iam.Policy, stack: Stack) -> None:
        self._policy, self._stack = policy, stack

    def produce(self, context: IResolveContext) -> str:
        """It follows references, so a resource that is replaced counts."""
        document, stack = self._policy.document.to_json(), self._stack
        resolved = [(stack.resolve(document), trace_identities(document, stack).known)]
        return hashlib.sha256(json.dumps(resolved, sort_keys=True).encode()).hexdigest()[:12]


def name_by_content(policy: iam.Policy) -> None:
    """Other statements then make another policy, and the old one stays until the deployment's clean-up.

    So `live` keeps its rights while the cases run.
    """
    resource = cast(iam.CfnPolicy, policy.node.default_child)
    stack = resource.stack
    id = stack.resolve(resource.logical_id)[:200]
    name = stack.resolve(resource.policy_name)[:110]
    suffix = Lazy.uncached_string(_StatementsDigest(policy, stack))
    resource.override_logical_id(id + suffix)
    resource.policy_name = name + suffix

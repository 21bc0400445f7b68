"""Follows a value's references to the resources behind them.

A reference stays the same when its resource is replaced, so a digest of references alone would miss that.
"""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from aws_cdk import (
    CfnParameter,
    CfnResource,
    DefaultTokenResolver,
    IPostProcessor,
    IResolvable,
    IResolveContext,
    Reference,
    Stack,
    StringConcat,
    Tokenization,
)
from constructs import IConstruct

from prompted_agent.cdk._internals import read_l1_properties
from prompted_agent.cloudformation import select_identity
from prompted_agent.files import walk_values

_DYNAMIC = "a dynamic reference"
# What can stand for a value that only CloudFormation knows.
_DEPLOY_TIME = (
    "Fn::ImportValue",
    "Fn::GetStackOutput",
    "Fn::FindInMap",
    "Fn::If",
    "Fn::GetAtt",
    "Fn::Sub",
    "Ref",
)


class _ReferenceFinder(DefaultTokenResolver):
    """Resolves all but references, which it notes."""

    def __init__(self) -> None:
        super().__init__(StringConcat())
        self.targets: list[IConstruct] = []
        self.unknown: list[str] = []

    def resolve_token(self, t: IResolvable, context: IResolveContext, post_processor: IPostProcessor) -> Any:
        if isinstance(t, Reference):
            self.targets.append(t.target)
            return "reference"
        resolved = super().resolve_token(t, context, post_processor)
        self.unknown += _find_deploy_time_values(resolved)
        return resolved


def find_references(value: object, stack: Stack) -> list[IConstruct]:
    """What a value refers to, also from inside lazy values."""
    finder = _ReferenceFinder()
    Tokenization.resolve(value, scope=stack, resolver=finder, preparing=True)
    return finder.targets


class Identities(NamedTuple):
    known: list[Any]  # what would replace each resource that the value depends on
    unknown: list[str]  # what only CloudFormation can tell, as the template spells it
    has_dynamic_reference: bool  # of which not even CloudFormation notices a change


def trace_identities(value: object, stack: Stack) -> Identities:
    known, unknown, seen = [], [], set()
    waiting = deque([(value, stack)])
    while waiting:
        finder, (inner, scope) = _ReferenceFinder(), waiting.popleft()
        Tokenization.resolve(inner, scope=scope, resolver=finder)
        unknown += finder.unknown
        for target in finder.targets:
            if target.node.path in seen:
                continue
            seen.add(target.node.path)
            if isinstance(target, CfnParameter):
                unknown.append(f"the parameter {target.node.id}")
            elif isinstance(target, CfnResource):
                identity = select_identity(
                    target.cfn_resource_type, read_l1_properties(target, may_be_empty=True)
                )
                waiting.append((identity, target.stack))
                entry = {"properties": target.stack.resolve(identity), "ids": _list_ids(target, stack)}
                if any(entry.values()):
                    known.append(
                        entry
                        | {"type": target.cfn_resource_type, "id": target.stack.resolve(target.logical_id)}
                    )
    known.sort(key=lambda entry: json.dumps(entry, sort_keys=True))
    return Identities(known, sorted(set(unknown) - {_DYNAMIC}), _DYNAMIC in unknown)


def _list_ids(resource: CfnResource, seen_from: Stack) -> list[str]:
    """The logical ids that a reference from another stack does not show."""
    if resource.stack is seen_from:
        return []
    ids = [resource.stack.resolve(resource.logical_id)]
    if outer := resource.stack.nested_stack_resource:
        ids += _list_ids(outer, seen_from)
    return ids


def _find_deploy_time_values(resolved: object) -> Iterator[str]:
    for path, value in walk_values(resolved, ()):
        if isinstance(value, str) and "{{resolve:" in value:
            yield _DYNAMIC
        elif path and path[-1] in _DEPLOY_TIME:
            # The CDK's own Fn::Sub and the pseudo parameters are the same at every deployment of a stack.
            names = re.findall(r"\$\{([^!}]+)\}", str(value)) if path[-1] == "Fn::Sub" else [str(value)]
            if not all(name.startswith("AWS::") for name in names):
                yield f"a value from {path[-1]}"

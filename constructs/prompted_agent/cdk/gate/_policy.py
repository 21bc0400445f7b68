"""Names a policy by its statements, as they are at synthesis."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import cast

from aws_cdk import Stack
from aws_cdk import aws_iam as iam

from prompted_agent._tokens import is_token
from prompted_agent.cdk._identities import trace_identities
from prompted_agent.cdk._internals import find_resource
from prompted_agent.cdk._later import write_text_later
from prompted_agent.findings import Finding, Location, Rule

GATE_PARAMETER = Rule(
    "gate-parameter",
    "error",
    "Under a gate, `live` keeps its rights through a policy that is named by its content. That name cannot "
    "follow a parameter that gives the model, the guardrail or a knowledge base.",
    "gate.md",
    is_liftable=True,
)


def _digest_statements(policy: iam.Policy, stack: Stack) -> str:
    """It follows references, so a resource that is replaced counts."""
    document = policy.document.to_json()
    resolved = [(stack.resolve(document), trace_identities(document, stack).known)]
    return hashlib.sha256(json.dumps(resolved, sort_keys=True).encode()).hexdigest()[:12]


def check_fixed(values: Iterable[tuple[str, str]], stack: Stack, where: Location) -> Iterator[Finding]:
    """`values` are what the policy grants, each with its name. An export cannot change while it is used."""
    for name, value in values:
        if not is_token(value) or find_resource(value):
            continue
        if unknown := [each for each in trace_identities(value, stack).unknown if "ImportValue" not in each]:
            message = (
                f"{name} depends on {unknown[0]}. A new value would change the role's policy in place, so "
                "live would lose its right while the cases run."
            )
            yield GATE_PARAMETER.at(where, message, "Give the value in code, or as CDK context.")


def name_by_content(policy: iam.Policy) -> None:
    """Other statements then make another policy, and the old one stays until the deployment's clean-up.

    So `live` keeps its rights while the cases run.
    """
    resource = cast(iam.CfnPolicy, policy.node.default_child)
    stack = resource.stack
    id = stack.resolve(resource.logical_id)[:200]
    name = stack.resolve(resource.policy_name)[:110]
    suffix = write_text_later(lambda _: _digest_statements(policy, stack))
    resource.override_logical_id(id + suffix)
    resource.policy_name = name + suffix

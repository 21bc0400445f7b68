"""The digest in an alias's description. When it changes, CloudFormation cuts a new version.

Deployed stacks hold these digests, so the same agent must give the same one in every release.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jsii
from aws_cdk import CfnResource, IResolveContext, IStringProducer, Lazy, Stack
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrock import CfnAgent

from prompted_agent.cdk._identities import Identities, find_open_values, trace_identities
from prompted_agent.cdk._internals import is_preparing, read_l1_properties
from prompted_agent.cloudformation import select_identity
from prompted_agent.files import drop_empty

# Every other property shapes a version, and so does one that `CfnAgent` gains later.
_UNVERSIONED = ("tags", "testaliastags")


class Digest(NamedTuple):
    text: str
    identities: Identities  # what the agent refers to


@jsii.implements(IStringProducer)
class RecordingAgent(CfnAgent):
    """A `CfnAgent` that knows its digest. It remembers raw overrides, which the CDK gives no way to read."""

    overrides: tuple[list[Any], ...] = ()

    def start_digest(self, stack: Stack, role: iam.IRole, role_arn: str) -> str:
        """The token that stands for the digest."""
        self._role, self._role_arn, self._digests = role, role_arn, _find_digests(stack)
        self._digests.add(self)
        return Lazy.uncached_string(self)

    def read_digest(self) -> Digest:
        return self._digests.read(self)

    def produce(self, context: IResolveContext) -> str:
        return self.read_digest().text if self._digests.is_final(self, context) else ""

    def add_override(self, path: str, value: Any) -> None:
        section, _, rest = path.partition(".")
        if section == "Properties" and rest.partition(".")[0].lower() not in _UNVERSIONED:
            self.overrides += ([path, value],)
        super().add_override(path, value)

    def read_versioned(self) -> dict[str, Any]:
        properties = {
            name: value
            for name, value in read_l1_properties(self).items()
            if name.lower() not in _UNVERSIONED
        }
        return {"properties": properties, "overrides": [{"path": p, "value": v} for p, v in self.overrides]}

    def read_role_identity(self, versioned: dict[str, Any]) -> dict[str, Any] | None:
        """What would replace its role. None where the role is not this app's, or was swapped in the L1."""
        is_kept = versioned["properties"].get("agentResourceRoleArn") == self._role_arn
        role = self._role.node.default_child if is_kept else None
        if not isinstance(role, CfnResource):
            return None
        return select_identity("AWS::IAM::Role", read_l1_properties(role))


class _StackDigests:
    """Works out all the digests of a stack together. They stand until the next synthesis."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self._agents: list[RecordingAgent] = []
        self._digests: dict[RecordingAgent, Digest] = {}
        self._lookout: RecordingAgent | None = None
        self._is_working = False

    def add(self, agent: RecordingAgent) -> None:
        self._agents.append(agent)

    def is_final(self, agent: RecordingAgent, context: IResolveContext) -> bool:
        """Whether a digest is wanted. Once they are, one agent is enough to see a new synthesis start."""
        if self._lookout not in (None, agent):
            return True
        if is_preparing(context):
            self._lookout, self._digests = None, {}
            return False
        self._lookout = agent
        return True

    def read(self, agent: RecordingAgent) -> Digest:
        if agent not in self._digests:
            # One agent's property may hold another's digest.
            missing = [agent] if self._is_working else [a for a in self._agents if a not in self._digests]
            was_working, self._is_working = self._is_working, True
            try:
                self._work_out(missing)
            finally:
                self._is_working = was_working
        return self._digests[agent]

    def _work_out(self, agents: Sequence[RecordingAgent]) -> None:
        versions = [agent.read_versioned() for agent in agents]
        batch = [
            {"agent": versioned, "role": agent.read_role_identity(versioned)}
            for agent, versioned in zip(agents, versions, strict=True)
        ]
        for agent, versioned, both in zip(agents, versions, self._stack.resolve(batch), strict=True):
            resolved = both["agent"]
            stands_alone = both.get("role") == {} and _refers_only_to_role(resolved)
            identities = Identities([], []) if stands_alone else trace_identities(versioned, self._stack)
            # An agent that refers to nothing that can be replaced keeps the digest of the first release.
            text = json.dumps(resolved | drop_empty(identities=identities.known), sort_keys=True)
            self._digests[agent] = Digest(hashlib.sha256(text.encode()).hexdigest()[:32], identities)


_find_digests = cache(_StackDigests)


def _refers_only_to_role(resolved: dict[str, Any]) -> bool:
    """That spares most agents the tracing."""
    match resolved["properties"]["agentResourceRoleArn"], list(find_open_values(resolved)):
        case {"Fn::GetAtt": [_, "Arn"]}, [_]:
            return True
    return False

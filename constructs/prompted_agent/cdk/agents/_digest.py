"""The digest in an alias's description. When it changes, CloudFormation cuts a new version.

Deployed stacks hold these digests, so the same agent must give the same one in every release.
"""

import hashlib
import json
from typing import Any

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


class RecordingAgent(CfnAgent):
    """A `CfnAgent` that remembers its raw overrides, which the CDK gives no way to read."""

    overrides: tuple[list[Any], ...] = ()

    def add_override(self, path: str, value: Any) -> None:
        section, _, rest = path.partition(".")
        if section == "Properties" and rest.partition(".")[0].lower() not in _UNVERSIONED:
            self.overrides += ([path, value],)
        super().add_override(path, value)

    def versioned(self) -> dict[str, Any]:
        properties = {
            name: value
            for name, value in read_l1_properties(self).items()
            if name.lower() not in _UNVERSIONED
        }
        return {"properties": properties, "overrides": [{"path": p, "value": v} for p, v in self.overrides]}


@jsii.implements(IStringProducer)
class Digest:
    def __init__(self, agent: RecordingAgent, role: iam.IRole, stack: Stack) -> None:
        self._agent, self._role, self._stack = agent, role, stack
        self._state: tuple[str, Identities] | None = None
        self.token = Lazy.uncached_string(self)

    def produce(self, context: IResolveContext) -> str:
        if is_preparing(context):
            self._state = None
            return ""
        return self.compute()[0]

    def compute(self) -> tuple[str, Identities]:
        """The digest, and what the agent refers to. They stand until the next synthesis."""
        if self._state is None:
            versioned = self._agent.versioned()
            resolved = self._stack.resolve(versioned)
            identities = (
                Identities([], [])
                if self._stands_alone(resolved)
                else trace_identities(versioned, self._stack)
            )
            # An agent that refers to nothing that can be replaced keeps the digest of the first release.
            resolved |= drop_empty(identities=identities.known)
            self._state = (
                hashlib.sha256(json.dumps(resolved, sort_keys=True).encode()).hexdigest()[:32],
                identities,
            )
        return self._state

    def _stands_alone(self, resolved: dict[str, Any]) -> bool:
        """Whether it refers only to a role with no name of its own. That spares most agents the tracing."""
        match resolved["properties"].get("agentResourceRoleArn"), list(find_open_values(resolved)):
            case {"Fn::GetAtt": [_, "Arn"]}, [_] if isinstance(
                role := self._role.node.default_child, CfnResource
            ):
                return not select_identity("AWS::IAM::Role", read_l1_properties(role))
        return False

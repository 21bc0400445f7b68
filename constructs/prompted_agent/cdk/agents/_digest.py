"""The digest in an alias's description. When it changes, CloudFormation cuts a new version.

Deployed stacks hold these digests, so the same agent must give the same one in every release.
"""

import hashlib
import json
from typing import Any

import jsii
from aws_cdk import IResolveContext, IStringProducer, Lazy, Stack
from aws_cdk.aws_bedrock import CfnAgent

from prompted_agent.cdk._internals import is_preparing, read_l1_properties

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
class _Producer:
    def __init__(self, agent: RecordingAgent, stack: Stack) -> None:
        self._agent, self._stack = agent, stack
        self._digest = ""

    def produce(self, context: IResolveContext) -> str:
        if is_preparing(context):
            self._digest = ""
        elif not self._digest:
            resolved = self._stack.resolve(self._agent.versioned())
            self._digest = hashlib.sha256(json.dumps(resolved, sort_keys=True).encode()).hexdigest()[:32]
        return self._digest


def lazy_digest(agent: RecordingAgent, stack: Stack) -> str:
    return Lazy.uncached_string(_Producer(agent, stack))

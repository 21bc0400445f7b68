"""The digest in an alias's description. When it changes, CloudFormation cuts a new version.

Deployed stacks hold these digests, so the same agent must give the same one in every release.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from aws_cdk import IResolveContext, Stack
from aws_cdk.aws_bedrock import CfnAgent

from prompted_agent.cdk._identities import Identities, trace_identities
from prompted_agent.cdk._internals import RecordsOverrides, read_l1_properties
from prompted_agent.cdk._later import write_text_later
from prompted_agent.cloudformation import is_versioned
from prompted_agent.files import drop_empty


class AgentResource(RecordsOverrides, CfnAgent):
    """The agent's L1."""


class AgentDigest:
    """Covers the L1 as it is at synthesis, so a later edit, an override and an aspect all count."""

    def __init__(self, resource: AgentResource, stack: Stack) -> None:
        self._resource, self._stack = resource, stack
        self._result: tuple[str, Identities] | None = None
        self.token = write_text_later(self._write)

    def _write(self, context: IResolveContext) -> str:
        # Each synthesis starts with a pass that only collects references. Nothing changes after that pass.
        if context.preparing:
            self._result = None
            return ""
        digest, identities = self._work_out()
        # A parameter's value may be secret or long, so the time of the agent's update stands in for it.
        return f"{digest} {self._resource.attr_updated_at}" if identities.unknown else digest

    def read_identities(self) -> Identities:
        """What the agent refers to."""
        return self._work_out()[1]

    def _work_out(self) -> tuple[str, Identities]:
        if self._result is None:
            versioned = self._read_versioned()
            identities = trace_identities(versioned, self._stack)
            # An agent that refers to nothing that can be replaced keeps the digest of the first release.
            covered = self._stack.resolve(versioned) | drop_empty(identities=identities.known)
            text = json.dumps(covered, sort_keys=True)
            self._result = hashlib.sha256(text.encode()).hexdigest()[:32], identities
        return self._result

    def _read_versioned(self) -> dict[str, Any]:
        properties = read_l1_properties(self._resource)
        return {
            "properties": {name: value for name, value in properties.items() if is_versioned(name)},
            "overrides": [
                {"path": path, "value": value}
                for path, value in self._resource.overrides
                if is_versioned(path.removeprefix("Properties.").partition(".")[0])
            ],
        }

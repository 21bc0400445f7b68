"""The digest in an alias's description. When it changes, CloudFormation cuts a new version.

Deployed stacks hold these digests, so the same agent must give the same one in every release.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from aws_cdk import Stack

from prompted_agent.cdk._identities import Identities, find_open_values, trace_identities
from prompted_agent.cdk._in_node import Watcher
from prompted_agent.cloudformation import CREATE_ONLY
from prompted_agent.files import drop_empty

# Every other property shapes a version, and so does one that `CfnAgent` gains later.
_UNVERSIONED = ("Tags", "TestAliasTags")


class Digest(NamedTuple):
    text: str
    identities: Identities  # what the agent refers to


class StackDigests(Watcher):
    """Works out all the digests of a stack together. They stand until the next synthesis."""

    def __init__(self, stack: Stack) -> None:
        super().__init__(stack, _UNVERSIONED, CREATE_ONLY["AWS::IAM::Role"])
        self._stack = stack
        self._numbers: list[int] = []
        self._digests: dict[int, Digest] = {}
        self._is_working = False

    def add(self, number: int) -> None:
        self._numbers.append(number)

    def read(self, number: int) -> Digest:
        if number not in self._digests:
            # One agent's property may hold another's digest.
            wanted = [number] if self._is_working else self._numbers
            was_working, self._is_working = self._is_working, True
            try:
                self._work_out([each for each in wanted if each not in self._digests])
            finally:
                self._is_working = was_working
        return self._digests[number]

    def list_digests(self, number: int) -> dict[str, str]:
        self.read(number)
        return {str(each): digest.text for each, digest in self._digests.items()}

    def forget_digests(self) -> None:
        self._digests = {}

    def _work_out(self, numbers: Sequence[int]) -> None:
        for number, both in zip(numbers, self.resolve_agents(numbers), strict=True):
            resolved, identities = both["agent"], Identities([], [])
            if both.get("role") != {} or not _refers_only_to_role(resolved):
                identities = trace_identities(self.read_versioned(number), self._stack)
            # An agent that refers to nothing that can be replaced keeps the digest of the first release.
            text = json.dumps(resolved | drop_empty(identities=identities.known), sort_keys=True)
            self._digests[number] = Digest(hashlib.sha256(text.encode()).hexdigest()[:32], identities)


find_digests = cache(StackDigests)


def _refers_only_to_role(resolved: dict[str, Any]) -> bool:
    """That spares most agents the tracing."""
    match resolved["properties"]["agentResourceRoleArn"], list(find_open_values(resolved)):
        case {"Fn::GetAtt": [_, "Arn"]}, [_]:
            return True
    return False

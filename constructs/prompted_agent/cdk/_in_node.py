"""Loads _internals.js into the CDK's Node process, and gives its `Watcher` to Python."""

from __future__ import annotations

import io
import json
import tarfile
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import jsii
from aws_cdk import Stack
from aws_cdk import aws_iam as iam
from aws_cdk.aws_bedrock import CfnAgent, CfnAgentAlias, CfnAgentProps
from constructs import Construct
from jsii._reference_map import register_reference

_PACKAGE = {"name": "prompted-agent", "version": "1.0.0"}  # jsii's cache goes by content, so this can stay
_WATCHER = "prompted-agent.Watcher"
_PROPS = "aws-cdk-lib.aws_bedrock.CfnAgentProps"
# The type of each parameter. None is any type.
_METHODS: dict[str, list[str | None]] = {
    "createAgent": [None, _PROPS, None, None, None, None],
    "createResource": [None, _PROPS, None],
    "watch": [None, None],
    "readVersioned": [None],
    "resolveAgents": [None],
    "listDigests": [None],
    "forgetDigests": [],
}


class AgentParts(NamedTuple):
    name: str
    agent: CfnAgent
    live: CfnAgentAlias
    number: int  # with its watcher
    agent_id: str
    moving_description: str  # of an alias that follows edits


class Watcher(metaclass=jsii.JSIIMeta, jsii_type=_WATCHER):
    """Reads a stack's agents back. They are numbered from 0, in the order in which they were watched."""

    def __init__(self, stack: Stack, unversioned: Sequence[str], role_identity: Sequence[str]) -> None:
        _load()
        wanted = {"unversioned": unversioned, "roleIdentity": role_identity}
        lowered = {kind: [name.lower() for name in names] for kind, names in wanted.items()}
        jsii.create(type(self), self, [stack, lowered])

    def create_agent(
        self,
        scope: Construct,
        props: CfnAgentProps,
        is_named: bool,
        principal: iam.IPrincipal,
        statements: list[iam.PolicyStatement],
        around_digest: list[str],
    ) -> tuple[iam.Role, iam.Policy, AgentParts]:
        """In one round trip: a name if it has none, a role, the agent, its policy and `live`."""
        arguments = [scope, props, is_named, principal, statements, around_digest]
        role, policy, *values = jsii.invoke(self, "createAgent", arguments)
        parts = AgentParts(*values)
        _keep_identity(role, policy, parts.agent, parts.live)
        return role, policy, parts

    def create_resource(self, scope: Construct, props: CfnAgentProps, role: iam.IRole) -> CfnAgent:
        """An L1 that remembers its raw overrides."""
        agent: CfnAgent = jsii.invoke(self, "createResource", [scope, props, role])
        _keep_identity(agent)
        return agent

    def watch(self, agent: CfnAgent, policy: iam.Policy | None) -> tuple[int, str, str]:
        """It also waits for the policy. Gives its number, and tokens for its id and its digest."""
        number, id, digest = jsii.invoke(self, "watch", [agent, policy])
        return number, id, digest

    def read_versioned(self, number: int) -> object:
        """Its `properties` and `overrides`, unresolved."""
        return jsii.invoke(self, "readVersioned", [number])

    def resolve_agents(self, numbers: Sequence[int]) -> list[dict[str, Any]]:
        """Each one's versioned values as `agent`, and as `role` what would replace its role, if known."""
        return list(json.loads(jsii.invoke(self, "resolveAgents", [list(numbers)])))

    @jsii.member(jsii_name="listDigests")
    def list_digests(self, number: int) -> dict[str, str]:
        """Node asks for one digest, and keeps all that it is given, by their agents' numbers."""
        raise NotImplementedError

    @jsii.member(jsii_name="forgetDigests")
    def forget_digests(self) -> None:
        """A new synthesis has started."""
        raise NotImplementedError


def _keep_identity(*made: Construct) -> None:
    """jsii would wrap what Node made anew each time, and an aspect's `node is agent.role` would be false."""
    for each in made:
        register_reference(each)


@cache
def _load() -> None:
    """jsii takes code as an npm tarball with a description of its types."""
    contents = {
        "index.js": files(__package__).joinpath("_internals.js").read_bytes(),
        "package.json": json.dumps(_PACKAGE).encode(),
        ".jsii": json.dumps(_describe_assembly()).encode(),
    }
    with TemporaryDirectory() as folder:
        path = Path(folder, "package.tar")
        with tarfile.open(path, "w") as tarball:
            for name, content in contents.items():
                entry = tarfile.TarInfo(f"package/{name}")
                entry.size = len(content)
                tarball.addfile(entry, io.BytesIO(content))
        jsii.load(_PACKAGE["name"], _PACKAGE["version"], str(path))


def _describe_assembly() -> dict[str, Any]:
    def describe(fqn: str | None) -> dict[str, Any]:
        return {"type": {"fqn": fqn} if fqn else {"primitive": "any"}}

    def take(types: Sequence[str | None]) -> dict[str, Any]:
        return {"parameters": [{"name": f"p{number}"} | describe(each) for number, each in enumerate(types)]}

    watcher = {
        "assembly": _PACKAGE["name"],
        "fqn": _WATCHER,
        "kind": "class",
        "name": "Watcher",
        "initializer": take([None, None]),
        "methods": [{"name": name, "returns": describe(None)} | take(_METHODS[name]) for name in _METHODS],
    }
    # The schema requires these, and the kernel does not read them.
    unused = dict.fromkeys(("description", "fingerprint", "homepage", "license"), "") | {
        "author": {"name": "", "roles": []},
        "repository": {"type": "", "url": ""},
    }
    return _PACKAGE | unused | {"schema": "jsii/0.10.0", "jsiiVersion": "5.0.0", "types": {_WATCHER: watcher}}

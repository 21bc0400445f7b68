"""Finds what an agent uses in this app, so that its gate waits for it and runs again after an edit."""

from __future__ import annotations

import hashlib
import json
from collections import deque
from collections.abc import Iterable
from typing import Any

from aws_cdk import CfnResource
from constructs import IConstruct

from prompted_agent.cdk._identities import find_references
from prompted_agent.cdk._internals import read_l1_properties
from prompted_agent.cdk._state import find_owner

# These change what another resource does, and nothing refers to them. Each names it in these properties.
_ATTACHED_BY = {
    "AWS::BedrockAgentCore::GatewayTarget": ["gatewayidentifier"],
    "AWS::BedrockAgentCore::Policy": ["policyengineid", "definition"],
    "AWS::Bedrock::DataSource": ["knowledgebaseid"],
    "AWS::IAM::Policy": ["roles"],
    "AWS::IAM::ManagedPolicy": ["roles"],
    "AWS::S3::BucketPolicy": ["bucket"],
    "Custom::CDKBucketDeployment": ["destinationbucketname"],
    "Custom::PromptedAgentIngestion": ["knowledgebaseid"],
}


class Reach:
    """Make it only after every aspect: it resolves lazy values, and the CDK remembers some of those."""

    def __init__(self, agent: CfnResource, gate: CfnResource) -> None:
        self._gate, self._references = gate, dict[CfnResource, list[CfnResource]]()
        self._by_path = {each.node.path: each for each in (agent, gate)}
        self.used: list[CfnResource] = []
        self.attached: list[CfnResource] = []  # those of them that the gate has to be told to wait for
        self.too_late: list[CfnResource] = []  # those that it cannot wait for
        attachments = self._list_attachments(agent.node.root)
        seen, waiting = {agent}, deque([agent])
        while waiting:
            self.used.append(resource := waiting.popleft())
            found = self._list_used_by(resource)
            for each in attachments.get(resource, ()):
                # What another agent attaches to a shared role is that agent's own affair.
                if each in seen or find_owner(each) not in (None, find_owner(resource), find_owner(agent)):
                    continue
                if self._comes_too_late(each, resource):
                    seen.add(each)
                    self.too_late.append(each)
                else:
                    found.append(each)
                    self.attached.append(each)
            waiting += (each for each in dict.fromkeys(found) if each not in seen)
            seen.update(found)
        self._agent = agent

    def make_gate_wait(self) -> None:
        earlier = self._list_earlier([self._agent, *self._list_dependencies(self._gate)])
        for resource in self.attached:
            if resource.stack is self._gate.stack and resource not in earlier:
                self._gate.add_resource_dependency(resource)

    def digest(self) -> str:
        described = {
            each.node.path: each.stack.resolve(_read_properties(each))
            for each in (*self.used, *self.too_late)
        }
        return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()[:32]

    def _list_used_by(self, resource: CfnResource) -> list[CfnResource]:
        if not resource.cfn_resource_type.startswith("Custom::"):
            return list(self._refers_to(resource))
        # What deploys a custom resource often serves the whole stack, and the agent never calls it.
        return self._find_resources(_read_properties(resource) | {"servicetoken": None}, resource)

    def _comes_too_late(self, attachment: CfnResource, to: CfnResource) -> bool:
        if attachment.stack is self._gate.stack:
            return self._gate in self._list_earlier([attachment])
        # A stack that ours refers to is deployed first, and whole. One that holds ours is not.
        return attachment.stack is not to.stack or to.stack in self._gate.node.scopes

    def _list_earlier(self, resources: Iterable[CfnResource]) -> set[CfnResource]:
        """These, and all that is deployed before them."""
        found, waiting = set[CfnResource](), list(resources)
        while waiting:
            if (resource := waiting.pop()) not in found:
                found.add(resource)
                if resource is not self._gate:
                    waiting += (*self._refers_to(resource), *self._list_dependencies(resource))
        return found

    def _refers_to(self, resource: CfnResource) -> list[CfnResource]:
        if resource not in self._references:
            self._references[resource] = self._find_resources(_read_properties(resource), resource)
        return self._references[resource]

    def _list_dependencies(self, resource: CfnResource) -> list[CfnResource]:
        return self._keep_resources(resource.obtain_dependencies())

    def _list_attachments(self, root: IConstruct) -> dict[CfnResource, list[CfnResource]]:
        """By the resource that they are attached to."""
        attachments: dict[CfnResource, list[CfnResource]] = {}
        for resource in self._keep_resources(root.node.find_all()):
            if keys := _ATTACHED_BY.get(resource.cfn_resource_type):
                for other in self._find_resources(list(map(_read_properties(resource).get, keys)), resource):
                    attachments.setdefault(other, []).append(resource)
        return attachments

    def _find_resources(self, value: object, holder: CfnResource) -> list[CfnResource]:
        return self._keep_resources(find_references(value, holder.stack))

    def _keep_resources(self, found: Iterable[object]) -> list[CfnResource]:
        """One object for each. jsii hands out a new one every time for what the CDK itself made."""
        resources = (each for each in found if isinstance(each, CfnResource))
        return [self._by_path.setdefault(each.node.path, each) for each in resources]


def _read_properties(resource: CfnResource) -> dict[str, Any]:
    """By their names in lower case. Tags change nothing that a case could see."""
    properties = read_l1_properties(resource, may_be_empty=True)
    return {name.lower(): value for name, value in properties.items() if name.lower() != "tags"}

"""Finds the resources of a template, or of every template in a cdk.out directory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prompted_agent.cloudformation._document import Document, Node, read_document

# The keys of a resource's metadata that hold texts.
NOTED_TEXTS = {kind: f"prompted-agent:{kind}" for kind in ("variants", "skills", "documents", "cases")}
GATE = "Custom::PromptedAgentGate"
AGENT = "AWS::Bedrock::Agent"
HARNESS = "AWS::BedrockAgentCore::Harness"
_ALIAS_TYPES = {
    AGENT: ("AWS::Bedrock::AgentAlias", "AgentId"),
    HARNESS: ("AWS::BedrockAgentCore::HarnessEndpoint", "HarnessId"),
}


@dataclass(frozen=True)
class Resource:
    stack: str  # empty for a template by itself
    logical_id: str
    type: str
    node: Node

    @property
    def properties(self) -> Node:
        return self.node["Properties"]

    @property
    def label(self) -> str:
        return f"{self.stack}/{self.logical_id}".lstrip("/")

    @property
    def name(self) -> str:
        return (self.properties["AgentName"] or self.properties["HarnessName"]).shown()

    @property
    def aliases(self) -> list[Resource]:
        """The aliases or endpoints that the same template gives it."""
        type, key = _ALIAS_TYPES[self.type]
        return [each for each in self.siblings(type) if self.logical_id in referred_to(each.properties[key])]

    @property
    def gate(self) -> Resource | None:
        own = {self.logical_id, *(alias.logical_id for alias in self.aliases)}
        return next((each for each in self.siblings(GATE) if own & referred_to(each.properties)), None)

    def siblings(self, type: str) -> list[Resource]:
        return resources_of(self.node.document, [type], self.stack)


def referred_to(node: Node) -> set[str]:
    """The logical ids that a value refers to, at any depth."""
    return set(_references(node.value))


def _references(value: Any) -> Iterator[str]:
    match value:
        case {"Ref": str(name)} | {"Fn::GetAtt": str(name)} | {"Fn::GetAtt": [str(name), _]}:
            yield name.partition(".")[0]
        case {"Fn::Sub": str(text)}:
            yield from re.findall(r"\$\{(\w+)", text)
        case dict() | list():
            for item in value.values() if isinstance(value, dict) else value:
                yield from _references(item)


def resources_of(document: Document, types: Sequence[str], stack: str = "") -> list[Resource]:
    if not document.is_template:
        fix = "Give a template in JSON or YAML, or a cdk.out directory."
        raise document.error((), "This is not a CloudFormation template: it has no Resources.", fix)
    return [
        Resource(stack, logical_id, node.value["Type"], node)
        for logical_id, node in document.root["Resources"].entries().items()
        if isinstance(node.value, dict) and node.value.get("Type") in types
    ]


def is_assembly(path: Path) -> bool:
    return (path / "cdk.out").is_file() and (path / "manifest.json").is_file()


def assembly_templates(directory: Path) -> Iterator[tuple[str, Document]]:
    """Each stack's name and template. The manifest is followed, since a removed stack's file stays behind."""
    for name, artifact in read_document(directory / "manifest.json").root["artifacts"].entries().items():
        type, properties = artifact["type"].word(), artifact["properties"]
        if type == "aws:cloudformation:stack":
            file = _inside(directory, properties["templateFile"])
            yield from _with_nested(artifact["displayName"].word() or name, file, {file})
        elif type == "cdk:cloud-assembly":
            yield from assembly_templates(_inside(directory, properties["directoryName"]))


def _with_nested(
    stack: str, file: Path, seen: set[Path], parent: Node | None = None
) -> Iterator[tuple[str, Document]]:
    document = read_document(file)
    if isinstance(document.value, dict) and not document.is_template:  # a stack with nothing in it
        return
    if parent:
        document.parent, parent.document.nested[str(parent.path[-1])] = parent, document
    yield stack, document
    for nested in resources_of(document, ["AWS::CloudFormation::Stack"]):
        child = _nested_file(nested, file.parent)
        if child and child not in seen:
            seen.add(child)
            # The CDK makes the logical id from "Name.NestedStack/Name.NestedStackResource".
            name = re.sub(r"^(.+)NestedStack\1NestedStackResource[0-9A-F]{8}$", r"\1", nested.logical_id)
            yield from _with_nested(f"{stack}/{name}", child, seen, nested.node)


def _nested_file(nested: Resource, directory: Path) -> Path | None:
    """The template whose hash is in the stack's URL. None for one that the app did not make."""
    url = nested.properties["TemplateURL"].shown()
    for hash in re.findall(r"([0-9a-f]{64})\.json", url):
        for manifest in sorted(directory.glob("*.assets.json")):
            for key, asset in read_document(manifest).root["files"].entries().items():
                if key.startswith(hash):
                    return _inside(directory, asset["source"]["path"])
    return None


def _inside(directory: Path, node: Node) -> Path:
    name = node.required().word() or ""
    if Path(name).name != name or name in ("", "..") or (directory / name).is_symlink():
        raise node.wrong("the name of a file or folder in this directory, or run cdk synth again")
    return directory / name

"""An agent to import, whichever way it was described."""

from dataclasses import dataclass, field
from pathlib import Path

from prompted_agent.cloudformation import (
    AGENT,
    HARNESS,
    Document,
    Flattener,
    Node,
    Resource,
    assembly_templates,
    is_assembly,
    read_document,
    resources_of,
)
from prompted_agent.files import read_text

_CLI_FILES = ("harness.yaml", "harness.json")


class Loss(str):
    """A note of something that a deployed agent would stop having, were it adopted by the printed call."""


@dataclass
class SavedAgent:
    """A Bedrock agent or a harness. A harness has no lists apart from its properties."""

    properties: Node
    groups: Node
    knowledge_bases: Node
    collaborators: Node
    resource: Resource | None = None  # where it came from a template
    has_lists: bool = True  # `get-agent` alone shows no tools, knowledge bases or collaborators
    notes: list[str] = field(default_factory=list)  # what could not be carried
    service: str = "agent"
    prompt_beside: str | None = None  # agentcore-cli keeps the prompt in a file of its own

    @property
    def flattener(self) -> Flattener:
        return self.properties.document.flattener

    @property
    def is_from_cli(self) -> bool:
        return self.service == "harness" and bool(self.properties["name"])

    @property
    def names(self) -> list[str]:
        """What it can be chosen by. The first tells it from the others."""
        name = (
            self.properties["AgentName"] or self.properties["HarnessName"] or self.properties["name"]
        ).shown()
        return [self.resource.label, self.resource.logical_id, name] if self.resource else [name]

    def find_model_block(self) -> tuple[str, Node]:
        """A harness's provider, as the source spells it, and its settings."""
        model = self.properties["Model"]
        if model["modelId"]:  # agentcore-cli's first format is flat
            return model["provider"].word() or "bedrock", model
        return next(iter(model.entries().items()), ("bedrock", model))


def read_agents(path: Path) -> list[SavedAgent]:
    """Those of a template, a cdk.out directory, saved API output or agentcore-cli. There is at least one."""
    if is_assembly(path):
        templates = list(assembly_templates(path))
        document = read_document(path / "manifest.json")
    else:
        path = next((path / name for name in _CLI_FILES if (path / name).is_file()), path)
        document = read_document(path)
        if not document.is_template:
            agent = from_api(document)
            if agent.is_from_cli and (prompt := path.with_name("system-prompt.md")).exists():
                agent.prompt_beside = read_text(prompt)
            return [agent]
        templates = [("", document)]
    resources = [
        each for stack, template in templates for each in resources_of(template, [AGENT, HARNESS], stack)
    ]
    if not resources:
        message = f"No resource has the type {AGENT} or {HARNESS}."
        raise document.error(("Resources",), message, "Give the template that defines the agent.")
    return [
        _read_properties(each.properties, each, "agent" if each.type == AGENT else "harness")
        for each in resources
    ]


def _read_properties(properties: Node, resource: Resource | None, service: str) -> SavedAgent:
    groups, bases, team = (
        properties[key] for key in ("ActionGroups", "KnowledgeBases", "AgentCollaborators")
    )
    return SavedAgent(properties, groups, bases, team, resource, service=service)


def from_api(document: Document) -> SavedAgent:
    """Reads a harness, or `get-agent` output with the lists beside it as AWS's import tool saves them."""
    root = document.root
    if isinstance(root.value, dict):
        harness = root["harness"] if isinstance(root["harness"].value, dict) else root
        if harness["harnessName"] or (harness["name"] and harness["model"]):
            return _read_properties(harness, None, "harness")
    agent = (root["agent"] or root["agentVersion"]) if isinstance(root.value, dict) else root
    agent = agent if isinstance(agent.value, dict) else root  # saved with --query agent
    if not isinstance(agent.value, dict) or not agent["agentName"]:
        message = "This is neither a CloudFormation template nor a description of an agent or a harness."
        fix = (
            "Save the JSON of `aws bedrock-agent get-agent` or `aws bedrock-agentcore-control get-harness`. "
            "A file of agentcore-cli needs both name and model."
        )
        raise document.error((), message, fix)
    groups = root["action_groups"]
    return SavedAgent(
        agent, groups, root["knowledge_bases"], root["collaborators"], None, groups.value is not None
    )

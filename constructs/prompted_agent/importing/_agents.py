"""An agent to import, whichever way it was described."""

from dataclasses import dataclass, field
from pathlib import Path

from prompted_agent.cloudformation import (
    AGENT,
    Document,
    Flattener,
    Node,
    Resource,
    assembly_templates,
    is_assembly,
    read_document,
    resources_of,
)


@dataclass
class SavedAgent:
    properties: Node
    groups: Node
    knowledge_bases: Node
    collaborators: Node
    resource: Resource | None = None  # where it came from a template
    has_lists: bool = True  # `get-agent` alone shows no tools, knowledge bases or collaborators
    notes: list[str] = field(default_factory=list)  # what could not be carried

    @property
    def flattener(self) -> Flattener:
        return self.properties.document.flattener

    @property
    def names(self) -> list[str]:
        """What it can be chosen by. The first tells it from the others."""
        name = self.properties["AgentName"].shown()
        return [self.resource.label, self.resource.logical_id, name] if self.resource else [name]


def read_agents(path: Path) -> list[SavedAgent]:
    """The agents of a template, a cdk.out directory or saved API output. There is at least one."""
    if is_assembly(path):
        templates = list(assembly_templates(path))
        document = read_document(path / "manifest.json")
    else:
        document = read_document(path)
        if not document.is_template:
            return [from_api(document)]
        templates = [("", document)]
    resources = [found for stack, template in templates for found in resources_of(template, [AGENT], stack)]
    if not resources:
        fix = "Give the template that defines the agent. A harness cannot be imported."
        raise document.error(("Resources",), f"No resource has the type {AGENT}.", fix)
    lists = ("ActionGroups", "KnowledgeBases", "AgentCollaborators")
    return [
        SavedAgent(
            each.properties,
            each.properties[lists[0]],
            each.properties[lists[1]],
            each.properties[lists[2]],
            each,
        )
        for each in resources
    ]


def from_api(document: Document) -> SavedAgent:
    """Reads `get-agent` output, with the lists beside it as AWS's import tool saves them."""
    root = document.root
    agent = (root["agent"] or root["agentVersion"]) if isinstance(root.value, dict) else root
    agent = agent if isinstance(agent.value, dict) else root  # saved with --query agent
    if not isinstance(agent.value, dict) or not agent["agentName"]:
        message = "This is neither a CloudFormation template nor the output of get-agent."
        raise document.error((), message, "Save `aws bedrock-agent get-agent --agent-id ID --output json`.")
    groups = root["action_groups"]
    return SavedAgent(
        agent, groups, root["knowledge_bases"], root["collaborators"], None, groups.value is not None
    )

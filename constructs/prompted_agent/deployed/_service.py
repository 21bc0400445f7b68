"""Reads a deployed agent's draft from the service. Every call only reads."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from prompted_agent.deployed._agents import Agent, from_api
from prompted_agent.deployed._document import Document
from prompted_agent.prompts._source import Source
from prompted_agent.runtime._aws import make_client, translated_errors, unless_throttled

_NEEDED = (
    "Allow bedrock:GetAgent, GetAgentActionGroup, ListAgentActionGroups, ListAgentKnowledgeBases, "
    "ListAgentCollaborators and ListAgentAliases."
)


def fetch_agent(agent_id: str, region: str | None) -> Agent:
    """Raises `AgentError` where AWS cannot be reached, or refuses."""
    client = make_client("bedrock-agent", "list_agent_collaborators", region, None, timeout=60)

    def call(operation: str, **arguments: str) -> Any:
        return unless_throttled(partial(getattr(client, operation), agentId=agent_id, **arguments))

    # A paginator cannot repeat one throttled page.
    def pages(operation: str, key: str, **arguments: str) -> Iterator[Any]:
        while True:
            page = call(operation, **arguments)
            yield from page.get(key, ())
            if page.get("nextToken") in (None, "", arguments.get("nextToken")):
                return
            arguments["nextToken"] = page["nextToken"]

    draft = {"agentVersion": "DRAFT"}
    with translated_errors(_NEEDED, runs_tools=False):
        saved = {"agent": call("get_agent").get("agent")}
        saved["action_groups"] = [
            call("get_agent_action_group", actionGroupId=group["actionGroupId"], **draft)["agentActionGroup"]
            for group in pages("list_agent_action_groups", "actionGroupSummaries", **draft)
        ]
        saved["knowledge_bases"] = [
            *pages("list_agent_knowledge_bases", "agentKnowledgeBaseSummaries", **draft)
        ]
        saved["collaborators"] = [*pages("list_agent_collaborators", "agentCollaboratorSummaries", **draft)]
        aliases = [*pages("list_agent_aliases", "agentAliasSummaries")]
    agent = from_api(Document(Source(agent_id, ""), saved))
    agent.notes += [
        f"The alias {alias['agentAliasName']} ({alias['agentAliasId']}). Its callers keep the old agent."
        for alias in aliases
        if alias["agentAliasId"] != "TSTALIASID"
    ]
    return agent

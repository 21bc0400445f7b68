"""Reads a deployed agent's draft from the service. Every call only reads."""

from typing import Any

from prompted_agent.cloudformation import Document
from prompted_agent.files import TextFile
from prompted_agent.importing._agents import SavedAgent, from_api
from prompted_agent.runtime.backends import make_client, translated_errors

_NEEDED = (
    "Allow bedrock:GetAgent, GetAgentActionGroup, ListAgentActionGroups, ListAgentKnowledgeBases, "
    "ListAgentCollaborators and ListAgentAliases."
)


def fetch_agent(agent_id: str, region: str | None, *, with_lists: bool = True) -> SavedAgent:
    """Raises `AgentError` where AWS cannot be reached, or refuses."""
    client = make_client("bedrock-agent", "list_agent_collaborators", region, None, timeout=60, attempts=4)
    draft = {"agentId": agent_id, "agentVersion": "DRAFT"}

    def list_all(operation: str, key: str, arguments: dict[str, str] = draft) -> Any:
        return client.get_paginator(operation).paginate(**arguments).search(f"{key} || `[]`")

    with translated_errors(_NEEDED if with_lists else "Allow bedrock:GetAgent.", runs_tools=False):
        saved = {"agent": client.get_agent(agentId=agent_id).get("agent")}
        if not with_lists:
            return from_api(Document(TextFile(agent_id, ""), saved))
        saved["action_groups"] = [
            client.get_agent_action_group(actionGroupId=group["actionGroupId"], **draft)["agentActionGroup"]
            for group in list_all("list_agent_action_groups", "actionGroupSummaries")
        ]
        saved["knowledge_bases"] = [*list_all("list_agent_knowledge_bases", "agentKnowledgeBaseSummaries")]
        saved["collaborators"] = [*list_all("list_agent_collaborators", "agentCollaboratorSummaries")]
        aliases = [*list_all("list_agent_aliases", "agentAliasSummaries", {"agentId": agent_id})]
    agent = from_api(Document(TextFile(agent_id, ""), saved))
    agent.notes += [
        f"The alias {alias['agentAliasName']} ({alias['agentAliasId']}). Its callers keep the old agent."
        for alias in aliases
        if alias["agentAliasId"] != "TSTALIASID"
    ]
    return agent


def fetch_harness(harness_id: str, region: str | None) -> SavedAgent:
    """Its newest version. Raises `AgentError` where AWS cannot be reached, or refuses."""
    client = make_client("bedrock-agentcore-control", "get_harness", region, None, timeout=60, attempts=4)
    with translated_errors("Allow bedrock-agentcore:GetHarness and ListHarnessEndpoints.", runs_tools=False):
        saved = {"harness": client.get_harness(harnessId=harness_id).get("harness")}
        pages = client.get_paginator("list_harness_endpoints").paginate(harnessId=harness_id)
        endpoints = list(pages.search("endpoints[].endpointName"))
    harness = from_api(Document(TextFile(harness_id, ""), saved))
    harness.notes += [f"The endpoint {name}. Its callers keep the old harness." for name in endpoints if name]
    harness.notes.append("Tags, which are not read.")
    return harness

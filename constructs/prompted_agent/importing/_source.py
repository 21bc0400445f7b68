"""Finds the agents that a file's path, an id or an ARN stands for."""

import os
import re
from pathlib import Path

from prompted_agent.findings import UsageError
from prompted_agent.importing._agents import SavedAgent, read_agents
from prompted_agent.importing._service import fetch_agent, fetch_harness

_AGENT_ID = re.compile(r"(?:arn:[\w-]+:bedrock:(?P<region>[a-z0-9-]+):\d{12}:agent/)?(?P<id>[0-9A-Z]{10})")
_HARNESS_ID = re.compile(
    r"(?:arn:[\w-]+:bedrock-agentcore:(?P<region>[a-z0-9-]+):\d{12}:harness/)?"
    r"(?P<id>[a-zA-Z]\w{0,39}-[a-zA-Z0-9]{10})(/harness-endpoint/\w+)?"
)


def find_agents(source: str, region: str | None, *, with_lists: bool = True) -> list[SavedAgent]:
    """Without lists, a deployed agent lacks its tools, bases and collaborators. Raises `AgentError`."""
    deployed = _AGENT_ID.fullmatch(source) or _HARNESS_ID.fullmatch(source)
    if deployed and not os.path.lexists(source):
        if region and deployed["region"] not in (None, region):
            raise UsageError(f"The ARN is in {deployed['region']}, but --region is {region}.")
        id, region = deployed["id"], region or deployed["region"]
        return [
            fetch_agent(id, region, with_lists=with_lists)
            if deployed.re is _AGENT_ID
            else fetch_harness(id, region)
        ]
    if not os.path.lexists(source):
        raise UsageError(
            f"{source} is neither a file nor an agent's id or ARN. An agent's id is 10 capitals "
            "and digits, and a harness's ends in a hyphen and 10 more."
        )
    if region:
        raise UsageError("--region is for a deployed agent, and this is a file. Leave it out.")
    return read_agents(Path(source))

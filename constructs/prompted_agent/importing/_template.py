"""Takes one step's template out of what GetAgent says of an agent."""

import json
from typing import NamedTuple

from prompted_agent.findings import UsageError
from prompted_agent.importing._agents import SavedAgent


class TakenTemplate(NamedTuple):
    text: str
    is_overridden: bool  # otherwise it is the service's own
    model: str | None  # whose format it has


def read_template(agent: SavedAgent, step: str) -> TakenTemplate:
    if agent.resource or agent.service != "agent":
        raise UsageError(
            "Only GetAgent's response has the service's own templates. Save the output of `aws bedrock-agent "
            "get-agent`, or give the agent's id. For a CloudFormation template, use `prompted-agent import`."
        )
    configured = agent.properties["PromptOverrideConfiguration"]["PromptConfigurations"].tables()
    steps = {each["PromptType"].required().shown(): each for each in configured if each["BasePromptTemplate"]}
    if step not in steps:
        raise UsageError(f"The response has no template for {step}. It has: {', '.join(steps) or 'none'}.")
    node = steps[step]["BasePromptTemplate"]
    # AWS's import tool saves a template as an object.
    text = (
        json.dumps(node.value, indent=2, ensure_ascii=False) if isinstance(node.value, dict) else node.text()
    )
    is_overridden = steps[step]["PromptCreationMode"].word() == "OVERRIDDEN"
    return TakenTemplate(text or "", is_overridden, agent.properties["FoundationModel"].text())

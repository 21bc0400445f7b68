"""Chooses the call for a source and a target."""

from __future__ import annotations

from pathlib import Path

from prompted_agent.findings import UsageError
from prompted_agent.importing._agent_call import AgentCall
from prompted_agent.importing._agents import SavedAgent
from prompted_agent.importing._call import ConstructCall
from prompted_agent.importing._folder import FolderFiles
from prompted_agent.importing._harness_call import HarnessCall
from prompted_agent.importing._moving_call import MovingCall

_CALLS: dict[tuple[str, str], type[ConstructCall]] = {
    ("agent", "agent"): AgentCall,
    ("agent", "harness"): MovingCall,
    ("harness", "harness"): HarnessCall,
}


def convert(agent: SavedAgent, target: str, directory: Path) -> tuple[dict[str, str], str]:
    """The folder's files, and the Python that deploys them."""
    if (agent.service, target) not in _CALLS:
        raise UsageError(
            "A harness is imported as PromptedHarness. Leave --target out: the folder suits both constructs."
        )
    folder = FolderFiles(agent, target)
    call = _CALLS[agent.service, target](agent, folder, directory)
    source = call.write()
    return folder.files | call.files, source

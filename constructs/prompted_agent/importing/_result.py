"""Chooses the call for a source and a target, and checks what it would deploy."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import NamedTuple

from prompted_agent.findings import Finding, PromptError, UsageError
from prompted_agent.importing._agent_call import AgentCall
from prompted_agent.importing._agents import SavedAgent
from prompted_agent.importing._call import ConstructCall
from prompted_agent.importing._folder import FolderFiles
from prompted_agent.importing._harness_call import HarnessCall
from prompted_agent.importing._moving_call import MovingCall
from prompted_agent.prompts import ReadOptions, read_folder, write_new_files
from prompted_agent.targets import find_target
from prompted_agent.targets.agents import INSTRUCTION_IGNORED

_CALLS: dict[tuple[str, str], type[ConstructCall]] = {
    ("agent", "agent"): AgentCall,
    ("agent", "harness"): MovingCall,
    ("harness", "harness"): HarnessCall,
}


class Imported(NamedTuple):
    files: dict[str, str]
    source: str  # the Python that deploys them
    accepted: list[Finding]  # the errors that its `ignore` lifts


def convert(agent: SavedAgent, target: str, directory: Path) -> Imported:
    if (agent.service, target) not in _CALLS:
        raise UsageError(
            "A harness is imported as PromptedHarness. Leave --target out: the folder suits both constructs."
        )
    folder = FolderFiles(agent, target)
    call = _CALLS[agent.service, target](agent, folder, directory)
    source = call.write()
    # The agent is kept as it was, so whatever its owner may accept is accepted.
    accepted = [each for each in (*_check_files(folder, call, target), *call.findings) if each._is_liftable]
    ids = sorted({each.rule for each in accepted})
    folder.add_settings(ignore=ids, **({"user_input": False} if INSTRUCTION_IGNORED.id in ids else {}))
    return Imported(folder.files | call.files, source, accepted)


def _check_files(folder: FolderFiles, call: ConstructCall, target: str) -> list[Finding]:
    with tempfile.TemporaryDirectory() as root:
        try:
            write_new_files(Path(root), folder.files)
            read = read_folder(root, ReadOptions(stand_ins=True))
        except PromptError:
            return []  # the same happens to the real folder, and is reported for that
        return find_target(target).build(read, call.abilities).check()

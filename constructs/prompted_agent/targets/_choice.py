"""Which service a folder is for, where no construct says so. Every command and `LocalAgent` ask here."""

from collections.abc import Iterator
from pathlib import Path

from prompted_agent._spelling import squash
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import Folder
from prompted_agent.targets._spec import TARGETS, Abilities, Spec, find_target

UNSTATED = Rule(
    "target-unstated",
    "error",
    "A folder that names no target is run as a Bedrock agent, so one that is for a harness has to say so. "
    "Liftable at synthesis, and a warning in `check`.",
    "local-runs.md",
)
SERVICES = {"agent": "a Bedrock agent", "harness": "a harness"}
STATE_HARNESS = 'Add target = "harness" to agent.toml'


def read_stated_target(folder: Folder) -> str | None:
    named = folder.settings.get(("target",))
    return squash(named.value) if named and squash(named.value) in TARGETS else None


def choose_target(folder: Folder, asked: str | None) -> str:
    return asked or read_stated_target(folder) or "agent"


def build_spec(folder: Folder, asked: str | None) -> Spec:
    return find_target(choose_target(folder, asked)).build(folder, Abilities())


def check_recorded_target(folder: Folder, asked: str | None, *, runs: bool) -> Iterator[Finding]:
    """Only a run uses recordings, so only where it `runs` is this an error."""
    if asked or read_stated_target(folder):
        return
    shelves = Path(folder.layers[-1], "recordings")
    if [name for name in TARGETS if any((shelves / name).rglob("*.yaml"))] == ["harness"]:
        message = "The folder's recordings are of a harness, and with no target it is run as a Bedrock agent."
        yield UNSTATED.at(folder.where, message, f"{STATE_HARNESS}, or pass --target.", certain=runs)

"""Finds the prompt folders below a directory."""

import os
from collections.abc import Iterator
from pathlib import Path

from prompted_agent.files import Reader
from prompted_agent.findings import Location, PromptError
from prompted_agent.prompts._documents import DOCUMENTS
from prompted_agent.prompts._layers import read_layers
from prompted_agent.prompts._listing import NOT_PROMPTS, entries, list_folder
from prompted_agent.prompts._steps import step_named

_MAX_DEPTH = 8


def find_folders(folder: Path, parents: tuple[str, ...] = (), *, in_agent: bool = False) -> Iterator[Path]:
    """The prompt folders at or below `folder`."""
    real = os.path.realpath(folder)
    if real in parents or len(parents) > _MAX_DEPTH:
        return
    try:
        listing = list_folder(folder)
        children = [folder / entry.name for entry in entries(folder) if entry.name not in NOT_PROMPTS]
    except PromptError:
        yield from [] if in_agent else [folder]  # so that checking it reports why it cannot be read
        return
    is_agent = bool(listing.files)
    below = [
        found
        for child in children
        if child.is_dir() or (child.is_symlink() and not child.exists())
        if not (is_agent and child.name == "skills" and any(child.glob("*/SKILL.md")))
        if not (is_agent and (step_named(child.name) or child.name.lower() in ("variants", "recordings")))
        if not (is_agent and child.name.lower() == DOCUMENTS and _lists_documents(folder))
        for found in find_folders(child, (*parents, real), in_agent=in_agent or is_agent)
    ]
    # A folder with nothing but misnamed files is an agent too. The parent of `orchestrator/` is not.
    if is_agent or (listing.findings and not below and not in_agent):
        yield folder
    yield from below


def _lists_documents(folder: Path) -> bool:
    return (DOCUMENTS,) in read_layers(folder, Reader(), Location(), lambda layer: layer).settings

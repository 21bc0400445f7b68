"""Follows `extends`, puts the strategy at the bottom, and merges the layers: later wins."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from prompted_agent import _evidence
from prompted_agent._spelling import squash
from prompted_agent.files import UNREADABLE, Reader, TextFile, parse_toml
from prompted_agent.findings import Finding, Location, PromptError, Rule
from prompted_agent.prompts._listing import SETTINGS, Listing, Slot, list_folder
from prompted_agent.prompts._packages import PACKAGE, find_in_package
from prompted_agent.prompts._piece import Piece
from prompted_agent.prompts._settings import Settings, read_settings, settings_under
from prompted_agent.prompts._steps import STEPS

if TYPE_CHECKING:
    PromptSources: TypeAlias = str | os.PathLike[str] | Traversable | Sequence["PromptSources"]
else:
    # A forward reference would be looked up in the module of whoever uses the alias.
    PromptSources = str | os.PathLike[str] | Traversable | Sequence[Any]

MAX_DEPTH = 32

EXTENDS_CYCLE = Rule(
    "extends-cycle", "error", f"`extends` must end, within {MAX_DEPTH} layers of its start.", _evidence.LAYERS
)
REPLACED = Rule(
    "template-replaced",
    "error",
    "Parts cannot change a lower layer's whole template, so they replace all of it.",
    _evidence.LAYERS,
    is_liftable=True,
)

# Each built-in strategy, with its name in LangChain.
STRATEGIES = {
    "direct": None,
    "react": "zero-shot-react-description",
    "conversational": "conversational-react-description",
    "docstore": "react-docstore",
    "self-ask": "self-ask-with-search",
}


def strategy_named(name: str) -> str | None:
    names = {squash(alias): ours for ours, theirs in STRATEGIES.items() for alias in (ours, theirs) if alias}
    return names.get(squash(name))


def strategy_files(strategy: str) -> dict[Slot, Traversable]:
    """The parts of a built-in strategy. All of them share one safety text."""
    root = files(__package__) / "strategies"
    return {**list_folder(root / "_common").files, **list_folder(root / strategy).files}


@cache
def read_strategy(strategy: str, names_speaker: bool) -> Mapping[str, Piece]:
    pieces = {}
    for (_, part), file in strategy_files(strategy).items():
        source = Reader().read(file)
        # "Human" and "AI" label an example's turns well, but are no names to use in a sentence.
        plain = source.text.replace("$ai_prefix$", "an assistant").replace("$human_prefix$", "the user")
        pieces[part] = Piece(source.text if names_speaker else plain, (source,))
    return pieces


@dataclass
class Layers:
    """Folders, merged."""

    listings: list[Listing] = field(default_factory=list)  # lowest first
    files: dict[Slot, Traversable] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    own_settings: list[Settings] = field(default_factory=list)  # of each listing
    settings_files: list[TextFile] = field(default_factory=list)
    shared_variables: set[str] = field(default_factory=set)  # named below the highest layer, for others too
    findings: list[Finding] = field(default_factory=list)
    complete: bool = True  # False where a folder or its settings could not be read


def read_layers(
    sources: PromptSources, reader: Reader, caller: Location, relocate: Callable[[Traversable], Traversable]
) -> Layers:
    layers = Layers()
    merged: set[str] = set()

    def add(folder: Traversable, chain: dict[str, Traversable], named_at: Location | None) -> None:
        try:
            folder = relocate(folder)
            identity = _identity(folder, chain, named_at)
            # A base that two layers extend stays beneath both.
            if named_at and identity in merged:
                return
            listing = list_folder(folder)
            settings: Settings = {}
            if SETTINGS in listing.files:
                layers.settings_files.append(reader.read(listing.files[SETTINGS]))
                settings = read_settings(*parse_toml(layers.settings_files[-1]), layers.findings)
            if extends := settings.pop(("extends",), None):
                for path in [extends.value] if isinstance(extends.value, str) else extends.value:
                    add(_relative(folder, path, extends.where), {**chain, identity: folder}, extends.where)
        except PromptError as error:
            layers.findings.extend(error.findings)
            layers.complete = False
            return
        merged.add(identity)
        _merge(layers, listing, settings)

    for folder in _flatten(sources, caller):
        add(folder, {}, None)
    if layers.complete and not layers.listings:
        raise PromptError([UNREADABLE.at(caller, "prompts is an empty list.", "Give at least one folder.")])
    return layers


def _flatten(sources: PromptSources, caller: Location) -> Iterator[Traversable]:
    if isinstance(sources, str) and sources.startswith(PACKAGE):
        yield find_in_package(sources, caller)
    elif isinstance(sources, str | os.PathLike):
        yield Path(sources)
    elif isinstance(sources, Sequence) and not isinstance(sources, bytes):
        for source in sources:
            yield from _flatten(source, caller)
    elif isinstance(sources, Traversable):
        yield sources
    else:
        message = f"prompts holds {sources!r}, which is not a folder."
        raise PromptError([UNREADABLE.at(caller, message, "Give a path, or a list of paths.")])


def _identity(folder: Traversable, chain: dict[str, Traversable], named_at: Location | None) -> str:
    if not folder.is_dir():
        where = named_at or Location(str(folder))
        if folder.is_file():
            message, fix = f"{folder} is a file, not a prompt folder.", "Give the folder that holds it."
        elif isinstance(folder, Path) and folder.is_symlink():
            message = f"{folder} is a symbolic link that leads nowhere, or into a loop."
            fix = "Point it at a real folder."
        else:
            start = "the folder of this file" if named_at else "the working directory"
            message = f"The prompt folder {folder} does not exist."
            fix = f"Check the path, which starts at {start}, or make it with `prompted-agent init`."
        raise PromptError([UNREADABLE.at(where, message, fix)])
    identity = os.path.realpath(folder) if isinstance(folder, Path) else str(folder)
    if named_at and (identity in chain or len(chain) >= MAX_DEPTH):
        route = " -> ".join(map(str, [*chain.values(), folder]))
        cause = "forms a cycle" if identity in chain else f"goes more than {MAX_DEPTH} layers deep"
        raise PromptError(
            [EXTENDS_CYCLE.at(named_at, f"extends {cause}: {route}.", "Remove one of the links.")]
        )
    return identity


def _relative(folder: Traversable, path: str, where: Location) -> Traversable:
    if path.startswith(PACKAGE):
        return find_in_package(path, where)
    path = path.replace("\\", "/")
    if isinstance(folder, Path):
        joined = folder / path
        tidy = Path(os.path.normpath(joined))
        # Behind a symbolic link, `..` is not the parent that the path shows.
        return tidy if "\0" in path or os.path.realpath(tidy) == os.path.realpath(joined) else joined
    for part in path.split("/"):
        if part == "..":
            parent: Traversable | None = getattr(folder, "parent", None)
            if parent is None:
                message = f"{path} leaves the package that holds this folder."
                raise PromptError([UNREADABLE.at(where, message, "List both folders in prompts=[...].")])
            folder = parent
        elif part not in ("", "."):
            folder = folder / part
    return folder


def _merge(layers: Layers, listing: Listing, settings: Settings) -> None:
    for step in STEPS:
        if (step,) in listing.files:
            layers.files = {slot: file for slot, file in layers.files.items() if slot[0] != step}
        elif (part := next((slot for slot in listing.files if slot[0] == step), None)) and (
            whole := layers.files.pop((step,), None)
        ):
            message = f"This part replaces the whole template {whole}, and none of that file is used."
            fix = "Give a whole template here too, or split the lower one into parts."
            layers.findings.append(REPLACED.at(Location(str(listing.files[part])), message, fix))
    layers.shared_variables.update(settings_under(layers.settings, "variables"))
    if declared := layers.settings.get(("input_variables",)):
        layers.shared_variables.update(declared.value)
    layers.listings.append(listing)
    layers.own_settings.append(settings)
    layers.files.update(listing.files)
    layers.settings.update(settings)
    layers.findings.extend(listing.findings)

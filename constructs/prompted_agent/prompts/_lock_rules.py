"""Holds the layers and the code above a layer to what its `locked` names."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources.abc import Traversable
from pathlib import Path

from prompted_agent.findings import Finding, Location, PromptError
from prompted_agent.models import look_up
from prompted_agent.prompts._folder import FolderStep
from prompted_agent.prompts._layers import Layers
from prompted_agent.prompts._listing import INSTRUCTION, Listing, Slot, entries
from prompted_agent.prompts._locks import Lock
from prompted_agent.prompts._parts import Parts
from prompted_agent.prompts._piece import Piece
from prompted_agent.prompts._sent_text import is_sent
from prompted_agent.prompts._settings import Key, Settings
from prompted_agent.prompts._variables import SPEAKERS, Renderer


def check_lock(
    lock: Lock, layers: Layers, given: Settings, renderer: Renderer, steps: Mapping[str, FolderStep]
) -> Iterator[Finding]:
    """`given` are the settings of the code."""
    below = layers.listings[: lock.level + 1]
    known = {os.path.realpath(str(listing.folder)) for listing in below}
    above = [
        each for each in layers.listings[lock.level + 1 :] if os.path.realpath(str(each.folder)) not in known
    ]
    held = {slot: file for each in below for slot, file in each.files.items() if lock.holds_file(slot)}
    pieces = {slot: piece for slot, file in held.items() if (piece := renderer.read(file).piece)}
    yield from _check_settings(lock, [*layers.own_settings, given], _list_inputs(pieces))
    for listing in above:
        yield from _check_files(lock, listing, list(pieces.values()))
    if (step := steps.get(lock.step or "")) and not lock.holds_file(whole := (step.name,)):
        for file in [each.files[whole] for each in above if whole in each.files][-1:]:
            yield from _check_whole(lock, file, step, pieces, renderer.speakers)


def _list_inputs(pieces: Mapping[Slot, Piece]) -> set[Key]:
    """The settings whose values are part of the locked text."""
    names = {name for piece in pieces.values() for name in piece.mentions}
    speakers = {
        name
        for name in SPEAKERS
        if name in names or any(f"${name}$" in piece.text for piece in pieces.values())
    }
    return {("variables", name) for name in names} | {(name,) for name in speakers}


def _check_settings(lock: Lock, levels: Sequence[Settings], inputs: set[Key]) -> Iterator[Finding]:
    """`levels` are each layer's own settings, and then those of the code."""
    locked, final = Settings(), Settings()
    for level, settings in enumerate(levels):
        (locked if level <= lock.level else final).update(settings)
    if _is_profile_of_locked_model(locked, final):
        del final["model",]
        final.pop(("base_model",), None)
    for key, (value, where) in final.items():
        if key in locked and locked[key].value == value:
            continue
        if lock.holds(key):
            yield lock.refuse(where, "This changes")
        elif key == (lock.step, "enabled") and value is False:
            yield lock.refuse(where, f"With {lock.step} off, the model never gets")
        # A variable that the layer leaves open is the team's to fill in.
        elif key in inputs and (key in locked or (key[-1] in SPEAKERS and key[-1:] in locked)):
            yield lock.refuse(where, f"{key[-1]} changes the text of")


def _is_profile_of_locked_model(locked: Settings, final: Settings) -> bool:
    """Teams tell their costs apart by such profiles. One that the app makes is a token."""
    base = (locked | final).get(("base_model",))
    if not (base and ("model",) in locked and ("model",) in final):
        return False
    wanted, own = look_up(locked["model",].value), look_up(final["model",].value)
    is_same = base.value in (wanted.text, wanted.id) or base.value.endswith(f"/{wanted.text}")
    is_same = is_same or base.value.endswith(f":foundation-model/{wanted.id}")
    return is_same and own.kind in ("application-inference-profile", "token")


def _check_files(lock: Lock, listing: Listing, pieces: Sequence[Piece]) -> Iterator[Finding]:
    for slot, file in listing.files.items():
        if lock.holds_file(slot):
            yield lock.refuse(Location(str(file)), "This file changes")
    for name in (name for name in ("documents", "skills") if (name,) in lock.keys):
        for entry in entries(listing.folder):
            if entry.name.lower() == name and entry.is_dir():
                yield lock.refuse(Location(str(entry)), "This directory changes")
    # An include is taken from the highest layer that has it.
    for source in (source for piece in pieces for source in piece.sources[1:]):
        if Path(source.file).is_relative_to(str(listing.folder)):
            yield lock.refuse(Location(source.file), "This file is included by")


def _check_whole(
    lock: Lock, file: Traversable, step: FolderStep, pieces: Mapping[Slot, Piece], speakers: Mapping[str, str]
) -> Iterator[Finding]:
    """A whole template above the lock has removed the parts beneath it, even if parts replace it in turn."""
    if lock.slot == INSTRUCTION:
        is_kept = step.whole_file is None or is_sent("$instruction$", step.whole_file)
    else:
        parts = Parts({slot[-1]: piece for slot, piece in pieces.items()}, speakers)
        try:
            texts = [parts.text(name) for name in parts.pieces if name != "examples"]
            texts += (turn.text for turn in parts.turns())
        except PromptError as error:
            yield from error.findings
            return
        whole = step.whole_file
        is_kept = bool(pieces) and whole is not None and all(is_sent(text, whole) for text in texts)
    if not is_kept:
        yield lock.refuse(Location(str(file)), "This whole template drops")

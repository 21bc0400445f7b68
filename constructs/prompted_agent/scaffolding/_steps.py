"""A whole template, or a strategy's parts, for a folder to go on from. Nothing that is there is changed."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import NamedTuple

from prompted_agent.findings import Location, PromptError, UsageError
from prompted_agent.models import ModelRef
from prompted_agent.prompts import (
    NOT_WRITTEN,
    OFF_BY_DEFAULT,
    ORCHESTRATION,
    Folder,
    Parts,
    Piece,
    PromptFile,
    read_strategy,
    step_named,
)
from prompted_agent.targets import choose_target
from prompted_agent.targets.agents import build_template, build_text_template


class Addition(NamedTuple):
    files: dict[str, str]
    notes: list[str]


def draft_template(folder: Folder, step: str, strategy: str | None) -> Addition:
    """What the step is now, written out. With no files of its own, that is what a local run uses for it."""
    _require_room(folder, step)
    own, notes = folder.steps.get(step), _list_side_effects(folder, step)
    if own and (whole := own.whole_file):
        if strategy:
            raise _clash(whole.path, "A lower layer has this whole template.", "Leave out --strategy.")
        notes.append(f"It is a copy of {whole.path}, and later edits there will not reach it.")
        return Addition({Path(whole.path).name: _require_piece(whole).sources[0].text + "\n"}, notes)
    chosen, inherited = strategy or folder.strategy or "react", own.part_files if own else {}
    # A folder with no step of its own runs on our stand-in, which knows no speakers' names.
    pieces = dict(read_strategy(chosen, bool(own) and folder.names_speaker)) if step == ORCHESTRATION else {}
    for name, file in inherited.items():
        if (piece := _require_piece(file)).partial:
            raise _clash(
                file.path, "This part has a variable with no value.", "Give that as --var NAME=VALUE."
            )
        pieces[name] = piece
        notes.append(f"It holds the text of {file.path}, and later edits there will not reach it.")
    model = own.model if own else folder.model
    if model is None or model.family is None:
        raise UsageError(_ask_for_model(model))
    parts = Parts(pieces, folder.speakers)
    if model.takes_text:
        return Addition({f"{step}.txt": build_text_template(step, parts, model.family) + "\n"}, notes)
    content = build_template(step, parts, model.family, reasons=chosen != "direct")
    if isinstance(content, str):
        return Addition({f"{step}.txt": f"{content}\n"}, notes)
    return Addition({f"{step}.json": json.dumps(content, indent=2, ensure_ascii=False) + "\n"}, notes)


def take_template(folder: Folder, step: str, text: str) -> Addition:
    """One that comes from elsewhere, to the letter."""
    _require_room(folder, step)
    own, notes = folder.steps.get(step), _list_side_effects(folder, step)
    replaced = [own.whole_file, *own.part_files.values()] if own else []
    notes += (f"It takes the place of {file.path}." for file in replaced if file)
    is_json = re.match(r'\s*\{\s*"', text) and not (folder.model and folder.model.takes_text)
    return Addition({f"{step}.{'json' if is_json else 'txt'}": text}, notes)


def draft_parts(folder: Folder, strategy: str) -> Addition:
    """A part that a lower layer has stays in force, as it does over the strategy itself."""
    own, files, notes = folder.steps.get(ORCHESTRATION), {}, []
    if own and own.whole_file:
        message = "This is a whole template, which parts cannot add to."
        raise _clash(own.whole_file.path, message, "Edit that file, or move it away first.")
    for name, piece in read_strategy(strategy, folder.names_speaker).items():
        if (there := own.part_files.get(name) if own else None) is None:
            files[f"{ORCHESTRATION}/{name}.md"] = f"{piece.text}\n"
        elif _is_own(there, folder):
            raise _clash(there.path, "The folder has this part already.", "Edit it, or move it away first.")
        else:
            notes.append(f"{name}.md is not written, since it would replace {there.path}.")
    if (strategy == "direct") != (folder.strategy == "direct"):
        notes.append(
            f'Put strategy = "{strategy}" in agent.toml. That decides whether an agent is asked to reason.'
        )
    return Addition(files, notes)


def _require_room(folder: Folder, step: str) -> None:
    if choose_target(folder, None) == "harness":
        raise UsageError(
            "A harness has one system prompt, and takes no template. Use --strategy NAME for parts to edit."
        )
    if (own := folder.steps.get(step)) is None:
        return
    if own.whole_file and _is_own(own.whole_file, folder):
        raise _clash(
            own.whole_file.path, f"{step} has a template already.", "Edit it, or move it away first."
        )
    for file in (file for file in own.part_files.values() if _is_own(file, folder)):
        message = f"{step} is built from parts here, and a whole template cannot stand beside them."
        raise _clash(file.path, message, f"Go on editing the parts, or move {step}/ away first.")


def _list_side_effects(folder: Folder, step: str) -> list[str]:
    own, notes = folder.steps.get(step), []
    if own and not own.enabled:
        notes.append(f"agent.toml has {step} switched off, so the template is not used yet.")
    elif step in OFF_BY_DEFAULT and not (own and (own.whole_file or own.part_files)):
        notes.append(f"{step} is off by default. With a template it runs, as a further call of the model.")
    if len(folder.documents) == 1 and not folder.steps:
        notes.append("With one knowledge base and no tools, the model now decides when to search.")
    return notes


def _ask_for_model(model: ModelRef | None) -> str:
    if model is None:
        return "A template's format depends on the model. Set model in agent.toml, or pass --model."
    return f"The template format of {model.text} is unknown. In agent.toml, name a like one as base_model."


def _require_piece(file: PromptFile) -> Piece:
    if file.piece is None:
        raise PromptError(file.problems)
    return file.piece


def _is_own(file: PromptFile, folder: Folder) -> bool:
    path = Path(file.path)
    return Path(folder.layers[-1]) == (path.parents[1] if step_named(path.parent.name) else path.parent)


def _clash(file: str, message: str, fix: str) -> PromptError:
    return PromptError([NOT_WRITTEN.at(Location(file), f"{message} Nothing was written.", fix)])

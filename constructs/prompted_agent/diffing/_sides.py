"""Reads what stands on each side of a comparison: folders, a template or a cdk.out directory."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from prompted_agent._tokens import SOME_TOKEN
from prompted_agent.cases.suite import read_suite
from prompted_agent.cloudformation import assembly_templates, is_assembly, read_document
from prompted_agent.diffing._comparison import Change, compare, compare_prompts
from prompted_agent.diffing._repeats import drop_repeats
from prompted_agent.diffing._revision import open_side
from prompted_agent.diffing._template_view import template_views
from prompted_agent.diffing._view import Alias, Prose, TextDocument, Values, View, as_prose
from prompted_agent.files import Reader, drop_empty
from prompted_agent.findings import Finding, PromptError, UsageError
from prompted_agent.models import look_up
from prompted_agent.prompts import NO_INSTRUCTION, Document, Folder, ReadOptions, find_folders, read_folder
from prompted_agent.targets import Abilities, Spec, build_spec, find_target


class _Side(NamedTuple):
    path: Path
    options: ReadOptions

    @property
    def has_folders(self) -> bool:
        return self.path.is_dir() and not is_assembly(self.path) and any(self.path.iterdir())


def compare_paths(
    old: str, new: str, target: str | None, options: ReadOptions, name: str | None
) -> list[Change]:
    """`name` picks one agent. `target` is for folders, unless the other side shows it."""
    with open_side(old, new, options) as before, open_side(new, old, options) as after:
        return drop_repeats(_compare_sides(_Side(*before), _Side(*after), new, target, name))


def _compare_sides(old: _Side, new: _Side, label: str, target: str | None, name: str | None) -> list[Change]:
    sides, options = (old, new), new.options
    are_folders = [side.has_folders for side in sides]
    if not any(are_folders) and (options.beneath or any(any(table.values()) for table in options.overrides)):
        raise UsageError("--model, --layer and --var are for prompt folders, and neither side is one.")
    if any(are_folders) and any(side.path.is_file() or is_assembly(side.path) for side in sides):
        folder, template = sides if are_folders[0] else sides[::-1]
        pair = _read_folder_and_template(folder.path, template.path, folder.options, name)
        return compare_prompts(*(pair if are_folders[0] else pair[::-1]))
    before, after = (
        _named(
            _read_folders(side.path, target, side.options) if side.has_folders else _deployed(side.path), name
        )
        for side in sides
    )
    if not (before or after):
        called = f" called {name!r}" if name else ""
        raise UsageError(f"Neither side has an agent or a harness{called}. Check the paths and the name.")
    if (
        all(are_folders)
        and any(view.label == "." for view in before[:1] + after[:1])
        and len(before) * len(after) != 1
    ):
        raise UsageError(
            "One side is a prompt folder, and the other a parent of several. Give two of a kind."
        )
    return compare(
        before, [replace(view, label=str(Path(label))) if view.label == "." else view for view in after]
    )


def _deployed(path: Path) -> list[View]:
    if is_assembly(path):
        templates = list(assembly_templates(path))
    else:
        # An empty directory stands for a side that has nothing yet.
        templates = [] if path.is_dir() else [("", read_document(path))]
    documents = [document for _, document in templates]
    return [view for stack, document in templates for view in template_views(document, stack, documents)]


def _read_folders(parent: Path, target: str | None, options: ReadOptions) -> list[View]:
    specs = {path: build_spec(read_folder(path, options), target) for path in find_folders(parent)}
    if not specs:
        raise UsageError(
            f"{parent} holds no prompt folder, and is no cdk.out directory. For a template, give its file."
        )
    # A base that another folder extends shows in that folder, and may be incomplete alone.
    bases = {os.path.realpath(layer) for spec in specs.values() for layer in spec.folder.layers[:-1]}
    return [
        _view_spec(spec, path.relative_to(parent).as_posix(), _view_cases(spec.folder, options.reader))
        for path, spec in specs.items()
        if os.path.realpath(path) not in bases or (spec.folder.instruction and not _list_errors(spec))
    ]


def _read_folder_and_template(
    path: Path, template: Path, options: ReadOptions, name: str | None
) -> tuple[View, View]:
    views = [view for view in _deployed(template) if view.kind != "function"]
    if len(chosen := _named(views, name)) != 1:
        choices = ", ".join(view.label for view in chosen or views) or "none"
        raise UsageError(
            f"A folder is compared with one agent. Choose with --agent. {template} has: {choices}."
        )
    deployed = chosen[0]
    if list(find_folders(path)) != [path]:
        raise UsageError(f"{path} is not itself a prompt folder. Give the folder of {deployed.label}.")
    folder, shown = read_folder(path, options), {}
    if folder.model is None and isinstance(model := deployed.values.get("model"), str):
        # The model is given in code, so the template knows it. The look-up reads ${...} as a token.
        overrides = [*options.overrides, {"model": re.sub(r"\$\{[^}]*\}", SOME_TOKEN, model)}]
        folder, shown = read_folder(path, replace(options, overrides=overrides)), {"model": model}
    abilities = Abilities(supervisor=any(key.startswith("AgentCollaborators") for key in deployed.values))
    view = _view_spec(find_target(deployed.kind).build(folder, abilities), "", {})
    # Which profile `cross_region` chose, only the template can say.
    models = {"model": folder.model} | {f"{step.name}.model": step.model for step in folder.steps.values()}
    for key, bare in models.items():
        profile = look_up(str(deployed.values.get(key)))
        if bare and bare.awaits_region and profile.id == bare.id and profile.prefix not in (None, "global"):
            shown[key] = profile.text
    return replace(view, values=view.values | shown), deployed


def _list_errors(spec: Spec) -> list[Finding]:
    """What keeps a folder from being read. A layer without an instruction can still be compared."""
    # A liftable error leaves the spec whole, and the edit under review may be the one that mends it.
    errors = (found for found in spec.findings if found.severity == "error" and not found._is_liftable)
    return [found for found in errors if found.rule != NO_INSTRUCTION.id]


def _view_spec(spec: Spec, label: str, cases: Values) -> View:
    if errors := _list_errors(spec):
        raise PromptError(errors)
    model = spec.folder.model
    values = drop_empty(model=spec.prompts.model, cross_region=(model and model.awaits_region) or None)
    values |= {name: as_prose(text) for name, text in spec.list_texts().items()} | spec.list_settings()
    bases = {
        each.name: {"description": each.description, "embedding_model": each.embedding_model}
        for each in spec.folder.documents
    }
    # The order of a template's keys shows in no value, but it is part of the alias's digest.
    # A harness's version holds only that it has a base. All else is its gateway's.
    versioned = dict(values), dict(spec.prompts.templates), bases if spec.target == "agent" else list(bases)
    for each in spec.folder.documents:
        values |= {f"{each.name}.{key}": value for key, value in bases[each.name].items()}
        values |= {f"documents/{each.name}/{file.name}": _view_document(file) for file in each.uploads}
    for key, texts in spec.folder.variant_texts.items():
        values |= {f"variants/{key}/{value}": Prose(text) for value, text in texts.items()}
    return View(
        spec.target, label, values | cases, None, None, {"live": Alias("live", None, versioned)}, versioned
    )


def _view_document(file: Document) -> str:
    if not file.is_text:
        return file.digest()
    (document := TextDocument(file.digest())).read = file.read_text
    return document


def _view_cases(folder: Folder, reader: Reader) -> Values:
    suite = read_suite(folder, reader)
    # A file that does not parse shows as that, and not as unchanged.
    unread = {each.file for each in suite.findings if each.severity == "error"} - {
        each.source.file for each in suite.files
    }
    texts = suite.list_texts() | {Path(file).name: "(cannot be read)" for file in unread if file}
    return {f"cases/{name}": Prose(text) for name, text in texts.items()}


def _named(views: list[View], name: str | None) -> list[View]:
    return [view for view in views if name is None or name in (view.label, view.logical_id, view.name)]

"""Reads what stands on each side of a comparison: folders, a template or a cdk.out directory."""

import os
import re
from dataclasses import replace
from pathlib import Path

from prompted_agent._tokens import SOME_TOKEN
from prompted_agent.cloudformation import assembly_templates, is_assembly, read_document
from prompted_agent.diffing._comparison import Change, compare, compare_prompts
from prompted_agent.diffing._template_view import template_views
from prompted_agent.diffing._view import Alias, Prose, View, as_prose
from prompted_agent.files import drop_empty
from prompted_agent.findings import Finding, PromptError, UsageError
from prompted_agent.prompts import NO_INSTRUCTION, ReadOptions, find_folders, read_folder
from prompted_agent.targets import Abilities, Spec, find_target


def compare_paths(old: Path, new: Path, target: str, options: ReadOptions, name: str | None) -> list[Change]:
    """`name` picks one agent. `target` is for folders, unless the other side shows it."""
    paths = old, new
    are_folders = [path.is_dir() and not is_assembly(path) and any(path.iterdir()) for path in paths]
    if not any(are_folders) and any(any(table.values()) for table in options.overrides):
        raise UsageError("--model and --var are for prompt folders, and neither side is one.")
    if any(are_folders) and any(path.is_file() or is_assembly(path) for path in paths):
        folder, template = paths if are_folders[0] else paths[::-1]
        pair = _read_folder_and_template(folder, template, options, name)
        return compare_prompts(*(pair if are_folders[0] else pair[::-1]))
    before, after = (
        _named(_read_folders(path, target, options) if is_folder else _deployed(path), name)
        for path, is_folder in zip(paths, are_folders, strict=True)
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
    return compare(before, [replace(view, label=str(new)) if view.label == "." else view for view in after])


def _deployed(path: Path) -> list[View]:
    if is_assembly(path):
        templates = list(assembly_templates(path))
    else:
        # An empty directory stands for a side that has nothing yet.
        templates = [] if path.is_dir() else [("", read_document(path))]
    documents = [document for _, document in templates]
    return [view for stack, document in templates for view in template_views(document, stack, documents)]


def _read_folders(parent: Path, target: str, options: ReadOptions) -> list[View]:
    specs = {
        path: find_target(target).build(read_folder(path, options), Abilities())
        for path in find_folders(parent)
    }
    if not specs:
        raise UsageError(
            f"{parent} holds no prompt folder, and is no cdk.out directory. For a template, give its file."
        )
    # A base that another folder extends shows in that folder, and may be incomplete alone.
    bases = {os.path.realpath(layer) for spec in specs.values() for layer in spec.folder.layers[:-1]}
    return [
        _view_spec(spec, path.relative_to(parent).as_posix())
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
    view = _view_spec(find_target(deployed.kind).build(folder, abilities), "")
    return replace(view, values=view.values | shown), deployed


def _list_errors(spec: Spec) -> list[Finding]:
    """What keeps a folder from being read. A layer without an instruction can still be compared."""
    return [found for found in spec.findings if found.severity == "error" and found.rule != NO_INSTRUCTION.id]


def _view_spec(spec: Spec, label: str) -> View:
    if errors := _list_errors(spec):
        raise PromptError(errors)
    values = drop_empty(model=spec.prompts.model)
    values |= {name: as_prose(text) for name, text in spec.list_texts().items()} | spec.list_settings()
    # The order of a template's keys shows in no value, but it is part of the alias's digest.
    versioned = dict(values), dict(spec.prompts.templates)
    for key, texts in spec.folder.variant_texts.items():
        values |= {f"variants/{key}/{value}": Prose(text) for value, text in texts.items()}
    return View(spec.target, label, values, None, None, {"live": Alias("live", None, versioned)}, versioned)


def _named(views: list[View], name: str | None) -> list[View]:
    return [view for view in views if name is None or name in (view.label, view.logical_id, view.name)]

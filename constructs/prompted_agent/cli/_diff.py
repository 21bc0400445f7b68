"""`prompted-agent diff`: shows what changed between two folders, templates or cdk.out directories."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from prompted_agent._terminal import one_line, printable
from prompted_agent._tokens import SOME_TOKEN
from prompted_agent.cli._folders import find_folders, folder_request
from prompted_agent.cli._options import add_model_and_target, add_pairs
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._style import Style, paint
from prompted_agent.cloudformation import assembly_templates, is_assembly, read_document
from prompted_agent.diffing import Change, Line, View, compare, compare_prompts, folder_view, template_views
from prompted_agent.findings import PromptError, UsageError
from prompted_agent.prompts import NO_INSTRUCTION, Plan, ReadOptions, load

# GitHub refuses a comment of more than 65,536 characters.
_MAX_MARKDOWN = 60_000
_MARKS = {"-": ("[-", "-]"), "+": ("{+", "+}"), " ": ("", "")}
_STYLES: dict[str, Style] = {"-": "red", "+": "green", " ": "dim", "@": "cyan", "!": "yellow"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = "a prompt folder, a parent of some, a template or a cdk.out directory"
    parser.add_argument("old", type=Path, metavar="OLD", help=kinds)
    parser.add_argument("new", type=Path, metavar="NEW", help="likewise")
    parser.add_argument("--format", choices=("text", "markdown"), default="text")
    parser.add_argument(
        "--agent", metavar="NAME", help="compare only this agent: its logical id, name or folder"
    )
    add_model_and_target(parser)
    add_pairs(parser, "--var", "a variable's value, for both sides")


def run(options: argparse.Namespace) -> int:
    try:
        changes = _changes(options)
    except PromptError as error:
        # Not 1, which would read as "there are differences".
        print(format_findings(error.findings, sys.stderr), file=sys.stderr)
        return 2
    if not changes:
        print("No differences.")
    else:
        print(_markdown(changes) if options.format == "markdown" else _text(changes))
    return int(bool(changes))


def _changes(options: argparse.Namespace) -> list[Change]:
    paths = options.old, options.new
    request = folder_request(options)
    are_folders = [path.is_dir() and not is_assembly(path) and any(path.iterdir()) for path in paths]
    if not any(are_folders) and (options.model or options.var):
        raise UsageError("--model and --var are for prompt folders, and neither side is one.")
    if any(are_folders) and any(path.is_file() or is_assembly(path) for path in paths):
        folder, template = paths if are_folders[0] else paths[::-1]
        pair = _folder_and_template(folder, template, request, options.agent)
        return compare_prompts(*(pair if are_folders[0] else pair[::-1]))
    old, new = (
        _named(_folders(path, request) if is_folder else _deployed(path), options.agent)
        for path, is_folder in zip(paths, are_folders, strict=True)
    )
    if not (old or new):
        called = f" called {options.agent!r}" if options.agent else ""
        raise UsageError(f"Neither side has an agent or a harness{called}. Check the paths and the name.")
    if all(are_folders) and "." in (old and old[0].label, new and new[0].label) and len(old) * len(new) != 1:
        raise UsageError(
            "One side is a prompt folder, and the other a parent of several. Give two of a kind."
        )
    return compare(
        old, [replace(view, label=str(options.new)) if view.label == "." else view for view in new]
    )


def _deployed(path: Path) -> list[View]:
    if is_assembly(path):
        return [
            view for stack, template in assembly_templates(path) for view in template_views(template, stack)
        ]
    # An empty directory stands for a side that has nothing yet.
    return [] if path.is_dir() else list(template_views(read_document(path), ""))


def _folders(parent: Path, request: ReadOptions) -> list[View]:
    plans = {folder: load(folder, request) for folder in find_folders(parent)}
    if not plans:
        raise UsageError(
            f"{parent} holds no prompt folder, and is no cdk.out directory. For a template, give its file."
        )
    # A base that another folder extends shows in that folder, and may be incomplete alone.
    bases = {os.path.realpath(layer) for plan in plans.values() for layer in plan.layers[:-1]}
    return [
        _readable(plan, folder.relative_to(parent).as_posix())
        for folder, plan in plans.items()
        if os.path.realpath(folder) not in bases or (plan.instruction and not _errors(plan))
    ]


def _errors(plan: Plan) -> PromptError | None:
    """What keeps a folder from being read. A layer without an instruction can still be compared."""
    errors = [
        found for found in plan.findings if found.severity == "error" and found.rule != NO_INSTRUCTION.id
    ]
    return PromptError(errors) if errors else None


def _readable(plan: Plan, label: str) -> View:
    if error := _errors(plan):
        raise error
    return folder_view(plan, label)


def _folder_and_template(
    folder: Path, template: Path, request: ReadOptions, name: str | None
) -> tuple[View, View]:
    views = [view for view in _deployed(template) if view.kind != "function"]
    if len(chosen := _named(views, name)) != 1:
        choices = ", ".join(view.label for view in chosen or views) or "none"
        raise UsageError(
            f"A folder is compared with one agent. Choose with --agent. {template} has: {choices}."
        )
    if list(find_folders(folder)) != [folder]:
        raise UsageError(f"{folder} is not itself a prompt folder. Give the folder of {chosen[0].label}.")
    deployed = chosen[0]
    is_supervisor = any(key.startswith("AgentCollaborators") for key in deployed.values)
    request = replace(
        request, target="agent" if deployed.kind == "agent" else "harness", supervisor=is_supervisor
    )
    plan = load(folder, request)
    if plan.model is None and isinstance(model := deployed.values.get("model"), str):
        # The model is given in code, so the template knows it. The look-up reads ${...} as a token.
        marked = re.sub(r"\$\{[^}]*\}", SOME_TOKEN, model)
        plan = load(folder, replace(request, overrides=[*request.overrides, {"model": marked}]))
        view = _readable(plan, "")
        return replace(view, values=view.values | {"model": model}), deployed
    return _readable(plan, ""), deployed


def _named(views: list[View], name: str | None) -> list[View]:
    return [view for view in views if name is None or name in (view.label, view.logical_id, view.name)]


def _text(changes: Sequence[Change]) -> str:
    blocks = []
    for change in changes:
        title = paint(
            f"{change.kind.capitalize()} {one_line(change.label)}: {change.state}", "bold", sys.stdout
        )
        rows = (paint(row, _STYLES[row[0]], sys.stdout) for row in _rows(change))
        blocks.append("\n".join([title, *rows]))
    return "\n\n".join(blocks)


def _markdown(changes: Sequence[Change]) -> str:
    """All that comes from a user is inside code, where neither HTML nor a mention means anything."""
    blocks: list[str] = []
    room = _MAX_MARKDOWN
    for index, change in enumerate(changes):
        if room < 2000:
            blocks.append(f"**{len(changes) - index} more are left out.** `prompted-agent diff` shows them.")
            break
        label = one_line(change.label)[:200]
        ticks = "`" + max(re.findall("`+", label), default="")
        block = f"#### {change.kind.capitalize()} {ticks} {label} {ticks}: {change.state}"
        # Each agent that is still to come keeps some of the room.
        share = max(room // min(len(changes) - index, 4), 1500)
        if body := "\n".join(_rows(change)):
            note = "\n\n**Cut short.** `prompted-agent diff` shows the rest." * (len(body) > share)
            body = body[:share]
            # No row starts with a backtick, so none can close the fence.
            block += f"\n\n```diff\n{body}\n```{note}"
        blocks.append(block)
        room -= len(block)
    return "\n\n".join(blocks)


def _rows(change: Change) -> Iterator[str]:
    """Each row starts with a sign of ours, so no text can pass for a row, a fence or a CI command."""
    yield from (f"! {one_line(effect)}" for effect in change.effects)
    if change.settings:
        yield "@@ settings @@"
    for name, (old, new) in change.settings.items():
        yield f"! {one_line(name)}: {_spelt_out(old)} -> {_spelt_out(new)}"
    for name, lines in change.texts.items():
        yield f"@@ {one_line(name)} @@"
        width = len(str(max(line.number for line in lines)))
        yield from (f"{line.sign} {line.number:{width}} | {_marked(line)}" for line in lines)


def _marked(line: Line) -> str:
    opening, closing = _MARKS[line.sign]
    return "".join(
        opening + _spelt_out(text) + closing if marked else printable(text) for text, marked in line.spans
    )


def _spelt_out(text: str) -> str:
    """A change to a character that cannot be seen would look like no change."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)

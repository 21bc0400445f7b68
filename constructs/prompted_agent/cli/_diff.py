"""`prompted-agent diff`: shows what changed between two folders, templates or cdk.out directories."""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence

from prompted_agent._terminal import one_line, printable
from prompted_agent.cli._options import add_folder_arguments, add_model_and_target, read_options
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._style import Style, paint
from prompted_agent.diffing import Change, Line, compare_paths
from prompted_agent.findings import PromptError

# GitHub refuses a comment of more than 65,536 characters.
_MAX_MARKDOWN = 60_000
_MARKS = {"-": ("[-", "-]"), "+": ("{+", "+}"), " ": ("", "")}
_STYLES: dict[str, Style] = {"-": "red", "+": "green", " ": "dim", "@": "cyan", "!": "yellow"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = "a prompt folder, a parent of some, a template, a cdk.out directory or git:REV[:PATH]"
    parser.add_argument("old", metavar="OLD", help=kinds)
    parser.add_argument("new", metavar="NEW", help="likewise")
    parser.add_argument("--format", choices=("text", "markdown"), default="text")
    parser.add_argument(
        "--agent", metavar="NAME", help="compare only this agent: its logical id, name or folder"
    )
    add_model_and_target(parser)
    add_folder_arguments(parser)


def run(options: argparse.Namespace) -> int:
    try:
        changes = compare_paths(
            options.old, options.new, options.target, read_options(options), options.agent
        )
    except PromptError as error:
        # Not 1, which would read as "there are differences".
        print(format_findings(error.findings, sys.stderr), file=sys.stderr)
        return 2
    if not changes:
        print("No differences.")
    else:
        print(_markdown(changes) if options.format == "markdown" else _text(changes))
    return int(bool(changes))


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

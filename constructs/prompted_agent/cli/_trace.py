"""`prompted-agent trace FILE...`: shows saved traces, or makes a case of them."""

import argparse
import sys
from pathlib import Path

from prompted_agent._terminal import printable
from prompted_agent.cli._trace_view import show_trace
from prompted_agent.files import read_text
from prompted_agent.findings import UsageError
from prompted_agent.runtime import Trace
from prompted_agent.traces import join_turns, parse_trace

_LIMIT = 20_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    help = "a saved trace, as JSON or JSON Lines; for a conversation, a file for each turn, oldest first"
    parser.add_argument("file", nargs="+", metavar="FILE", type=Path, help=help)
    add_instruction_argument(parser)
    parser.add_argument(
        "--save", metavar="DIR", type=Path, help="write the last turn as a case of this folder"
    )
    parser.add_argument("--name", help="for --save: the case's name")
    parser.add_argument("--expect", metavar="SENTENCE", help="for --save: what is true of a right answer")
    help = "for --save: a module with the agent's tools, to list in the case file"
    parser.add_argument("--tools", action="append", default=[], metavar="MODULE|FILE[:FUNCTION]", help=help)
    parser.set_defaults(layer=[], var=[])


def add_instruction_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--instruction",
        metavar="FILE",
        type=Path,
        help="the agent's instruction, to set it apart in a template that is not the service's default",
    )


def read_instruction(options: argparse.Namespace) -> str | None:
    return read_text(options.instruction, limit=_LIMIT) if options.instruction else None


def run(options: argparse.Namespace) -> int:
    given = [str(value or "").strip() for value in (options.save, options.name, options.expect)]
    if (any(given) or options.tools) and not all(given):
        raise UsageError("To write a case, give all of --save DIR, --name NAME and --expect SENTENCE.")
    saved = [(str(file), parse_trace(read_text(file, limit=_LIMIT), str(file))) for file in options.file]
    if options.save:
        _save(join_turns([(file, each.trace) for file, each in saved]), options)
        return 0
    for number, (file, each) in enumerate(saved):
        if len(saved) > 1:
            print("\n" * bool(number) + printable(f"== {file}"))
        show_trace(each.trace, sys.stdout, read_instruction(options))
        if each.skipped_lines:
            print(f"note: lines that are not JSON were skipped: {each.skipped_lines}.", file=sys.stderr)
    return 0


def _save(trace: Trace, options: argparse.Namespace) -> None:
    from prompted_agent.cli._saving import add_case  # which loads all that a local run needs

    name = " ".join(options.name.split())
    path = add_case(
        options.save, options, lambda draft: draft.of_complaint(name, trace, options.expect.strip())
    )
    print(
        printable(
            f"Saved in {path}. The case holds a user's words, and what tools returned to them. Read it, and "
            "take out what is personal, before you commit it."
        )
    )

"""`prompted-agent trace FILE`."""

import argparse
import sys
from pathlib import Path

from prompted_agent.cli._trace_view import show_trace
from prompted_agent.files import read_text
from prompted_agent.traces import parse_trace

_LIMIT = 20_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path, help="a saved trace, as JSON or JSON Lines")
    add_instruction_argument(parser)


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
    saved = parse_trace(read_text(options.file, limit=_LIMIT), str(options.file))
    show_trace(saved.trace, sys.stdout, read_instruction(options))
    if saved.skipped_lines:
        print(f"note: lines that are not JSON were skipped: {saved.skipped_lines}.", file=sys.stderr)
    return 0

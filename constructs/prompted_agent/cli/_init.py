"""`prompted-agent init`: writes a new prompt folder."""

import argparse
from pathlib import Path

from prompted_agent._spelling import suggestion
from prompted_agent._terminal import printable
from prompted_agent.findings import UsageError
from prompted_agent.models import SONNET
from prompted_agent.prompts import (
    ORCHESTRATION,
    STRATEGIES,
    read_strategy,
    strategy_named,
    write_new_files,
)

_INSTRUCTION = """\
You answer questions for the people who use this service.
Be brief and exact, and say so when you do not know.
"""
_SETTINGS = f"""\
# The prefix is the geography that you deploy in: us, eu, jp, au or global.
model = "us.{SONNET}"
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder to write")
    parser.add_argument("--strategy", metavar="NAME", help=f"copy out the parts of: {', '.join(STRATEGIES)}")


def run(options: argparse.Namespace) -> int:
    files = {"instruction.md": _INSTRUCTION, "agent.toml": _SETTINGS}
    if options.strategy is not None:
        strategy = strategy_named(options.strategy)
        if strategy is None:
            raise UsageError(
                f"There is no strategy {options.strategy!r}. {suggestion(options.strategy, STRATEGIES)}"
            )
        files["agent.toml"] += f'strategy = "{strategy}"\n'
        for part, piece in read_strategy(strategy, names_speaker=False).items():
            files[f"{ORCHESTRATION}/{part}.md"] = f"{piece.text}\n"
    for path in write_new_files(options.folder, files):
        print(printable(f"Wrote {path}"))
    return 0

"""`prompted-agent init`: writes a new prompt folder, or a whole CDK app."""

import argparse
import os
import shlex
import subprocess
from pathlib import Path

from prompted_agent._spelling import suggestion
from prompted_agent._terminal import printable
from prompted_agent.findings import UsageError
from prompted_agent.prompts import STRATEGIES, strategy_named, write_new_files
from prompted_agent.scaffolding import AGENT_FOLDER, draft_app, draft_folder, find_origin
from prompted_agent.targets import TARGETS

_NEXT = f"""\
  pip install -r requirements.txt
  prompted-agent check prompts
  pytest --snapshot-update

Then, with AWS credentials:
  prompted-agent chat {AGENT_FOLDER}
  prompted-agent test prompts --record
  prompted-agent test prompts --replay
  npx aws-cdk bootstrap
  npx aws-cdk deploy

To chat and test without AWS, add --base-url URL --model NAME for a model of your own."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder to write")
    parser.add_argument("--strategy", metavar="NAME", help=f"copy out the parts of: {', '.join(STRATEGIES)}")
    parser.add_argument("--app", action="store_true", help="a whole CDK app, with a tool, cases and a test")
    parser.add_argument(
        "--target", choices=TARGETS, help="the service: agent by default, and harness for a new AWS account"
    )


def run(options: argparse.Namespace) -> int:
    strategy = None if options.strategy is None else strategy_named(options.strategy)
    if strategy is None and options.strategy is not None:
        raise UsageError(
            f"There is no strategy {options.strategy!r}. {suggestion(options.strategy, STRATEGIES)}"
        )
    if options.app:
        _start_app(options.folder, strategy, options.target)
    else:
        _write(options.folder, draft_folder(strategy, options.target or "agent"))
    return 0


def _start_app(folder: Path, strategy: str | None, target: str | None) -> None:
    origin = find_origin()
    files = draft_app(strategy, target or "agent", origin, Path(os.path.realpath(folder)).name)
    if os.path.lexists(folder / ".gitignore"):
        del files[".gitignore"]
    _write(folder, files)
    if origin is None:
        print("\nNothing says where this library came from. Write that in requirements.txt.")
    elif origin.startswith("file:"):
        print(
            "\nrequirements.txt takes this library from a path on this machine. Change that before you "
            "share it."
        )
    if target is None:
        print(
            "\nThis app is for Bedrock Agents. A new AWS account has only the harness: use --target harness."
        )
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print(printable(f"\nNext, in a virtual environment:\n  cd {quote([str(folder)])}\n{_NEXT}"))


def _write(folder: Path, files: dict[str, str]) -> None:
    for path in write_new_files(folder, files):
        print(printable(f"Wrote {path}"))

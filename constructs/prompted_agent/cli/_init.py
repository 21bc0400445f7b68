"""`prompted-agent init`: writes a new prompt folder or CDK app, or adds a template or parts to a folder."""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from prompted_agent._spelling import suggestion
from prompted_agent._terminal import printable
from prompted_agent.cli._options import add_folder_arguments, read_options
from prompted_agent.cli._report import format_findings
from prompted_agent.findings import UsageError
from prompted_agent.prompts import (
    ORCHESTRATION,
    STEPS,
    STRATEGIES,
    is_prompt_folder,
    read_folder,
    step_named,
    strategy_named,
    write_new_files,
)
from prompted_agent.runtime import AgentError
from prompted_agent.scaffolding import (
    AGENT_FOLDER,
    Addition,
    draft_app,
    draft_folder,
    draft_parts,
    draft_template,
    find_origin,
    take_template,
)
from prompted_agent.targets import TARGETS, build_spec

if TYPE_CHECKING:
    from prompted_agent.importing import TakenTemplate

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
    help = "the folder to write; with --template or --strategy, it may be a prompt folder already"
    parser.add_argument("folder", type=Path, metavar="DIR", help=help)
    help = "write a whole template to edit, in the format of the folder's model"
    parser.add_argument("--template", action="store_true", help=help)
    parser.add_argument("--step", help=f"for --template: the step (default: {ORCHESTRATION})")
    help = "for --template: take the service's own, from saved get-agent output, or by an agent's id or ARN"
    parser.add_argument("--from", dest="source", metavar="FILE|ID", help=help)
    parser.add_argument("--strategy", metavar="NAME", help=f"copy out the parts of: {', '.join(STRATEGIES)}")
    parser.add_argument("--app", action="store_true", help="a whole CDK app, with a tool, cases and a test")
    parser.add_argument(
        "--target", choices=TARGETS, help="the service: agent by default, and harness for a new AWS account"
    )
    help = "a new folder's model, or the one that code gives to an existing folder"
    parser.add_argument("--model", metavar="ID", help=help)
    add_folder_arguments(parser)


def run(options: argparse.Namespace) -> int:
    _settle_options(options)
    try:
        taken = _fetch_template(options.source, options.step) if options.source else None
    except AgentError as error:
        print(printable(f"prompted-agent init: {error}"), file=sys.stderr)
        return 1
    if (options.template or options.strategy) and not options.app and is_prompt_folder(options.folder):
        _write(options.folder, _draft_addition(options.folder, options, taken), beside_prompts=True)
    else:
        _start(options, taken)
    if taken:
        _explain_taken(taken, options.step)
    if options.template:
        folder = read_folder(options.folder / (AGENT_FOLDER if options.app else ""), read_options(options))
        if findings := build_spec(folder, None).check():
            print(f"\nWhat to look at:\n\n{format_findings(findings, sys.stdout)}")
    return 0


def _settle_options(options: argparse.Namespace) -> None:
    if (given := options.strategy) is not None:
        options.strategy = strategy_named(given)
        if options.strategy is None:
            raise UsageError(f"There is no strategy {given!r}. {suggestion(given, STRATEGIES)}")
    if not options.template and (options.step, options.source) != (None, None):
        raise UsageError("--step and --from go with --template.")
    given = ORCHESTRATION if options.step is None else options.step
    options.step = step_named(given)
    if options.step is None:
        raise UsageError(f"There is no step {given!r}. {suggestion(given, STEPS)}")
    if options.strategy and (options.source or options.step != ORCHESTRATION):
        raise UsageError(
            "--strategy is our own wording of ORCHESTRATION. Leave it out with --from, or another step."
        )
    if options.source == "":
        raise UsageError("--from is empty. Give a file, or an agent's id.")


def _fetch_template(source: str, step: str) -> TakenTemplate:
    from prompted_agent.importing import find_agents, read_template

    return read_template(find_agents(source, None, with_lists=False)[0], step)


def _draft_addition(path: Path, options: argparse.Namespace, taken: TakenTemplate | None) -> Addition:
    read = read_options(options)
    folder = read_folder(path, replace(read, overrides=[*read.overrides, {"target": options.target}]))
    if taken:
        return take_template(folder, options.step, taken.text)
    if options.template:
        return draft_template(folder, options.step, options.strategy)
    return draft_parts(folder, options.strategy)


def _start(options: argparse.Namespace, taken: TakenTemplate | None) -> None:
    """A new folder, or a new app around one."""
    target, model = options.target or "agent", options.model or (taken and taken.model) or None
    strategy, origin = None if options.template else options.strategy, find_origin() if options.app else None
    if options.app:
        files = draft_app(strategy, target, origin, Path(os.path.realpath(options.folder)).name, model)
        if os.path.lexists(options.folder / ".gitignore"):
            del files[".gitignore"]
    else:
        files = draft_folder(strategy, target, model=model)
    notes, below = list[str](), f"{AGENT_FOLDER}/" if options.app else ""
    if options.template:
        # Drafted elsewhere, so that nothing is written unless all of it can be.
        with tempfile.TemporaryDirectory() as scratch:
            write_new_files(Path(scratch), files)
            added, notes = _draft_addition(Path(scratch, below), options, taken)
        files |= {below + name: text for name, text in added.items()}
    _write(options.folder, Addition(files, notes))
    if options.app:
        _explain_app(options.folder, origin, options.target)


def _explain_taken(taken: TakenTemplate, step: str) -> None:
    if taken.is_overridden:
        print(
            f"{step} is overridden on that agent, so this is the agent's own template, and not the service's "
            "default. To take its settings too, use `prompted-agent import`."
        )
    else:
        print(printable(f"This is the service's default for {taken.model or 'that agent'}, as it is."))


def _explain_app(folder: Path, origin: str | None, target: str | None) -> None:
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


def _write(folder: Path, addition: Addition, *, beside_prompts: bool = False) -> None:
    for path in write_new_files(folder, addition.files, beside_prompts=beside_prompts):
        print(printable(f"Wrote {path}"))
    for text in addition.notes:
        print(printable(text))

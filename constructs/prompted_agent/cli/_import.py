"""`prompted-agent import`: writes a prompt folder from an existing agent, and prints the call for it."""

import argparse
import codecs
import os
import sys
from pathlib import Path

from prompted_agent._terminal import printable
from prompted_agent.cli._report import format_findings
from prompted_agent.findings import PromptError, UsageError
from prompted_agent.importing import SavedAgent, convert, find_agents
from prompted_agent.prompts import ReadOptions, read_folder, write_new_files
from prompted_agent.runtime import AgentError
from prompted_agent.targets import TARGETS, build_spec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="FILE|ID",
        help=(
            "a template, a cdk.out directory, saved API output, agentcore-cli's harness file, or an id or ARN"
        ),
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder to write")
    parser.add_argument("--agent", metavar="NAME", help="the logical id or name of one of several agents")
    parser.add_argument("--region", metavar="R", help="the deployed agent's region")
    parser.add_argument(
        "--target", choices=TARGETS, help="the construct to print; by default the source's own"
    )


def run(options: argparse.Namespace) -> int:
    try:
        agent = _chosen(find_agents(options.source, options.region), options.agent)
    except AgentError as error:
        print(printable(f"prompted-agent import: {error}"), file=sys.stderr)
        return 1
    target = options.target or agent.service
    files, source, accepted = convert(agent, target, options.folder)
    # Standard output is Python alone, so that it can be sent to a file.
    for path in write_new_files(options.folder, files):
        print(printable(f"Wrote {path}"), file=sys.stderr)
    # Python reads a file as UTF-8, and a shell may pass our output on in any code page.
    is_safe = codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8" and (
        os.name != "nt" or sys.stdout.isatty()
    )
    print(source if is_safe else source.encode("ascii", "backslashreplace").decode(), flush=True)
    if accepted:
        said = "\nTo keep it as it was, ignore in agent.toml accepts these. Mend each, and take its id out:"
        lines = (printable(f"  {each.rule}: {each.message}") for each in accepted)
        print(said, *dict.fromkeys(lines), sep="\n", file=sys.stderr)
    try:
        folder = read_folder(options.folder, ReadOptions(stand_ins=True))
        findings = build_spec(folder, target).check()
    except PromptError as error:
        findings = list(error.findings)
    if findings:
        print(
            f"\nThe agent is imported as it was. What to look at:\n\n{format_findings(findings, sys.stderr)}",
            file=sys.stderr,
        )
    return 0


def _chosen(agents: list[SavedAgent], name: str | None) -> SavedAgent:
    matching = [agent for agent in agents if name is None or name in agent.names]
    if len(matching) == 1:
        return matching[0]
    problem = f"There are {len(matching)} agents." if matching else f"No agent is called {name!r}."
    choices = ", ".join(agent.names[0] for agent in matching or agents)
    raise UsageError(f"{problem} Choose with --agent, from: {choices}.")

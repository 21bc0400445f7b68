"""`prompted-agent test`: runs the cases of prompt folders, here or on a deployed agent."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from prompted_agent._terminal import printable
from prompted_agent.cases.reports import FORMATS, Row
from prompted_agent.cases.suite import FoundSuite, find_judge, find_suites
from prompted_agent.cli._agents import (
    add_running_arguments,
    check_running_options,
    find_backend,
    is_deployed,
    open_deployed,
    open_local,
    options_for_cases,
)
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._talking import explain, note
from prompted_agent.findings import PromptError, UsageError, has_errors, in_order
from prompted_agent.local.loading import load_tools
from prompted_agent.runtime import AgentClient, AgentError
from prompted_agent.runtime.cases import PlainCase, Subject, run_cases
from prompted_agent.runtime.clients import find_caller


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="DIR", help="a prompt folder, or a parent of some"
    )
    parser.add_argument("--on", metavar="ARN", help="a deployed agent, in place of a local run")
    parser.add_argument("--against", metavar="DIR|ARN", help="run the same cases there too, and compare")
    add_running_arguments(parser)
    parser.add_argument(
        "--judge-model", metavar="ID", help="the model for `judge`; by default the agent's own"
    )
    parser.add_argument("-k", default="", metavar="TEXT", help="only the cases whose name holds this")
    parser.add_argument(
        "--jobs", type=int, default=4, metavar="N", help="attempts at once (default: %(default)s)"
    )
    parser.add_argument("--format", choices=FORMATS, default="text")


def run(options: argparse.Namespace) -> int:
    if not 1 <= options.jobs <= 100:
        raise UsageError(f"--jobs is {options.jobs}. Give a number from 1 to 100.")
    check_running_options(options, runs_a_folder=not (options.on and is_deployed(options.against or "arn:")))
    suites = find_suites(options.folders, options_for_cases(options), options.k)
    findings = in_order(finding for each in suites for finding in each.suite.findings)
    if has_errors(findings):
        _refuse(suites, options)
    if findings:
        print(format_findings(findings, sys.stderr), file=sys.stderr)
    suites = [each for each in suites if each.suite.cases]
    if len(suites) > 1 and (options.on or is_deployed(options.against or "")):
        raise UsageError(f"An ARN is one agent, and {len(suites)} folders have cases. Give one folder.")
    try:
        rows = _run_suites(suites, options)
    except AgentError as error:
        print(f"prompted-agent test: {explain(error)}", file=sys.stderr)
        return 1
    print(FORMATS[options.format](rows))
    if not rows:
        cause = f"has {options.k!r} in its name" if options.k else "was found. Write cases.yaml in the folder"
        print(printable(f"prompted-agent test: No case {cause}."), file=sys.stderr)
    return int(not rows or any(row.verdict.status != "passed" for row in rows))


def _refuse(suites: Sequence[FoundSuite], options: argparse.Namespace) -> NoReturn:
    """With the folder's own findings too, so that one run names all that `check` would."""
    findings = [finding for each in suites for finding in each.suite.findings]
    for found in suites:
        if has_errors(found.suite.findings) and not options.on:
            try:
                open_local(found.path, options, [], found.suite.findings)
            except PromptError as error:
                findings += error.findings
            except AgentError:
                continue  # such as a missing region, which can wait until the cases are sound
    raise PromptError(in_order(findings))


def _run_suites(suites: Sequence[FoundSuite], options: argparse.Namespace) -> list[Row]:
    runs: list[tuple[PlainCase, Subject]] = []
    notes: list[str] = []
    with ExitStack() as clients:
        for found in suites:
            subjects: list[Subject] = []
            for place in _list_places(found, options):
                client = clients.enter_context(_open(place, found, options, notes))
                # One judge for both sides, or a change of model would change the measure too.
                subjects.append(
                    Subject(
                        client,
                        subjects[0].judge
                        if subjects
                        else find_judge(client, options.judge_model, found.model),
                    )
                )
            runs += ((case, subject) for case in found.suite.cases for subject in subjects)
        for text in dict.fromkeys(notes):
            note(text)
        verdicts = iter(run_cases(runs, options.jobs, on_progress=_show_progress))
    if sys.stderr.isatty():
        print("\r" + " " * 40, end="\r", file=sys.stderr)
    cases = (case for found in suites for case in found.suite.cases)
    return [Row(case, next(verdicts), next(verdicts) if options.against else None) for case in cases]


def _list_places(found: FoundSuite, options: argparse.Namespace) -> Iterator[str | Path]:
    """An ARN is text, and a folder a path."""
    yield options.on or found.path
    if options.against:
        yield options.against if is_deployed(options.against) else Path(options.against, found.below)


def _open(place: str | Path, found: FoundSuite, options: argparse.Namespace, notes: list[str]) -> AgentClient:
    if isinstance(place, Path):
        agent = open_local(place, options, load_tools([*options.tools, *found.suite.tools], found.path))
        backend = find_backend(agent)
        if backend.plan.warnings:
            print(format_findings(backend.plan.warnings, sys.stderr), file=sys.stderr)
        if not backend.plan.choice.is_stated:
            notes.append(f"{place}: {backend.plan.choice}")
        notes += backend.list_notes()
        return agent
    has_context = any(case.context for case in found.suite.cases)
    client = open_deployed(place, found.path if has_context else None, options, load_tools(options.tools))
    caller = find_caller(client)
    if caller.prompts.variants and caller.backend.replaces_prompt:
        notes.append(
            f"A case that selects a variant sends the prompt of {found.path}, in place of the deployed one."
        )
    return client


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\r{done} of {total} attempts", end="", file=sys.stderr, flush=True)

"""`prompted-agent test`: runs the cases of prompt folders, here or on a deployed agent."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from prompted_agent._terminal import printable
from prompted_agent.cases.reports import FORMATS, Report, Row
from prompted_agent.cases.suite import MOST_ATTEMPTS, FoundSuite, check_homeless_cases, find_suites
from prompted_agent.cli._agents import (
    add_running_arguments,
    check_running_options,
    is_deployed,
    options_for_cases,
    read_setup,
)
from prompted_agent.cli._contenders import Contenders
from prompted_agent.cli._output import prints_to_stderr
from prompted_agent.cli._report import format_findings
from prompted_agent.cli._talking import explain, note
from prompted_agent.cli._trace_view import write_trace
from prompted_agent.files import Reader
from prompted_agent.findings import PromptError, UsageError, has_errors, in_order
from prompted_agent.local.opening import open_service
from prompted_agent.local.service import LocalService
from prompted_agent.runtime import AgentError
from prompted_agent.runtime.cases import Subject, run_cases


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="DIR", help="a prompt folder, or a parent of some"
    )
    parser.add_argument("--on", metavar="ARN", help="a deployed agent, in place of a local run")
    help = "run the same cases there too, and compare: a folder, an ARN, git:REV, git:REV:PATH or model:ID"
    parser.add_argument("--against", action="append", default=[], metavar="WHAT", help=help)
    help = "further cases, for every folder"
    parser.add_argument("--cases", action="append", default=[], metavar="FILE|package:NAME/PATH", help=help)
    help = "save the model's replies in recordings/, and call it only for those that are not there"
    parser.add_argument("--record", action="store_true", help=help)
    parser.add_argument("--replay", action="store_true", help="answer from recordings/, and call no model")
    add_running_arguments(parser)
    parser.add_argument(
        "--judge-model", metavar="ID", help="the model for `judge`; by default the agent's own"
    )
    parser.add_argument("-k", default="", metavar="TEXT", help="only the cases whose name holds this")
    parser.add_argument(
        "--jobs", type=int, default=4, metavar="N", help="attempts at once (default: %(default)s)"
    )
    help = "for every case, in place of its own number; this finds flaky ones"
    parser.add_argument("--attempts", type=int, metavar="N", help=help)
    parser.add_argument("--trace", action="store_true", help="show the steps of each case that did not pass")
    help = "leave out each sentence of the prompt in turn, and report whether a case notices"
    parser.add_argument("--coverage", action="store_true", help=help)
    parser.add_argument("--format", choices=FORMATS, default="text")
    parser.add_argument("--show-answers", action="store_true", help="also those of the cases that passed")


def run(options: argparse.Namespace) -> int:
    _check_options(options)
    suites = _read_suites(options)
    try:
        with prints_to_stderr():
            report, is_interrupted = _run_suites(suites, options)
    except AgentError as error:
        print(f"prompted-agent test: {explain(error)}", file=sys.stderr)
        return 1
    print(FORMATS[options.format](report))
    if not report.statuses:
        cause = f"has {options.k!r} in its name" if options.k else "was found. Write cases.yaml in the folder"
        cause = "ran, since only or skip leaves out every one" if report.rows else cause
        print(printable(f"prompted-agent test: No case {cause}."), file=sys.stderr)
    return 130 if is_interrupted else int(report.statuses != {"passed"})


def _check_options(options: argparse.Namespace) -> None:
    if not 1 <= options.jobs <= 100:
        raise UsageError(f"--jobs is {options.jobs}. Give a number from 1 to 100.")
    if options.attempts is not None and not 1 <= options.attempts <= MOST_ATTEMPTS:
        raise UsageError(f"--attempts is {options.attempts}. Give a number from 1 to {MOST_ATTEMPTS}.")
    options.against = list(dict.fromkeys(options.against))
    check_running_options(options, runs_a_folder=not (options.on and all(map(is_deployed, options.against))))
    if options.coverage and (options.on or options.inline or options.against):
        raise UsageError(
            "--coverage edits one prompt in a local run. Leave out --on, --inline and --against."
        )
    if options.record and options.replay:
        raise UsageError("Give --record or --replay, not both.")
    if (options.record or options.replay) and (options.inline or _has_an_arn(options)):
        raise UsageError(
            "Recordings hold the model's replies in a local run, which AWS does not pass on. Leave out --on, "
            "--inline and any ARN."
        )


def _has_an_arn(options: argparse.Namespace) -> bool:
    return bool(options.on) or any(map(is_deployed, options.against))


def _read_suites(options: argparse.Namespace) -> list[FoundSuite]:
    suites = find_suites(options.folders, options_for_cases(options), options.k, options.cases)
    findings = in_order(finding for each in suites for finding in each.suite.findings)
    if has_errors(findings):
        _refuse(suites, options)
    if homeless := list(check_homeless_cases(options.folders, Reader(), options.cases)):
        raise PromptError(homeless)
    if findings:
        print(format_findings(findings, sys.stderr), file=sys.stderr)
    chosen = [each for each in suites if each.suite.cases]
    if chosen and not options.k and (idle := [str(each.path) for each in suites if not each.suite.cases]):
        note(f"these folders have no cases, and are not tested: {', '.join(idle)}.")
    if len(chosen) > 1 and _has_an_arn(options):
        raise UsageError(f"An ARN is one agent, and {len(chosen)} folders have cases. Give one folder.")
    return chosen


def _refuse(suites: Sequence[FoundSuite], options: argparse.Namespace) -> NoReturn:
    """With the folder's own findings too, so that one run names all that `check` would."""
    findings = [finding for each in suites for finding in each.suite.findings]
    for found in suites:
        if has_errors(found.suite.findings) and not options.on:
            try:
                open_service(read_setup(found.path, options, []), of_cases=found.suite.findings)
            except PromptError as error:
                findings += (each for each in error.findings if each.rule != "model-missing")
            except AgentError:
                continue  # such as a missing region, which can wait until the cases are sound
    raise PromptError(in_order(findings))


def _run_suites(suites: Sequence[FoundSuite], options: argparse.Namespace) -> tuple[Report, bool]:
    """The report, and whether Ctrl-C has cut it short."""
    with ExitStack() as stack:
        contenders = Contenders(options, stack)
        opened = [(found, contenders.open(found)) for found in suites]
        for text in dict.fromkeys(contenders.notes):
            note(text)
        by_folder = _run_cases(opened, options)
        rows = [row for each in by_folder for row in each]
        own = options.on or (str(options.folders[0]) if len(options.folders) == 1 else "now")
        report = Report(
            rows, own, options.against, options.show_answers, write_trace if options.trace else None
        )
        if options.coverage and report.statuses == {"passed"}:
            from prompted_agent.cli._coverage import measure_coverage

            pairs = zip(opened, by_folder, strict=True)
            folders = [(found.path, tested, each) for (found, (tested, *_)), each in pairs if tested]
            coverage, is_interrupted = measure_coverage(folders, options)
            return replace(report, coverage=coverage), is_interrupted
    if options.coverage and report.statuses:
        note("coverage is measured only once every case passes.")
    return report, False


def _run_cases(
    opened: Sequence[tuple[FoundSuite, Sequence[Subject | None]]], options: argparse.Namespace
) -> list[list[Row]]:
    """The rows of each folder."""
    suites = [
        ([case.with_attempts(options.attempts or case.attempts) for case in found.suite.cases], subjects)
        for found, subjects in opened
    ]
    runs = [
        (case, subject) for cases, subjects in suites for case in cases for subject in subjects if subject
    ]
    reached = run_cases(runs, options.jobs, on_progress=_show_progress)
    if sys.stderr.isatty():
        print("\r" + " " * 40, end="\r", file=sys.stderr)
    # Not after a run that broke off, since a renamed case may not have its new file.
    if options.record and not options.k and all(each.status != "error" for each in reached):
        for found, subjects in opened:
            _remove_unused_recordings(found, subjects)
    verdicts = iter(reached)
    return [
        [
            Row(case, next(verdicts), [next(verdicts) if each else None for each in subjects[1:]])
            for case in cases
        ]
        for cases, subjects in suites
    ]


def _remove_unused_recordings(found: FoundSuite, subjects: Sequence[Subject | None]) -> None:
    files = [file.source.file for file in found.suite.files]
    for service in (subject.service for subject in subjects if subject):
        if isinstance(service, LocalService) and service.plan.player:
            for text in service.plan.player.shelf.remove_others(found.suite.cases, files):
                note(text)


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\r{done} of {total} attempts", end="", file=sys.stderr, flush=True)

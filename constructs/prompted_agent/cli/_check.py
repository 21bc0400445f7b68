"""`prompted-agent check`: names every mistake in prompt folders."""

import argparse
import sys
from pathlib import Path

from prompted_agent.cli import _report
from prompted_agent.cli._options import add_folder_arguments, add_model_and_target, add_region, read_options
from prompted_agent.cli._output import prints_to_stderr
from prompted_agent.findings import has_errors
from prompted_agent.targets import check_folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="DIR", help="a prompt folder, or a parent of some"
    )
    add_model_and_target(parser)
    add_region(parser)
    add_folder_arguments(parser)
    help = "a rule of your own, or a list of them, as a construct's checks= takes"
    parser.add_argument("--checks", action="append", default=[], metavar="MODULE:FUNCTION", help=help)
    parser.add_argument("--format", choices=("text", "json", "github"), default="text")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")


def run(options: argparse.Namespace) -> int:
    with prints_to_stderr():
        checks = []
        if options.checks:
            from prompted_agent.local.loading import load_checks

            checks = load_checks(options.checks)
        folders, findings = check_folders(
            options.folders, options.target, read_options(options), options.region, checks
        )
    if options.format == "json":
        print(_report.as_json(findings))
    elif options.format == "github":
        print(_report.as_github(findings), end="\n" if findings else "")
    else:
        print(_report.format_findings(findings, sys.stdout), end="\n\n" if findings else "")
        errors = sum(found.severity == "error" for found in findings)
        counts = ((folders, "folder"), (errors, "error"), (len(findings) - errors, "warning"))
        print(
            "Checked {}: {}, {}.".format(*(f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts))
        )
    return int(has_errors(findings) or (options.strict and bool(findings)))

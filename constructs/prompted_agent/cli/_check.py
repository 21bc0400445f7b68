"""`prompted-agent check`: names every mistake in prompt folders."""

import argparse
import re
import sys
from pathlib import Path

from prompted_agent.cli import _report
from prompted_agent.cli._options import add_model_and_target, read_options
from prompted_agent.findings import UsageError, has_errors
from prompted_agent.targets import check_folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="DIR", help="a prompt folder, or a parent of some"
    )
    add_model_and_target(parser)
    parser.add_argument("--region", metavar="R", help="the stack's region, to check inference profiles")
    parser.add_argument("--format", choices=("text", "json", "github"), default="text")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")


def run(options: argparse.Namespace) -> int:
    if options.region is not None and not re.fullmatch(r"[a-z]{2,4}(-[a-z]+)+-\d", options.region):
        raise UsageError(f"--region is {options.region!r}. Give a region's code, such as us-east-1.")
    folders, findings = check_folders(options.folders, options.target, read_options(options), options.region)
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

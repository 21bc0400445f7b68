"""`prompted-agent check`: names every mistake in prompt folders."""

from __future__ import annotations

import argparse
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from prompted_agent.checks import run_checks
from prompted_agent.cli import _report
from prompted_agent.cli._folders import find_folders, folder_request
from prompted_agent.cli._options import add_model_and_target
from prompted_agent.findings import Finding, PromptError, UsageError, has_errors, in_order
from prompted_agent.prompts import NO_INSTRUCTION, load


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
    # With no instruction to be found, checking the folder itself says what is missing.
    folders = list(
        dict.fromkeys(found for given in options.folders for found in list(find_folders(given)) or [given])
    )
    request = folder_request(options)
    findings: list[Finding] = []
    bases: set[str] = set()
    for folder in folders:
        try:
            plan = load(folder, request)
            if folder not in options.folders:
                plan.findings = list(map(_as_layer, plan.findings))
            findings += run_checks(plan, region=options.region)
            bases.update(map(os.path.realpath, plan.layers[:-1]))
        except PromptError as error:
            findings += error.findings
    # A base that another folder extends is judged as part of that folder, and may be incomplete alone.
    findings = in_order(
        found
        for found in findings
        if not (found.rule == NO_INSTRUCTION.id and os.path.realpath(found.file or "") in bases)
    )
    if options.format == "json":
        print(_report.as_json(findings))
    elif options.format == "github":
        print(_report.as_github(findings), end="\n" * bool(findings))
    else:
        print(_report.format_findings(findings, sys.stdout), end="\n\n" * bool(findings))
        errors = sum(found.severity == "error" for found in findings)
        counts = ((len(folders), "folder"), (errors, "error"), (len(findings) - errors, "warning"))
        print(
            "Checked {}: {}, {}.".format(*(f"{count} {noun}{'s' * (count != 1)}" for count, noun in counts))
        )
    return int(has_errors(findings) or (options.strict and bool(findings)))


def _as_layer(finding: Finding) -> Finding:
    """A folder that was found, not named, may be a layer that code puts over another."""
    if finding.rule != NO_INSTRUCTION.id:
        return finding
    fix = f'{finding.fix} If this is only a layer, set ignore = ["{finding.rule}"].'
    return replace(finding, severity="warning", fix=fix)

"""Checks every prompt folder below some paths."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from prompted_agent.findings import Finding, PromptError, has_errors, in_order
from prompted_agent.prompts import (
    NO_INSTRUCTION,
    UNUSED_VARIABLE,
    Folder,
    ReadOptions,
    find_folders,
    read_folder,
)
from prompted_agent.targets._choice import build_spec, check_recorded_target
from prompted_agent.targets._spec import Spec
from prompted_agent.targets._team_rules import Check, run_team_rules


def check_folders(
    paths: Sequence[Path],
    target: str | None,
    options: ReadOptions,
    region: str | None,
    checks: Sequence[Check],
) -> tuple[int, list[Finding]]:
    """How many folders there are, and their findings."""
    # With no instruction to be found, checking the folder itself says what is missing.
    found = dict.fromkeys(each for path in paths for each in list(find_folders(path)) or [path])
    results: dict[Path, list[Finding]] = {}
    bases: set[str] = set()
    for path in found:
        try:
            folder = read_folder(path, options)
        except PromptError as error:
            results[path] = list(error.findings)
            continue
        if path not in paths:
            folder = replace(folder, findings=tuple(map(_as_layer, folder.findings)))
        spec = build_spec(folder, target)
        others = [*_check_cases(folder, options), *_check_by_team(spec, checks, options)]
        others += check_recorded_target(folder, target, runs=False)
        results[path] = spec.check(region, others=others)
        bases.update(map(os.path.realpath, folder.layers[:-1]))

    def stands(finding: Finding, path: Path) -> bool:
        if finding.rule == UNUSED_VARIABLE.id and finding.file == options.caller.file:
            return all(finding in each for each in results.values())  # one --var serves every folder
        # A base that another folder extends is judged as part of that folder, and may be incomplete alone.
        return (
            finding.rule not in (NO_INSTRUCTION.id, UNUSED_VARIABLE.id) or os.path.realpath(path) not in bases
        )

    return len(found), in_order(each for path in results for each in results[path] if stands(each, path))


def _check_by_team(spec: Spec, checks: Sequence[Check], options: ReadOptions) -> Iterator[Finding]:
    """As in a construct, a team's rules see only an agent that is whole."""
    if checks and spec.folder.instruction and not has_errors(spec.findings):
        for finding in run_team_rules(checks, spec.prompts, options.caller):
            yield finding if finding.file else replace(finding, file=spec.folder.where.file, line=None)


def _check_cases(folder: Folder, options: ReadOptions) -> Sequence[Finding]:
    if not folder.may_have_cases:
        return ()
    from prompted_agent.cases.suite import read_suite

    return read_suite(folder, options.reader).findings


def _as_layer(finding: Finding) -> Finding:
    """A folder that was found, not named, may be a layer that code puts over another."""
    if finding.rule != NO_INSTRUCTION.id:
        return finding
    fix = f'{finding.fix} If this is only a layer, set ignore = ["{finding.rule}"].'
    return replace(finding, severity="warning", fix=fix)

"""Checks every prompt folder below some paths."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prompted_agent.findings import Finding, PromptError, in_order
from prompted_agent.prompts import NO_INSTRUCTION, Folder, ReadOptions, find_folders, read_folder
from prompted_agent.targets._spec import Abilities, find_target


def check_folders(
    paths: Sequence[Path], target: str, options: ReadOptions, region: str | None
) -> tuple[int, list[Finding]]:
    """How many folders there are, and their findings."""
    # With no instruction to be found, checking the folder itself says what is missing.
    found = dict.fromkeys(each for path in paths for each in list(find_folders(path)) or [path])
    findings: list[Finding] = []
    bases: set[str] = set()
    for path in found:
        try:
            folder = read_folder(path, options)
        except PromptError as error:
            findings += error.findings
            continue
        if path not in paths:
            folder = replace(folder, findings=tuple(map(_as_layer, folder.findings)))
        findings += (
            find_target(target).build(folder, Abilities()).check(region, others=_check_cases(folder, options))
        )
        bases.update(map(os.path.realpath, folder.layers[:-1]))
    # A base that another folder extends is judged as part of that folder, and may be incomplete alone.
    return len(found), in_order(
        finding
        for finding in findings
        if not (finding.rule == NO_INSTRUCTION.id and os.path.realpath(finding.file or "") in bases)
    )


def _check_cases(folder: Folder, options: ReadOptions) -> Sequence[Finding]:
    if not folder.case_files:
        return ()
    from prompted_agent.cases.suite import read_suite

    return read_suite(folder, options.reader).findings


def _as_layer(finding: Finding) -> Finding:
    """A folder that was found, not named, may be a layer that code puts over another."""
    if finding.rule != NO_INSTRUCTION.id:
        return finding
    fix = f'{finding.fix} If this is only a layer, set ignore = ["{finding.rule}"].'
    return replace(finding, severity="warning", fix=fix)

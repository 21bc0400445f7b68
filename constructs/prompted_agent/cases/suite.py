"""All the cases of a folder. Internal: `check` imports it only where a folder has some."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from prompted_agent._spelling import nearest
from prompted_agent.cases._reading import INVALID_CASE, CaseFile, explain_foreign_file
from prompted_agent.files import Reader
from prompted_agent.findings import Finding, Location, PromptError
from prompted_agent.models import ModelRef, list_profiles
from prompted_agent.prompts import Folder, ReadOptions, find_folders, read_folder
from prompted_agent.runtime import AgentClient
from prompted_agent.runtime.cases import Judge, PlainCase, choose_judge
from prompted_agent.runtime.clients import find_caller
from prompted_agent.runtime.prompts import context_values


@dataclass(frozen=True)
class Suite:
    cases: Sequence[PlainCase]
    tools: Sequence[str]  # for local runs. They are only named here.
    findings: Sequence[Finding]


def read_suite(folder: Folder, reader: Reader) -> Suite:
    files: list[CaseFile] = []
    findings: list[Finding] = []
    for path in folder.case_files:
        source = None
        try:
            files.append(CaseFile(source := reader.read(path)))
        except PromptError as error:
            is_ours = source is None or re.search(r"(?m)^\W{0,2}(cases|tools)\W?\s*:", source.text)
            findings += error.findings if is_ours else [explain_foreign_file(str(path))]
    cases = [case for file in files for case in file.cases]
    findings += [*(finding for file in files for finding in file.findings), *_check_together(cases, folder)]
    return Suite(cases, list(dict.fromkeys(name for file in files for name in file.tools)), findings)


def _check_together(cases: Sequence[PlainCase], folder: Folder) -> Iterator[Finding]:
    names: set[str] = set()
    for case in cases:
        where = Location(case.file, case.line)
        if case.name in names:
            yield INVALID_CASE.at(
                where, f"Two cases are named {case.name}.", "Give each its own name.", certain=False
            )
        names.add(case.name)
        for key in case.context:
            if key not in folder.variants and (meant := nearest(key, folder.variants)):
                yield INVALID_CASE.at(
                    where, f"{key} selects no variant.", f"Did you mean {meant}?", certain=False
                )
        for key, value in context_values(folder.variant_texts, case.context).items():
            if value not in folder.variants[key] and (meant := nearest(value, folder.variants[key])):
                yield INVALID_CASE.at(
                    where, f"{key}: {value} selects no variant.", f"Did you mean {meant}?", certain=False
                )


class FoundSuite(NamedTuple):
    path: Path
    below: Path  # its place under the path that was given
    model: ModelRef | None
    suite: Suite


def find_suites(paths: Sequence[Path], options: ReadOptions, wanted: str) -> list[FoundSuite]:
    """Of each folder at or below the paths, the cases whose name holds `wanted`."""
    suites = []
    for path, given in {each: top for top in paths for each in list(find_folders(top)) or [top]}.items():
        folder = read_folder(path, options)
        suite = read_suite(folder, options.reader)
        cases = [case for case in suite.cases if wanted.casefold() in case.name.casefold()]
        suites.append(FoundSuite(path, path.relative_to(given), folder.model, replace(suite, cases=cases)))
    return suites


def find_judge(client: AgentClient, named: str | None, model: ModelRef | None) -> Judge | None:
    """`model` is the folder's. Under `cross_region` it is called as the agent's region calls it."""
    region = find_caller(client).backend.region
    if model and model.awaits_region and region:
        model = next(iter(list_profiles(model, region)), model)
    return choose_judge(client, named, model.text if model else None)

"""All the cases of a folder. Internal: `check` imports it only where a folder has some."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import NamedTuple

from prompted_agent.cases._files import CaseSource, find_further_files, looks_like_cases
from prompted_agent.cases._reading import INVALID_CASE, CaseFile
from prompted_agent.checks import drop_ignored
from prompted_agent.files import Reader
from prompted_agent.findings import Finding, Location, PromptError, in_order
from prompted_agent.models import ModelRef, list_profiles
from prompted_agent.prompts import Folder, ReadOptions, find_folders, find_yaml_below, read_folder
from prompted_agent.runtime.cases import Judge, PlainCase, Subject, judge_by_converse

__all__ = [
    "CaseSource",
    "FoundSuite",
    "Suite",
    "check_homeless_cases",
    "find_judge",
    "find_suites",
    "read_suite",
]


@dataclass(frozen=True)
class Suite:
    cases: Sequence[PlainCase]
    tools: Sequence[str]  # for local runs. They are only named here.
    findings: Sequence[Finding]


def read_suite(
    folder: Folder,
    reader: Reader,
    further: CaseSource | Sequence[CaseSource] = (),
    where: Location | None = None,
) -> Suite:
    """The folder's own cases, and then those of the `further` sources, which were named at `where`."""
    files: list[CaseFile] = []
    findings: list[Finding] = []
    named: list[Traversable] = []
    try:
        named += find_further_files(further, where or Location())
    except PromptError as error:
        findings += error.findings
    paths = [*folder.case_files, *_keep_cases(folder.other_yaml_files, reader), *named]
    for path in {os.path.realpath(str(path)): path for path in paths}.values():
        source = None
        try:
            files.append(CaseFile(source := reader.read(path), folder.variant_texts))
        except PromptError as error:
            # JSON that cannot be read as text is some tool's data.
            is_ours = looks_like_cases(source.text) if source else not path.name.endswith(".json")
            findings += error.findings if is_ours or path in named else [_explain_foreign_file(path)]
    findings += (finding for file in files for finding in file.findings)
    cases, names = [], Counter[str]()
    for case in (case for file in files for case in file.cases):
        if names[case.name]:
            message, fix = f"Two cases are named {case.name}.", "Give each its own name."
            findings.append(INVALID_CASE.at(Location(case.file, case.line), message, fix, certain=False))
        cases.append(replace(case, namesakes=names[case.name]))
        names[case.name] += 1
    tools = list(dict.fromkeys(name for file in files for name in file.tools))
    return Suite(cases, tools, in_order(drop_ignored(findings, folder)))


def _keep_cases(files: Iterable[Traversable], reader: Reader) -> Iterator[Traversable]:
    """Such as evals.yaml or tests/cases.yaml. What is in a file tells it from an OpenAPI schema."""
    for path in files:
        try:
            text = reader.read(path).text
        except PromptError:
            continue
        if looks_like_cases(text, for_sure=True):
            yield path


def _explain_foreign_file(path: Traversable) -> Finding:
    message = "This has no key cases, so it is not read as cases."
    fix = "Put the list under cases:. If this is another tool's file, ignore this rule in agent.toml."
    return INVALID_CASE.at(Location(str(path), 1), message, fix, certain=False)


class FoundSuite(NamedTuple):
    path: Path
    top: Path  # the path that was given
    folder: Folder
    suite: Suite

    @property
    def below(self) -> Path:
        return self.path.relative_to(self.top)


def find_suites(
    paths: Sequence[Path], options: ReadOptions, wanted: str, further: Sequence[str]
) -> list[FoundSuite]:
    """Of each folder at or below the paths, the cases whose name holds `wanted`."""
    suites = []
    for path, given in {each: top for top in paths for each in list(find_folders(top)) or [top]}.items():
        folder = read_folder(path, options)
        suite = read_suite(folder, options.reader, further, Location("command line"))
        cases = [case for case in suite.cases if wanted.casefold() in case.name.casefold()]
        suites.append(FoundSuite(path, given, folder, replace(suite, cases=cases)))
    return suites


def check_homeless_cases(paths: Sequence[Path], reader: Reader, further: Sequence[str]) -> Iterator[Finding]:
    """Cases below the paths that are in no prompt folder, and so would never run."""
    named = {os.path.realpath(str(each)) for each in find_further_files(further, Location("command line"))}
    parents = (path for path in paths if list(find_folders(path)) not in ([], [path]))
    for file in _keep_cases(find_yaml_below(parents), reader):
        if os.path.realpath(str(file)) not in named:
            message = "These cases are in no prompt folder, so they would not run."
            fix = (
                "Put instruction.md beside them, or give them as --cases. To leave them out, start the name "
                "of the file or its folder with an underscore."
            )
            yield INVALID_CASE.at(Location(str(file), 1), message, fix)


def find_judge(subject: Subject, named: str | None, model: ModelRef | None) -> Judge | None:
    """A local run is judged where it runs. Anything else is judged on Bedrock, in the agent's region.

    `model` is the folder's.
    """
    if own := subject.service.make_judge(named):
        return own
    region = subject.caller.backend.region
    if model and model.awaits_region and region:
        model = next(iter(list_profiles(model, region)), model)
    id = named or (model and model.text)
    return judge_by_converse(id, region) if id else None

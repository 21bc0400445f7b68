"""All the cases of a folder. Internal: `check` imports it only where a folder has some."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources.abc import Traversable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from prompted_agent.cases._files import CaseSource, find_further_files, looks_like_cases
from prompted_agent.cases._reading import MOST_ATTEMPTS, CaseFile
from prompted_agent.cases._values import INVALID_CASE
from prompted_agent.checks import drop_ignored
from prompted_agent.files import Reader, dump_yaml
from prompted_agent.findings import Finding, Location, PromptError, in_order
from prompted_agent.models import ModelRef, list_profiles
from prompted_agent.prompts import Folder, ReadOptions, find_folders, find_yaml_below, read_folder
from prompted_agent.runtime.cases import Judge, PlainCase, Subject, judge_by_converse

__all__ = [
    "MOST_ATTEMPTS",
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
    files: Sequence[CaseFile]

    def list_texts(self) -> dict[str, str]:
        """For `diff` and snapshots: each case as it is written, without comments or line numbers."""
        texts: dict[str, str] = {}
        for name, written in (each for file in self.files for each in file.list_written()):
            free = (name if number == 1 else f"{name} ({number})" for number in count(1))
            texts[next(each for each in free if each not in texts)] = dump_yaml(written).rstrip("\n")
        return texts


def read_suite(
    folder: Folder,
    reader: Reader,
    further: CaseSource | Sequence[CaseSource] = (),
    where: Location | None = None,
) -> Suite:
    """The folder's own cases, those of the `further` sources that were named at `where`, and locked ones."""
    files: list[CaseFile] = []
    findings: list[Finding] = []
    named: list[Traversable] = []
    tools: list[str] = []
    try:
        named += find_further_files(further, where or Location())
    except PromptError as error:
        findings += error.findings
    layers = {str(file): folder.layers[lock.level] for lock in folder.locks for file in lock.case_files}
    named += (file for lock in folder.locks for file in lock.case_files)
    paths = [*folder.case_files, *_keep_cases(folder.other_yaml_files, reader), *named]
    for path in {os.path.realpath(str(path)): path for path in paths}.values():
        source = None
        try:
            files.append(CaseFile(source := reader.read(path), folder.variant_texts))
            tools += (
                _locate_tool(name, layers.get(str(path), folder.layers[-1]), folder)
                for name in files[-1].tools
            )
        except PromptError as error:
            # JSON that cannot be read as text is some tool's data.
            is_ours = looks_like_cases(source.text) if source else not path.name.endswith(".json")
            findings += error.findings if is_ours or path in named else [_explain_foreign_file(path)]
    findings += (finding for file in files for finding in file.findings)
    cases = _tell_apart([case for file in files for case in file.cases])
    for case in (case for case in cases if case.namesakes):
        message, fix = f"Two cases are named {case.name}.", "Give each its own name."
        findings.append(INVALID_CASE.at(Location(case.file, case.line), message, fix, certain=False))
    return Suite(cases, list(dict.fromkeys(tools)), in_order(drop_ignored(findings, folder)), files)


def _locate_tool(name: str, layer: str, folder: Folder) -> str:
    """A locked file's module is its own layer's, so that a folder above cannot put another in its place."""
    is_there = layer != folder.layers[-1] and Path(layer, re.sub(r"(?<=\.py):\w+$", "", name)).is_file()
    return str(Path(layer, name).absolute()) if is_there else name


def _tell_apart(cases: Sequence[PlainCase]) -> list[PlainCase]:
    """A second x is "x (2)", unless a case has that name by itself."""
    fold = partial(unicodedata.normalize, "NFC")
    taken, latest, result = {fold(case.name) for case in cases}, dict[str, int](), []
    for case in cases:
        if (name := fold(case.name)) in latest:
            number = next(each for each in count(latest[name] + 1) if f"{name} ({each + 1})" not in taken)
            case = replace(case, namesakes=number)
        latest[name] = case.namesakes
        result.append(case)
    return result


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
    tops = {each: top for top in paths for each in list(find_folders(top)) or [top]}
    folders = {path: read_folder(path, options) for path in tops}
    bases = {os.path.realpath(layer) for folder in folders.values() for layer in folder.layers[:-1]}
    for path, folder in folders.items():
        # Its locked cases run in the folders above it.
        is_only_a_layer = os.path.realpath(path) in bases and not (folder.instruction and folder.model)
        locked = {str(file) for lock in folder.locks for file in lock.case_files if is_only_a_layer}
        suite = read_suite(folder, options.reader, further, Location("command line"))
        cases = [
            case
            for case in suite.cases
            if wanted.casefold() in case.name.casefold() and case.file not in locked
        ]
        if cases or not locked or suite.findings:
            suites.append(FoundSuite(path, tops[path], folder, replace(suite, cases=cases)))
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

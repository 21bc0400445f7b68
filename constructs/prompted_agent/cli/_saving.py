"""Adds a case to a folder, for `chat` and `trace`."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from prompted_agent.cases.drafting import Draft
from prompted_agent.cases.saving import save_case
from prompted_agent.cases.suite import FoundSuite, read_suite
from prompted_agent.cli._agents import options_for_cases
from prompted_agent.cli._known_tools import KnownTools
from prompted_agent.cli._talking import note
from prompted_agent.findings import UsageError
from prompted_agent.local.loading import load_tools
from prompted_agent.prompts import read_folder


def add_case(path: Path, options: argparse.Namespace, write: Callable[[Draft], dict[str, Any]]) -> Path:
    """Returns the file that took it. After a `UsageError` or a `PromptError`, nothing has changed."""
    read = options_for_cases(options)
    folder = read_folder(path, read)
    if not (folder.instruction or folder.settings_files):
        raise UsageError(f"{path} is not a prompt folder. Give the one that holds the agent's instruction.")
    suite = read_suite(folder, read.reader)
    known = KnownTools(FoundSuite(path, path, folder, suite), load_tools(options.tools, path))
    draft = Draft(known.names if known.has_servers else None, known.of_client)
    case = write(draft)
    if any(each.name == case["name"] for each in suite.cases):
        raise UsageError(f"There is a case named {case['name']} already. Choose another name.")
    files = [Path(str(file)) for file in folder.case_files]
    try:
        saved = save_case(path, files, case, [each for each in options.tools if each not in suite.tools])
    except OSError as error:
        raise UsageError(f"{error.filename or path} cannot be written: {error.strerror}.") from None
    for text in draft.notes:
        note(text)
    if unlisted := sorted(draft.scripted.difference(known.names)):
        note(f"a local run has to offer {', '.join(unlisted)}. List its module under tools: in {saved}.")
    return saved

"""Imports what `--tools`, `--checks` and a case file's `tools` name. Internal."""

from __future__ import annotations

import inspect
import re
import traceback
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from prompted_agent._call_site import code_location
from prompted_agent._spelling import suggestion
from prompted_agent.findings import Finding, UsageError
from prompted_agent.local._neighbours import open_directory
from prompted_agent.targets import Check, Prompts
from prompted_agent.tools import McpServer


def load_tools(names: Iterable[str], folder: Path | None = None) -> list[Any]:
    """Each name is MODULE or FILE, with or without :NAME. A file may also be in `folder`."""
    tools: list[Any] = []
    for name in names:
        module, value = import_named(name, folder)
        if value is None:
            value = [
                each for each in vars(module).values() if isinstance(each, McpServer) or _is_handler(each)
            ]
            if not value:
                raise UsageError(
                    f"{name} has no tool_handler(...) and no McpServer. Name a function, as {name}:FUNCTION."
                )
        tools += (
            each for each in (value if isinstance(value, list | tuple) else [value]) if each not in tools
        )
    return tools


def load_case_tools(names: Iterable[str], folder: Path) -> list[Any]:
    """Those that a folder's cases list. A file in the folder wins over one in the working directory."""
    in_folder = {name: folder / re.sub(r"(?<=\.py):\w+$", "", name) for name in names}
    return load_tools(
        str(folder / name) if file.suffix == ".py" and file.is_file() else name
        for name, file in in_folder.items()
    )


def load_checks(names: Iterable[str]) -> list[Check]:
    """Each name is MODULE:NAME or FILE:NAME, of a rule or a list of rules."""
    checks: list[Check] = []
    for name in names:
        value = import_named(name)[1]
        for rule in value if isinstance(value, list | tuple) else [value]:
            if not callable(rule):
                raise UsageError(f"--checks {name} is not a function. Give MODULE:FUNCTION.")
            checks.append(partial(_run_check, name, rule))
    return checks


def _run_check(name: str, rule: Check, prompts: Prompts) -> list[Finding]:
    try:
        return list(rule(prompts) or ())
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[1:2]
        raise UsageError(f"The rule {name} failed{_spell_failure(frames, error)}") from None


def _spell_failure(frames: Sequence[traceback.FrameSummary], error: BaseException) -> str:
    at = f" at {code_location(frames[0].filename, frames[0].lineno or 1)}" if frames else ""
    return f"{at}: {type(error).__name__}: {error}"


def import_named(name: str, folder: Path | None = None) -> tuple[ModuleType, Any]:
    """The module, and what :NAME names in it, if that is given."""
    place, attribute = (
        found.groups() if (found := re.fullmatch(r"(.+):([A-Za-z_]\w*)", name)) else (name, None)
    )
    file = None
    if place.endswith(".py"):
        file = next(
            (each.resolve() for each in (Path(place), Path(folder or "", place)) if each.is_file()), None
        )
        if file is None:
            raise UsageError(f"There is no file {place}. A path starts at the working directory.")
    working = open_directory(Path.cwd().resolve())
    try:
        module = open_directory(file.parent).import_file(file) if file else working.import_module(place)
    except (Exception, SystemExit) as error:
        frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == "<module>"]
        raise UsageError(f"Importing {name} failed{_spell_failure(frames, error)}") from None
    if attribute and not hasattr(module, attribute):
        public = [key for key, each in vars(module).items() if callable(each) and not key.startswith("_")]
        raise UsageError(f"{place} has no {attribute}. {suggestion(attribute, public)}")
    return module, getattr(module, attribute) if attribute else None


def _is_handler(value: object) -> bool:
    return inspect.isfunction(value) and hasattr(value, "functions")

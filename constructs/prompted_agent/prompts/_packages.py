"""Finds a layer inside an installed package, as `package:NAME/PATH` names it."""

from __future__ import annotations

from importlib.machinery import PathFinder
from importlib.resources import files
from importlib.resources.abc import Traversable
from importlib.util import find_spec, module_from_spec
from pathlib import Path

from prompted_agent.files import UNREADABLE
from prompted_agent.findings import Location, PromptError

PACKAGE = "package:"


def find_in_package(address: str, where: Location, *, may_be_a_file: bool = False) -> Traversable:
    """None of the package's code runs: it may well load the CDK."""
    name, _, path = address.removeprefix(PACKAGE).strip().replace("\\", "/").partition("/")
    top, *below = name.split(".")
    parts = [*below, *(part for part in path.split("/") if part not in ("", "."))]
    if not top.isidentifier() or ".." in parts:
        fix = "Write package:NAME/PATH, with the name that Python imports and a path inside the package."
        raise PromptError([UNREADABLE.at(where, f"{address} does not name a folder in a package.", fix)])
    # `python app.py` sees the working directory's packages, and a console script does not.
    spec = top != "__main__" and (find_spec(top) or PathFinder.find_spec(top, [str(Path.cwd())]))
    if not spec or spec.submodule_search_locations is None:
        fix = "Install it beside prompted-agent. For pre-commit, list it in additional_dependencies."
        raise PromptError([UNREADABLE.at(where, f"There is no package {top}.", fix)])
    folder = files(module_from_spec(spec))
    for part in parts:
        folder = folder / part
    if not (folder.is_dir() or (may_be_a_file and folder.is_file())):
        kind = "file" if may_be_a_file else "folder"
        fix = "Check the path, and that the package is built with that folder's files in it."
        raise PromptError([UNREADABLE.at(where, f"The package {top} has no {kind} {'/'.join(parts)}.", fix)])
    return folder

"""Finds the files that hold cases, and tells them from other tools' files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from importlib.resources.abc import Traversable
from pathlib import Path

from prompted_agent.findings import Location
from prompted_agent.prompts import PACKAGE, find_in_package, list_case_files

CaseSource = str | os.PathLike[str] | Traversable
# A key at any indentation, in any case of letters, and in JSON too.
_BEFORE, _AFTER = r"""(?mi)(?:^[^\w\n#]*|[{,]\s*["']?)""", r"""["']?\s*:"""


def looks_like_cases(text: str, *, for_sure: bool = False) -> bool:
    """Whether it has a key that only our files have, or `for_sure`, both of them. It need not parse."""
    found = [re.search(_BEFORE + key + _AFTER, text) for key in ("cases?", "ask")]
    return all(found) if for_sure else any(found) or bool(re.search(r"(?m)^tools\s*:", text))


def find_further_files(sources: CaseSource | Iterable[CaseSource], where: Location) -> Iterator[Traversable]:
    """Each source is a file, a directory of them or a prompt folder, on disk or as package:NAME/PATH."""
    for source in [sources] if isinstance(sources, str | os.PathLike | Traversable) else sources:
        found: Traversable
        if isinstance(source, str) and source.startswith(PACKAGE):
            found = find_in_package(source, where, may_be_a_file=True)
        else:
            found = Path(source) if isinstance(source, str | os.PathLike) else source
        # An empty directory stands for itself, and so gets an error.
        yield from (found.is_dir() and list_case_files(found)) or [found]

"""Writes a conversation as a case, and leaves the rest of the file as it is. Internal."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from prompted_agent.files import (
    MAX_FILE_BYTES,
    TextFile,
    compose_yaml,
    decode,
    drop_empty,
    dump_yaml,
    parse_yaml,
    read_text,
    replace_file,
)
from prompted_agent.findings import PromptError, UsageError


def save_case(folder: Path, files: Sequence[Path], case: dict[str, Any], tools: Sequence[str]) -> Path:
    """Add it to cases.yaml, and return the file. `tools` are modules that no file lists yet.

    Where that file has no place or no room for it, a new file takes the case. Raises `OSError`.
    """
    if len(alone := dump_yaml(drop_empty(tools=list(tools), cases=[case])).encode()) > MAX_FILE_BYTES:
        raise UsageError(
            f"The case would have {len(alone):,} bytes, and a file of cases may have {MAX_FILE_BYTES:,}. "
            "Shorten what the tools returned, or leave out earlier turns."
        )
    own = [file for file in files if re.fullmatch(r"(?i)cases?\.ya?ml", file.name) and file.parent == folder]
    if own and (data := _add_to(own[0], case, tools)) and len(data) <= MAX_FILE_BYTES:
        replace_file(own[0], data)
        return own[0]
    further = (folder / "cases" / f"saved-{number}.yaml" for number in count(1))
    path = next(each for each in further if not each.exists()) if own else folder / "cases.yaml"
    replace_file(path, alone)
    return path


def _add_to(file: Path, case: dict[str, Any], tools: Sequence[str]) -> bytes | None:
    """The file with new lines in it, in its own encoding and line ends. None if it would be misread."""
    import yaml

    source, data = TextFile(str(file), read_text(file)), file.read_bytes()
    try:
        before, root = parse_yaml(source), compose_yaml(source)
    except PromptError:
        return None
    if not (isinstance(root, yaml.MappingNode) and isinstance(before.get("cases"), list | None)):
        return None
    key, listed = next(((key, value) for key, value in root.value if key.value == "cases"), (None, None))
    if key is None or listed is None or (tools and "tools" in before):
        return None
    # Before the comments and blank lines that lead up to whatever follows.
    end = re.sub(r"(\n(#.*|[ \t]*))+\Z", "", source.text[: listed.end_mark.index]).count("\n") + 1
    margin = " " * key.start_mark.column
    indent = " " * listed.start_mark.column if before["cases"] else f"{margin}  "
    additions = [(end, textwrap.indent(dump_yaml([case]), indent, bool))]
    if tools:
        additions.append((key.start_mark.line, textwrap.indent(dump_yaml({"tools": list(tools)}), margin)))
    text, encoding = decode(data)
    lines = re.findall(r"[^\n]*\n|[^\n]+", text)
    line_end = "\r\n" if "\r\n" in text else "\n"
    for number, added in additions:
        start = line_end if number and not "".join(lines[:number]).endswith("\n") else ""
        lines.insert(number, start + added.replace("\n", line_end))
    changed = "".join(lines)
    expected = before | drop_empty(tools=list(tools), cases=[*(before["cases"] or ()), case])
    try:
        is_right = parse_yaml(TextFile(str(file), changed.replace("\r\n", "\n"))) == expected
    except PromptError:
        return None
    return changed.encode(encoding) if is_right else None

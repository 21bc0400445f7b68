"""Writes a conversation as a case, and leaves the rest of the file as it is. Internal."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from prompted_agent.files import (
    TextFile,
    compose_yaml,
    decode,
    drop_empty,
    dump_yaml,
    parse_yaml,
    read_text,
    replace_file,
)
from prompted_agent.findings import PromptError
from prompted_agent.runtime.cases import MadeCall
from prompted_agent.runtime.conversation import ANSWERED


class TakenTurn(NamedTuple):
    question: str
    calls: Sequence[MadeCall]  # a result is there only where the tool gave one
    decisions: Sequence[bool]
    stop_reason: str


def draft_case(
    name: str, context: dict[str, str], turns: Sequence[TakenTurn]
) -> tuple[dict[str, Any], list[str]]:
    """The case, and what it cannot hold."""
    drafts, notes = [], list[str]()
    has_calls = any(turn.calls for turn in turns)
    for turn in turns:
        results: dict[str, set[str]] = {}
        for call in turn.calls:
            if call.result is not None:
                results.setdefault(call.name, set()).add(call.result)
        draft = drop_empty(
            ask=turn.question,
            results={tool: min(texts) for tool, texts in results.items() if len(texts) == 1},
            approve=all(turn.decisions) if turn.decisions else None,
        )
        if has_calls:
            draft["calls"] = [
                {call.name: json.loads(json.dumps(call.arguments))} if call.arguments else call.name
                for call in turn.calls
            ]
        if not has_calls or turn.stop_reason not in ANSWERED:
            draft["stop_reason"] = turn.stop_reason
        drafts.append(draft)
        varying = (tool for tool, texts in results.items() if len(texts) > 1)
        notes += (
            f"{tool} gave several results in one turn, so the case runs the real one." for tool in varying
        )
        if len(set(turn.decisions)) > 1:
            notes.append("A turn has one approve, so the case refuses every call of the turn that had both.")
    return drop_empty(name=name, context=context, turns=drafts), notes


def save_case(folder: Path, files: Sequence[Path], case: dict[str, Any], tools: Sequence[str]) -> Path:
    """Add it to cases.yaml, and return the file. `tools` are modules that no file lists yet.

    Where that file's layout leaves no place to add to, a new file takes the case. Raises `OSError`.
    """
    own = [file for file in files if re.fullmatch(r"(?i)cases?\.ya?ml", file.name) and file.parent == folder]
    if own and (data := _add_to(own[0], case, tools)):
        replace_file(own[0], data)
        return own[0]
    further = (folder / "cases" / f"saved-{number}.yaml" for number in count(1))
    path = next(each for each in further if not each.exists()) if own else folder / "cases.yaml"
    replace_file(path, dump_yaml(drop_empty(tools=list(tools), cases=[case])).encode())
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

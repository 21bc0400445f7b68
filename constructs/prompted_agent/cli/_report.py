"""Prints findings: for a person, as JSON, or as GitHub annotations."""

import json
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import TextIO

from prompted_agent._terminal import one_line, printable
from prompted_agent.cli._style import paint
from prompted_agent.files import read_text
from prompted_agent.findings import Finding, Location, PromptError

_WIDTH = 100


def format_findings(findings: Iterable[Finding], stream: TextIO) -> str:
    _lines.cache_clear()
    return "\n\n".join(_block(finding, stream) for finding in findings)


def as_json(findings: Iterable[Finding]) -> str:
    keys = ("rule", "severity", "file", "line", "message", "fix")
    return json.dumps(
        {"findings": [{key: getattr(found, key) for key in keys} for found in findings]}, indent=2
    )


def as_github(findings: Iterable[Finding]) -> str:
    return "\n".join(map(_annotation, findings))


def _block(finding: Finding, stream: TextIO) -> str:
    label = paint(
        f"{finding.severity}[{finding.rule}]", "red" if finding.severity == "error" else "yellow", stream
    )
    place = one_line(str(Location(finding.file, finding.line, finding.column)))
    lines = [f"{paint(place, 'bold', stream)}: " * bool(place) + f"{label} {one_line(finding.message)}"]
    source = _lines(finding.file) if finding.file and finding.line else []
    if finding.line and finding.line <= len(source):
        text = source[finding.line - 1].replace("\t", " ")
        column = (finding.column or len(text) - len(text.lstrip()) + 1) - 1
        # A template may be one very long line, so show the part around the caret.
        start = max(min(column - _WIDTH // 2, len(text) - _WIDTH), 0)
        before = "…" * bool(start) + printable(text[start:column])
        after = printable(text[column : start + _WIDTH]) + "…" * (len(text) > start + _WIDTH)
        margin = " " * len(str(finding.line))
        lines.append(paint(f" {finding.line} | ", "dim", stream) + before + after)
        lines.append(paint(f" {margin} | ", "dim", stream) + " " * _cells(before) + paint("^", "red", stream))
    lines.append(f"  {paint('fix:', 'cyan', stream)} {one_line(finding.fix)}")
    return "\n".join(lines)


@lru_cache(maxsize=8)
def _lines(file: str) -> list[str]:
    try:
        return read_text(file).split("\n")
    except PromptError:
        return []


def _cells(text: str) -> int:
    """The columns that text takes on a terminal: two for each Japanese character."""
    visible = (char for char in text if unicodedata.category(char) not in ("Mn", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in visible)


def _annotation(finding: Finding) -> str:
    def escaped(value: object, special: str = "%\n") -> str:
        return "".join(f"%{ord(char):02X}" if char in special else char for char in printable(str(value)))

    fields = {"file": finding.file, "line": finding.line, "col": finding.column, "title": finding.rule}
    properties = ",".join(name + "=" + escaped(value, "%\n:,") for name, value in fields.items() if value)
    return f"::{finding.severity} {properties}::{escaped(finding.message)} {escaped(finding.fix)}"

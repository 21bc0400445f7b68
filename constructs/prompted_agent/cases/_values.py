"""Reads the plain values of a file of cases, and names those of the wrong kind."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from prompted_agent._spelling import suggestion
from prompted_agent.files import KeyPath, TextFile, WrittenNumber, locate_value, parse_yaml
from prompted_agent.findings import Finding, Rule
from prompted_agent.runtime.cases import show

INVALID_CASE = Rule(
    "case-invalid",
    "error",
    "A case that is misspelt, or expects nothing, would pass without testing anything. "
    "A warning for a file that may be another tool's.",
    "cases.md",
)
QUOTE = "Put it in quotes if it holds a # or a colon and a space, or starts with a symbol."


class ValueReader:
    """A path is a value's place in the file. Where text is wanted, it is taken as it was typed."""

    def __init__(self, source: TextFile) -> None:
        self.source = source
        self.findings: list[Finding] = []
        self._value, self._typed = parse_yaml(source), parse_yaml(source, as_written=True)

    def get(self, path: KeyPath, *, as_typed: bool = False) -> Any:
        value = self._typed if as_typed else self._value
        for key in path:
            value = value[key]
        return value

    def table(self, path: KeyPath, known: Sequence[str] = ()) -> dict[str, Any]:
        value = self.get(path)
        if not isinstance(value, dict) or (known and not value):
            self.report(
                path,
                f"{_name(path)} is {show(value, 60)}.",
                "Give keys with values, and a space after each colon.",
            )
            return {}
        # A key that starts with x- may hold YAML's anchors.
        for key in (key for key in value if known and key not in known and not key.startswith("x-")):
            self.report((*path, key), f"{key} is not a key here.", suggestion(key, known))
        return value

    def items(self, path: KeyPath) -> list[KeyPath]:
        """A single value counts as a list of one."""
        value = self.get(path)
        return [(*path, index) for index in range(len(value))] if isinstance(value, list) else [path]

    def texts(self, path: KeyPath) -> list[str]:
        if self.get(path) == [] and path != ("tools",):
            self.report(path, f"{_name(path)} is empty.", "Fill it in, or remove it.")
        return [self.text(each) for each in self.items(path)]

    def text(self, path: KeyPath) -> str:
        value = self.get(path, as_typed=True)
        if not isinstance(value, str) or not value.strip():
            self.report(path, f"{_name(path)} is {'not text' if value else 'empty'}.", QUOTE)
            return ""
        return value.rstrip("\n")

    def number(self, path: KeyPath, most: int) -> int:
        text = self.get(path, as_typed=True)
        if isinstance(text, str) and re.fullmatch("[0-9]{1,10}", text) and 1 <= int(text) <= most:
            return int(text)
        self.report(path, f"{_name(path)} is {show(text, 60)}.", f"Give a whole number from 1 to {most:,}.")
        return most

    def flag(self, path: KeyPath) -> bool:
        word = str(self.get(path, as_typed=True)).lower()
        if word not in ("true", "yes", "false", "no"):
            self.report(path, f"{_name(path)} is {show(word, 60)}.", "Give true or false.")
        return word in ("true", "yes")

    def line(self, path: KeyPath) -> int:
        return locate_value(self.source, path).line or 1

    @cached_property
    def _lines(self) -> list[str]:
        return self.source.text.split("\n")

    def find_line_text(self, path: KeyPath) -> str:
        return "".join(self._lines[self.line(path) - 1 :][:1])

    def report(self, path: KeyPath, message: str, fix: str, *, certain: bool = True) -> None:
        self.findings.append(INVALID_CASE.at(locate_value(self.source, path), message, fix, certain=certain))


def keep_spelling(table: dict[str, Any]) -> dict[str, Any]:
    """The version 1.10 and the price 12.50 stay as they were typed, which only text can."""
    return {key: spell(each) if isinstance(each, float) else each for key, each in table.items()}


def spell(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: spell(each) for key, each in value.items()}
    if isinstance(value, WrittenNumber):
        return float(value) if str(value) == repr(value) else str(value)
    return list(map(spell, value)) if isinstance(value, list) else value


def _name(path: KeyPath) -> str:
    return str(path[-1]) if isinstance(path[-1], str) else f"This item of {path[-2]}"

"""Reads one file of cases, and names its mistakes."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from prompted_agent._spelling import suggestion
from prompted_agent.files import KeyPath, TextFile, WrittenNumber, locate_value, parse_yaml
from prompted_agent.findings import Finding, Location, Rule, has_errors
from prompted_agent.runtime.cases import EXPECTATIONS, PlainCase, Turn, show

INVALID_CASE = Rule(
    "case-invalid",
    "error",
    "A case that is misspelt, or expects nothing, would pass without testing anything. "
    "A warning for a file that may be another tool's.",
    "cases.md",
)
_MOST_ATTEMPTS = 100
_TURN_KEYS = ("ask", "approve", *EXPECTATIONS)
_CASE_KEYS = ("name", "context", "results", "attempts", "passes", "turns", *_TURN_KEYS)
_QUOTE = "Put it in quotes if it holds a # or a colon and a space, or starts with a symbol."


class CaseFile:
    """A path is a value's place in the file. Where text is wanted, it is taken as it was typed."""

    def __init__(self, source: TextFile) -> None:
        self.cases: list[PlainCase] = []
        self.tools: list[str] = []
        self.findings: list[Finding] = []
        self._source = source
        self._value, self._typed = parse_yaml(source), parse_yaml(source, as_written=True)
        if not isinstance(self._value, dict) or "cases" not in self._value:
            self.findings.append(explain_foreign_file(source.file))
            return
        if "tools" in self._table((), ("tools", "cases")):
            self.tools = self._texts(("tools",))
        for path in self._items(("cases",)) if self._value["cases"] is not None else ():
            known = len(self.findings)
            case = self._case(path) if self._table(path, _CASE_KEYS) else None
            if case and not has_errors(self.findings[known:]):
                self.cases.append(case)

    def _case(self, path: KeyPath) -> PlainCase | None:
        table = self._get(path)
        if "turns" in table:
            for key in (key for key in table if key in _TURN_KEYS):
                self._report(
                    (*path, key), f"{key} stands beside turns.", "Move it into the turn that it is for."
                )
        places = self._items((*path, "turns")) if "turns" in table else [path]
        turns = [self._turn(each) for each in places if each == path or self._table(each, _TURN_KEYS)]
        if not any(turn.expects for turn in turns) and not any(
            self._line(path) <= (each.line or 0) for each in self.findings
        ):
            self._report(
                path,
                "This case expects nothing, so it cannot fail.",
                f"Add one of: {', '.join(EXPECTATIONS)}.",
            )
        attempts = self._number((*path, "attempts"), _MOST_ATTEMPTS) if "attempts" in table else 1
        context = self._table((*path, "context")) if "context" in table else {}
        return PlainCase(
            name=" ".join(
                (
                    self._text((*path, "name")) if "name" in table else turns[0].ask[:60] if turns else ""
                ).split()
            ),
            file=self._source.file,
            line=self._line(path),
            turns=turns,
            # `version: 1.10` selects the variant 1.10.
            context={
                key: str(each) if isinstance(each, WrittenNumber) and str(each) != repr(each) else each
                for key, each in context.items()
            },
            results=self._table((*path, "results")) if "results" in table else {},
            attempts=attempts,
            passes=self._number((*path, "passes"), attempts) if "passes" in table else attempts,
        )

    def _turn(self, path: KeyPath) -> Turn:
        table = self._get(path)
        if "ask" not in table:
            self._report(path, "There is no question here.", "Add ask: with what the user says.")
        kinds = [kind for kind in EXPECTATIONS if kind in table]
        return Turn(
            ask=self._text((*path, "ask")) if "ask" in table else "",
            line=self._line((*path, "ask")),
            expects={kind: self._expectation(kind, (*path, kind)) for kind in kinds},
            lines={kind: self._line((*path, kind)) for kind in kinds},
            approve=self._flag((*path, "approve")) if "approve" in table else None,
        )

    def _expectation(self, kind: str, path: KeyPath) -> Any:
        if kind in ("contains", "lacks", "never_calls"):
            return self._texts(path)
        if kind == "matches":
            return self._patterns(path)
        if kind == "calls":
            return [self._call(each) for each in self._items(path)]
        if kind == "max_output_tokens":
            return self._number(path, 10**9)
        if kind == "json":
            return self._json(path)
        return self._text(path)

    def _json(self, path: KeyPath) -> Any:
        value = self._get(path)
        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = value.lower() == "yes" or json.loads(value)
        if value is not True and not isinstance(value, dict | list):
            self._report(
                path,
                f"json is {show(value, 60)}.",
                "Give true, or a table or a list that the answer must include.",
            )
        return value

    def _patterns(self, path: KeyPath) -> list[str]:
        # Without quotes, `[0-9]` is a list that holds "0-9".
        if isinstance(self._get(path), list) and re.search(
            r"matches\W?:\s*\[\s*[^\"'\s]", self._find_line_text(path)
        ):
            self._report(
                path, "Without quotes, these brackets make a list.", "Put each pattern in single quotes."
            )
        patterns = self._texts(path)
        for pattern in patterns:
            try:
                re.compile(pattern)
            except (re.error, RecursionError, OverflowError) as error:
                self._report(
                    path, f"This is no regular expression: {error}.", "Put a backslash before a symbol."
                )
        return patterns

    def _call(self, path: KeyPath) -> tuple[str, dict[str, Any]]:
        value = self._get(path)
        if not isinstance(value, dict):
            return self._text(path), {}
        if len(value) != 1 or not isinstance(next(iter(value.values())), dict | None):
            self._report(
                path,
                "This is not one call.",
                "Write a name, or {name: {argument: value}}. Indent the arguments.",
            )
            return "", {}
        [(name, arguments)] = value.items()
        return name, arguments or {}

    def _get(self, path: KeyPath, *, as_typed: bool = False) -> Any:
        value = self._typed if as_typed else self._value
        for key in path:
            value = value[key]
        return value

    def _table(self, path: KeyPath, known: Sequence[str] = ()) -> dict[str, Any]:
        value = self._get(path)
        if not isinstance(value, dict) or (known and not value):
            self._report(
                path,
                f"{_name(path)} is {show(value, 60)}.",
                "Give keys with values, and a space after each colon.",
            )
            return {}
        # A key that starts with x- may hold YAML's anchors.
        for key in (key for key in value if known and key not in known and not key.startswith("x-")):
            self._report((*path, key), f"{key} is not a key here.", suggestion(key, known))
        return value

    def _items(self, path: KeyPath) -> list[KeyPath]:
        """A single value counts as a list of one."""
        value = self._get(path)
        return [(*path, index) for index in range(len(value))] if isinstance(value, list) else [path]

    def _texts(self, path: KeyPath) -> list[str]:
        if self._get(path) == [] and path != ("tools",):
            self._report(path, f"{_name(path)} is empty.", "Fill it in, or remove it.")
        return [self._text(each) for each in self._items(path)]

    def _text(self, path: KeyPath) -> str:
        value = self._get(path, as_typed=True)
        if not isinstance(value, str) or not value.strip():
            self._report(path, f"{_name(path)} is {'not text' if value else 'empty'}.", _QUOTE)
            return ""
        if re.search(rf"(?<![\"']){re.escape(value[-20:])} #[^\s#]", self._find_line_text(path)):
            self._report(
                path,
                "YAML drops the rest of this line, from the # on.",
                "Put the text in quotes.",
                certain=False,
            )
        elif value[0] + value[-1] in ("“”", "‘’"):
            self._report(
                path, "These typographic quotes are part of the text.", "Use plain ones.", certain=False
            )
        return value.rstrip("\n")

    def _number(self, path: KeyPath, most: int) -> int:
        text = self._get(path, as_typed=True)
        if isinstance(text, str) and re.fullmatch("[0-9]{1,10}", text) and 1 <= int(text) <= most:
            return int(text)
        self._report(path, f"{_name(path)} is {show(text, 60)}.", f"Give a whole number from 1 to {most:,}.")
        return most

    def _flag(self, path: KeyPath) -> bool:
        word = str(self._get(path, as_typed=True)).lower()
        if word not in ("true", "yes", "false", "no"):
            self._report(path, f"{_name(path)} is {show(word, 60)}.", "Give true or false.")
        return word in ("true", "yes")

    def _line(self, path: KeyPath) -> int:
        return locate_value(self._source, path).line or 1

    @cached_property
    def _lines(self) -> list[str]:
        return self._source.text.split("\n")

    def _find_line_text(self, path: KeyPath) -> str:
        return "".join(self._lines[self._line(path) - 1 :][:1])

    def _report(self, path: KeyPath, message: str, fix: str, *, certain: bool = True) -> None:
        self.findings.append(INVALID_CASE.at(locate_value(self._source, path), message, fix, certain=certain))


def explain_foreign_file(file: str) -> Finding:
    fix = "Put the list under cases:. If this is another tool's file, ignore this rule in agent.toml."
    return INVALID_CASE.at(
        Location(file, 1), "This has no key cases, so it is not read as cases.", fix, certain=False
    )


def _name(path: KeyPath) -> str:
    return str(path[-1]) if isinstance(path[-1], str) else f"This item of {path[-2]}"

"""Reads what a turn expects, and names what could not fail or cannot be meant."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prompted_agent.cases._values import ValueReader, spell
from prompted_agent.files import KeyPath
from prompted_agent.runtime.cases import EXPECTATIONS, Expectation, fold_text, is_operation, show

_BACKSLASH = "Use single quotes, or double the backslash."
# With none of these in it, a pattern that matches the empty text matches at the start of every text.
_LOOKS_AROUND = re.compile(r"\$|\\[ZzbB]|\(\?<?[=!]")
_HOW_TO_LIST = "Start each set with a dash, as in - contains: one and - contains: other."


class ExpectationReader(ValueReader):
    def read_expectations(self, path: KeyPath) -> Iterator[Expectation]:
        """Those among the keys of that table."""
        for kind in (kind for kind in EXPECTATIONS if kind in self.get(path)):
            place = (*path, kind)
            if kind == "judge":
                sentences = zip(self.texts(place), self.items(place), strict=True)
                yield from (Expectation(kind, text, self.line(each)) for text, each in sentences)
            else:
                yield Expectation(kind, self._expectation(kind, place), self.line(place))

    def read_set(self, path: KeyPath) -> list[Expectation]:
        """A table that holds nothing else."""
        table = self.table(path, EXPECTATIONS)
        if table and all(key.startswith("x-") for key in table):
            self.report(path, "This expects nothing.", f"Add one of: {', '.join(EXPECTATIONS)}.")
        return list(self.read_expectations(path)) if table else []

    def _sets(self, path: KeyPath) -> list[list[Expectation]]:
        value = self.get(path)
        if "any_of" in path[:-1]:
            self.report(path, "This any_of is inside another.", "Move its sets to the outer list.")
        elif not (isinstance(value, list) and value and all(isinstance(each, dict) for each in value)):
            self.report(path, "any_of is not a list of sets of expectations.", _HOW_TO_LIST)
        else:
            if len(value) == 1:
                self.report(
                    path, "any_of has one set, so all of that must hold.", _HOW_TO_LIST, certain=False
                )
            return list(map(self.read_set, self.items(path)))
        return []

    def check_tool_name(self, name: str, path: KeyPath) -> str:
        if "," in name and not is_operation(name):
            self.report(path, f"{show(name, 60)} is not one tool's name.", "Write a list, as [one, other].")
        return name

    def _parts(self, path: KeyPath) -> list[str]:
        parts = self.texts(path)
        for place, part in zip(self.items(path), parts, strict=True):
            if part and not fold_text(part).strip():
                self.report(place, "This holds only characters that cannot be seen.", "Type it again.")
            if re.search(r"[\a\b\f\t\v]", part):
                message = "This holds a control character, which a backslash makes in double quotes."
                self.report(place, message, _BACKSLASH, certain=False)
        return parts

    def _expectation(self, kind: str, path: KeyPath) -> Any:
        if kind in ("contains", "lacks"):
            return self._parts(path)
        if kind == "any_of":
            return self._sets(path)
        if kind == "never_calls":
            return [self.check_tool_name(name, path) for name in self.texts(path)]
        if kind == "sources":
            # As Windows spells a path, or as macOS spells a name.
            names = (unicodedata.normalize("NFC", name.replace("\\", "/")) for name in self.texts(path))
            return [name.removeprefix("./") for name in names]
        if kind == "matches":
            return self._patterns(path)
        if kind == "calls":
            return [self._call(each) for each in self.items(path)]
        if kind == "max_output_tokens":
            return self.number(path, 10**9)
        if kind == "json":
            return self._json(path)
        return self.text(path)

    def _json(self, path: KeyPath) -> Any:
        value = self.get(path)
        if isinstance(value, str):
            with suppress(ValueError, RecursionError):
                value = value.lower() == "yes" or json.loads(value)
        if value is not True and not isinstance(value, dict | list):
            self.report(
                path,
                f"json is {show(value, 60)}.",
                "Give true, or a table or a list that the answer must include.",
            )
        return value

    def _patterns(self, path: KeyPath) -> list[str]:
        # Without quotes, `[0-9]` is a list that holds "0-9".
        if isinstance(self.get(path), list) and re.search(
            r"matches\W?:\s*\[\s*[^\"'\s]", self.find_line_text(path)
        ):
            self.report(
                path, "Without quotes, these brackets make a list.", "Put each pattern in single quotes."
            )
        patterns = self.texts(path)
        for pattern in patterns:
            if "\b" in pattern:
                self.report(path, r"In double quotes, \b is a backspace and no word's edge.", _BACKSLASH)
            try:
                if re.search(pattern, "") and pattern and not _LOOKS_AROUND.search(pattern):
                    fix = "Have it ask for at least one character, as with + in place of *."
                    self.report(path, f"{pattern} matches every answer, so it cannot fail.", fix)
            except (re.error, RecursionError, OverflowError) as error:
                self.report(
                    path, f"This is no regular expression: {error}.", "Put a backslash before a symbol."
                )
        return patterns

    def _call(self, path: KeyPath) -> tuple[str, dict[str, Any]]:
        value = self.get(path)
        if not isinstance(value, dict):
            return self.check_tool_name(self.text(path), path), {}
        if len(value) != 1 or not isinstance(next(iter(value.values())), dict | None):
            self.report(
                path,
                "This is not one call.",
                "Write a name, or {name: {argument: value}}. Indent the arguments.",
            )
            return "", {}
        [(name, arguments)] = value.items()
        return name, spell(arguments or {})

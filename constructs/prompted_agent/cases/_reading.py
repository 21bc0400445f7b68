"""Reads one file of cases, and names its mistakes."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from prompted_agent._spelling import nearest, suggestion
from prompted_agent.files import KeyPath, TextFile, WrittenNumber, find_yaml_slips, locate_value, parse_yaml
from prompted_agent.findings import Finding, PromptError, Rule, has_errors
from prompted_agent.runtime.cases import EXPECTATIONS, PlainCase, Turn, fold_text, is_operation, show
from prompted_agent.runtime.prompts import Variants, context_values

INVALID_CASE = Rule(
    "case-invalid",
    "error",
    "A case that is misspelt, or expects nothing, would pass without testing anything. "
    "A warning for a file that may be another tool's.",
    "cases.md",
)
_MOST_ATTEMPTS = 100
_TURN_KEYS = ("ask", "approve", *EXPECTATIONS)
_ATTRIBUTES = ("session_attributes", "prompt_session_attributes")
_OWN_KEYS = ("name", "only", "skip", "context", "results", "attempts", "passes", "turns")
_CASE_KEYS = (*_OWN_KEYS, *_ATTRIBUTES, *_TURN_KEYS)
_NO_REASONS = ("", "true", "false", "yes", "no", "on", "off", "0", "1", "null", "~")
_QUOTE = "Put it in quotes if it holds a # or a colon and a space, or starts with a symbol."
_BACKSLASH = "Use single quotes, or double the backslash."
# With none of these in it, a pattern that matches the empty text matches at the start of every text.
_LOOKS_AROUND = re.compile(r"\$|\\[ZzbB]|\(\?<?[=!]")


class CaseFile:
    """A path is a value's place in the file. Where text is wanted, it is taken as it was typed."""

    def __init__(self, source: TextFile, variants: Variants) -> None:
        """Raises `PromptError` for a file that does not parse, or has no key `cases`."""
        self.cases: list[PlainCase] = []
        self.tools: list[str] = []
        self.findings: list[Finding] = []
        self._source, self._variants = source, variants
        self._value, self._typed = parse_yaml(source), parse_yaml(source, as_written=True)
        if not isinstance(self._value, dict) or "cases" not in self._value:
            raise PromptError([self._explain_missing_key()])
        if "tools" in self._table((), ("tools", "cases")):
            self.tools = self._texts(("tools",))
        for path in self._items(("cases",)) if self._value["cases"] is not None else ():
            known = len(self.findings)
            case = self._case(path) if self._table(path, _CASE_KEYS) else None
            if case and not has_errors(self.findings[known:]):
                self.cases.append(case)
        # Such as `contains: #1`, which has been found to be empty.
        explained = {finding.line for finding in self.findings if finding.fix == _QUOTE}
        for where, message, fix, is_certain in find_yaml_slips(source, lists=["lacks"]):
            if where.line not in explained:
                self.findings.append(INVALID_CASE.at(where, message, fix, certain=is_certain))

    def _explain_missing_key(self) -> Finding:
        keys = self._value if isinstance(self._value, dict) else ()
        key = nearest("cases", keys)
        where = locate_value(self._source, (key,) if key else ())
        fix = f"Write cases in place of {key}." if key else "Put the list under cases:."
        return INVALID_CASE.at(where, "This has no key cases, so none of its cases would run.", fix)

    def _case(self, path: KeyPath) -> PlainCase | None:
        table = self._get(path)
        if "turns" in table:
            for key in (key for key in table if key in _TURN_KEYS):
                self._report(
                    (*path, key), f"{key} stands beside turns.", "Move it into the turn that it is for."
                )
        places = self._items((*path, "turns")) if "turns" in table else [path]
        turns = [
            self._turn(each, is_whole_case=each == path)
            for each in places
            if each == path or self._table(each, (*_TURN_KEYS, "results"))
        ]
        # Where a key is misspelt or misplaced, its own finding says what to do.
        keys = {
            key for each in (path, *places) if isinstance(self._get(each), dict) for key in self._get(each)
        }
        if not any(nearest(key, EXPECTATIONS) for key in keys - set(_CASE_KEYS)) and keys.isdisjoint(
            EXPECTATIONS
        ):
            self._report(
                path,
                "This case expects nothing, so it cannot fail.",
                f"Add one of: {', '.join(EXPECTATIONS)}.",
            )
        attempts = self._number((*path, "attempts"), _MOST_ATTEMPTS) if "attempts" in table else 1
        name = self._text((*path, "name")) if "name" in table else turns[0].ask[:60] if turns else ""
        session, prompt = (self._attributes((*path, key)) if key in table else {} for key in _ATTRIBUTES)
        return PlainCase(
            name=" ".join(name.split()),
            file=self._source.file,
            line=self._line(path),
            turns=turns,
            context=self._context((*path, "context")) if "context" in table else {},
            results=self._results(path),
            attempts=attempts,
            passes=self._number((*path, "passes"), attempts) if "passes" in table else attempts,
            session_attributes=session,
            prompt_session_attributes=prompt,
            only=self._place((*path, "only")) if "only" in table else "",
            skip=self._reason((*path, "skip")) if "skip" in table else "",
        )

    def _turn(self, path: KeyPath, *, is_whole_case: bool) -> Turn:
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
            own_results={} if is_whole_case else self._results(path),
        )

    def _place(self, path: KeyPath) -> str:
        if (place := self._text(path).strip().lower()) not in ("", "local", "deployed"):
            self._report(
                path, f"only is {show(place, 60)}.", "Give local, or deployed for the gate and --on."
            )
        return place

    def _reason(self, path: KeyPath) -> str:
        reason = self._get(path, as_typed=True)
        if not isinstance(reason, str) or reason.strip().lower() in _NO_REASONS:
            self._report(path, "skip gives no reason.", "Say why the case is left out, or remove skip.")
        return " ".join(str(reason).split())

    def _context(self, path: KeyPath) -> dict[str, Any]:
        context = _keep_spelling(self._table(path))
        values = context_values(self._variants, context)
        for key in context:
            subject, fix = key, None
            if key in self._variants and values.get(key) not in self._variants[key]:
                subject = f"{key}: {values.get(key, '')}"
                fix = suggestion(values.get(key, ""), self._variants[key])
            elif key not in self._variants and (meant := nearest(key, self._variants)):
                fix = f"Did you mean {meant}?"
            elif not (values or self.tools):  # which could read it
                fix = f"Add variants/{key}/, or list under tools the module that reads it."
            if fix:
                self._report((*path, key), f"{subject} selects no variant.", fix, certain=False)
        return context

    def _attributes(self, path: KeyPath) -> dict[str, str]:
        return {key: self._text((*path, key)) for key in self._table(path)}

    def _results(self, owner: KeyPath) -> dict[str, Any]:
        results = self._table((*owner, "results")) if "results" in self._get(owner) else {}
        for name in results:
            self._check_tool_name(name, (*owner, "results", name))
        return _keep_spelling(results)

    def _check_tool_name(self, name: str, path: KeyPath) -> str:
        if "," in name and not is_operation(name):
            self._report(path, f"{show(name, 60)} is not one tool's name.", "Write a list, as [one, other].")
        return name

    def _parts(self, path: KeyPath) -> list[str]:
        parts = self._texts(path)
        for place, part in zip(self._items(path), parts, strict=True):
            if part and not fold_text(part).strip():
                self._report(place, "This holds only characters that cannot be seen.", "Type it again.")
            if re.search(r"[\a\b\f\t\v]", part):
                message = "This holds a control character, which a backslash makes in double quotes."
                self._report(place, message, _BACKSLASH, certain=False)
        return parts

    def _expectation(self, kind: str, path: KeyPath) -> Any:
        if kind in ("contains", "lacks"):
            return self._parts(path)
        if kind == "never_calls":
            return [self._check_tool_name(name, path) for name in self._texts(path)]
        if kind == "sources":
            # As Windows spells a path, or as macOS spells a name.
            names = (unicodedata.normalize("NFC", name.replace("\\", "/")) for name in self._texts(path))
            return [name.removeprefix("./") for name in names]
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
            if "\b" in pattern:
                self._report(path, r"In double quotes, \b is a backspace and no word's edge.", _BACKSLASH)
            try:
                if re.search(pattern, "") and pattern and not _LOOKS_AROUND.search(pattern):
                    fix = "Have it ask for at least one character, as with + in place of *."
                    self._report(path, f"{pattern} matches every answer, so it cannot fail.", fix)
            except (re.error, RecursionError, OverflowError) as error:
                self._report(
                    path, f"This is no regular expression: {error}.", "Put a backslash before a symbol."
                )
        return patterns

    def _call(self, path: KeyPath) -> tuple[str, dict[str, Any]]:
        value = self._get(path)
        if not isinstance(value, dict):
            return self._check_tool_name(self._text(path), path), {}
        if len(value) != 1 or not isinstance(next(iter(value.values())), dict | None):
            self._report(
                path,
                "This is not one call.",
                "Write a name, or {name: {argument: value}}. Indent the arguments.",
            )
            return "", {}
        [(name, arguments)] = value.items()
        return name, _spell(arguments or {})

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


def _keep_spelling(table: dict[str, Any]) -> dict[str, Any]:
    """The version 1.10 and the price 12.50 stay as they were typed, which only text can."""
    return {key: _spell(each) if isinstance(each, float) else each for key, each in table.items()}


def _spell(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spell(each) for key, each in value.items()}
    if isinstance(value, WrittenNumber):
        return float(value) if str(value) == repr(value) else str(value)
    return list(map(_spell, value)) if isinstance(value, list) else value


def _name(path: KeyPath) -> str:
    return str(path[-1]) if isinstance(path[-1], str) else f"This item of {path[-2]}"

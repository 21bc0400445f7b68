"""Reads agent.toml, and finds the line of each key, which tomllib does not keep."""

import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from prompted_agent import _evidence
from prompted_agent.files._json import MAX_DEPTH, TOO_DEEP
from prompted_agent.files._text import TextFile
from prompted_agent.files._values import KeyPath
from prompted_agent.findings import Finding, Location, PromptError, Rule

SYNTAX = Rule("toml-syntax", "error", "agent.toml must be valid TOML.", _evidence.FOLDER)

_PART = r"""[\w-]+|"[^"\n]*"|'[^'\n]*'"""
_KEY = rf"(?:{_PART})(?:[ \t]*\.[ \t]*(?:{_PART}))*"
_ENTRY = rf"^[ \t]*(?:\[\[?[ \t]*(?P<table>{_KEY})[ \t]*\]\]?|(?P<key>{_KEY})[ \t]*=)"
# Strings and comments are matched whole, so that nothing in them is taken for a key or a bracket.
_VALUE = r"""#.*|"{3}(?:[^\\]|\\[\s\S])*?"{3,5}|'{3}[\s\S]*?'{3,5}|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*'|[\[\]{}]"""
_AT_TOP, _IN_BRACKETS = re.compile(f"{_ENTRY}|{_VALUE}", re.MULTILINE), re.compile(_VALUE)
_HINTS = (
    (r"^(<{7}|={7}|>{7})", "Finish the merge and remove its conflict markers."),
    ("^```", "Remove the code fence: the ``` lines around it."),
    (r"=\s*$", "Give the key a value, or remove it."),
    ("[“”‘’]", 'Replace the typographic quotes with plain ones (").'),
    ("[\u00a0\u3000＝]", "Replace the full-width or non-breaking character with a plain one."),
    (r"=\s*(True|False)\b", "Write true and false in lower case."),
    (r"=\s*\d+,\d", "Write the number with a decimal point and no thousands separator."),
    (r"=\s*\.\d", "Write a zero before the decimal point."),
    (r'"[^"]*\\', "In double quotes a backslash starts an escape. Use / or single quotes."),
    (r"^\s*[\w-]+\s*:", "Write key = value, with an equals sign."),
    (r"=\s*[A-Za-z.]", "Put the text in quotes."),
)


def parse_toml(source: TextFile) -> tuple[dict[str, Any], Callable[[KeyPath], Location]]:
    """The table, and a function that finds where a key was written."""
    # tomllib's time grows with the square of a dotted key's length.
    if deep := re.search(rf"(?m)^[ \t\[]*+(?:(?:{_PART})[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}}", source.text):
        message = f"This key is nested more than {MAX_DEPTH} levels deep."
        raise PromptError([TOO_DEEP.at(source.at(deep.start()), message, "Flatten it.")])
    try:
        table = tomllib.loads(source.text)
    except (ValueError, RecursionError) as error:
        raise PromptError([_syntax_error(source, error)]) from None
    places = _places(source)

    def locate(path: KeyPath) -> Location:
        # A key inside an inline table is reported at that table.
        prefixes = (path[:length] for length in range(len(path), 0, -1))
        return next((places[prefix] for prefix in prefixes if prefix in places), Location(source.file, 1))

    return table, locate


def _find_entries(text: str) -> Iterator[re.Match[str]]:
    depth = position = 0
    while found := (_IN_BRACKETS if depth else _AT_TOP).search(text, position):
        position = found.end()
        if found.lastgroup:
            yield found
        else:
            depth += (found[0] in ("[", "{")) - (found[0] in ("]", "}"))


def _places(source: TextFile) -> dict[KeyPath, Location]:
    places: dict[KeyPath, Location] = {}
    table: KeyPath = ()
    line, counted = 1, 0
    for entry in _find_entries(source.text):
        group = "table" if entry["table"] else "key"
        parts = tuple(part.strip("\"'") for part in re.findall(_PART, entry[group]))
        table, path = (parts, parts) if group == "table" else (table, table + parts)
        line, counted = line + source.text.count("\n", counted, entry.start()), entry.start()
        for length in range(1, len(path) + 1):
            places.setdefault(path[:length], Location(source.file, line, entry.start(group) - counted + 1))
    return places


def _syntax_error(source: TextFile, error: Exception) -> Finding:
    lines = source.text.split("\n")
    cause, _, place = str(error).partition(" (at ")
    numbers = [int(number) for number in re.findall(r"\d+", place)] or [len(lines), len(lines[-1]) + 1]
    hints = (fix for pattern, fix in _HINTS if re.search(pattern, lines[numbers[0] - 1][:1000]))
    fix = next(hints, 'Write each setting once, as key = "text", key = 0.5 or key = ["list"].')
    cause = "it is nested too deeply" if isinstance(error, RecursionError) else cause
    return SYNTAX.at(Location(source.file, *numbers), f"This is not valid TOML: {cause}.", fix)

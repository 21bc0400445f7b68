"""Reads JSON as the console writes it, says what is wrong with the rest, and writes strict JSON."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from prompted_agent import _evidence
from prompted_agent.findings import Finding, Location, PromptError, Rule

MAX_DEPTH = 64

SYNTAX = Rule(
    "json-syntax",
    "error",
    "A JSON file must parse. Raw line breaks inside strings are fine.",
    _evidence.INVALID_JSON_REPORT,
)
DUPLICATE_KEY = Rule(
    "duplicate-key", "error", "Of two values for one key, one would be lost.", _evidence.FOLDER
)
TOO_DEEP = Rule("nested-too-deep", "error", f"Data may be nested {MAX_DEPTH} levels deep.", _evidence.FOLDER)

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+"?)(?P<colon>\s*+:)?|[{}\[\]]|[-\w.+]+', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


class WrittenNumber(float):
    """A number that remembers its spelling, for where the author meant text, as in `version: 1.10`."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


_Locate = Callable[[int], Location]


def parse_json(text: str, locate: _Locate) -> Any:
    """The value of lenient JSON text. `locate` turns an offset into a place for the error."""
    findings = list(_scan(text, locate))
    if findings and findings[-1].rule == TOO_DEEP.id:
        raise PromptError(findings[-1:])
    try:
        value = json.loads(text, strict=False, parse_float=WrittenNumber)
    except json.JSONDecodeError as error:
        offset, cause, fix = _diagnose(text, error)
        where = locate(offset)
        column = f" (column {where.column})" if where.column else ""
        raise PromptError([SYNTAX.at(where, f"This is not valid JSON: {cause}{column}.", fix)]) from None
    except ValueError:
        raise PromptError(findings) from None  # a number too long to convert, which the scan has named
    if findings:
        raise PromptError(findings)
    return value


def dump_json(value: object) -> str:
    """Strict JSON with readable non-ASCII text. Its layout is fixed: it feeds the alias's digest."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _scan(text: str, locate: _Locate) -> Iterator[Finding]:
    """What `json.loads` would let through, or crash on."""
    open_keys: list[set[str]] = []
    reported = 0
    for token in _TOKEN.finditer(text):
        problem = None
        if token[0] in ("{", "["):
            open_keys.append(set())
            if len(open_keys) > MAX_DEPTH:
                message = f"The JSON is nested more than {MAX_DEPTH} levels deep."
                yield TOO_DEEP.at(locate(token.start()), message, "Flatten it.")
                return
        elif token[0] in ("}", "]"):
            del open_keys[-1:]
        elif token["string"]:
            content = _decoded(token["string"])
            if _SURROGATE.search(content):
                problem = (
                    SYNTAX,
                    "This string has half of a \\u surrogate pair.",
                    "Write the character itself.",
                )
            elif token["colon"] and open_keys:
                if content in open_keys[-1]:
                    problem = DUPLICATE_KEY, f"The key {content!r} appears twice.", "Merge the two."
                open_keys[-1].add(content)
        elif not _is_finite(token[0]):
            problem = SYNTAX, f"{token[0]:.20} is not a number that JSON can carry.", "Give a finite number."
        if problem and (reported := reported + 1) <= 20:
            yield problem[0].at(locate(token.start()), *problem[1:])


def _decoded(literal: str) -> str:
    try:
        return str(json.loads(literal, strict=False)) if "\\" in literal else literal[1:-1]
    except ValueError:
        return literal


def _is_finite(word: str) -> bool:
    try:
        return math.isfinite(float(word))
    except ValueError:
        return True


def _diagnose(text: str, error: json.JSONDecodeError) -> tuple[int, str, str]:
    at = error.pos
    before, after = text[:at].rstrip(), text[at:]
    found = after[:1]
    if after.startswith("```"):
        return at, "it is wrapped in a code fence", "Remove the ``` lines around it."
    if error.msg.startswith("Invalid \\"):
        return at, "this backslash starts no valid escape", "Write a backslash as \\\\."
    if found in ("“", "”", "„", "‘", "’", "＂"):
        return at, f"{found} is a typographic quote", 'Replace it with a plain ".'
    if found == "'":
        return at, "JSON has no single-quoted strings", 'Use " instead.'
    if after.startswith(("//", "/*", "#")):
        return at, "JSON has no comments", "Remove the comment."
    if "trailing comma" in error.msg or (before.endswith(",") and found in ("}", "]")):
        comma = at if found == "," else len(before) - 1
        return comma, "there is a trailing comma", "Remove the comma."
    if error.msg.startswith("Unterminated"):
        return at, "this string is never closed", 'End it with a plain ".'
    if not text.strip():
        return 0, "it is empty", "Write its content, or remove the file."
    if not found:
        return max(len(before) - 1, 0), "it ends before its brackets are closed", "Close each { and [."
    if error.msg.startswith("Extra data"):
        return at, "there is text after its end", "Remove it, or look for a bracket that closes too early."
    if not before:
        return at, "it is plain text", "Start it with {, or name a plain-text template .txt."
    if found.isspace() or found in "，：｛｝［］":
        return at, f"U+{ord(found):04X} only looks like a space or punctuation", "Retype it in ASCII."
    if before.endswith('"') and error.msg.startswith(("Expecting ','", "Expecting ':'")):
        if curly := re.search(r'[”“]\s*[:,\]}][^"]*"$', before[-200:]):
            place = len(before) - len(curly[0])
            return place, f"{text[place]} is a typographic quote", 'Replace it with a plain ".'
        if not re.match(r'"[^"\n]*"\s*:', after):
            return (
                len(before) - 1,
                "this quote ends the string early",
                'Write a quote inside a string as \\".',
            )
    if error.msg.startswith("Expecting ','"):
        return at, "a comma or a closing bracket is missing before this", "Add it."
    fix = 'Put keys and texts in double quotes, and write a quote inside a string as \\".'
    return at, error.msg[0].lower() + error.msg[1:], fix

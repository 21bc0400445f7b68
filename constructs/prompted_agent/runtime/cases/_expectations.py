"""What a turn can expect, and whether what came back meets it."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple


class MadeCall(NamedTuple):
    name: str
    arguments: Any

    def __str__(self) -> str:
        return f"{self.name} {show(self.arguments, 200)}"


class Seen(NamedTuple):
    """What came back for one turn."""

    text: str
    calls: Sequence[MadeCall]
    stop_reason: str
    output_tokens: int | None  # None where the service reported none


def show(value: object, most: int = 600) -> str:
    """On one line, so that a model's text cannot pass for a line of a report."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= most else f"{text[:most]}… ({len(text):,} characters)"


def find_miss(kind: str, wanted: Any, seen: Seen) -> str | None:
    """What was expected, in words, if it was not met."""
    return next(_CHECKS[kind](wanted, seen), None)


def _compose(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n")


def _holds(text: str, part: str) -> bool:
    return _compose(part).casefold() in _compose(text).casefold()


def _check_equals(wanted: str, seen: Seen) -> Iterator[str]:
    if _compose(seen.text).strip() != _compose(wanted).strip():
        yield f"the answer {show(wanted)}"


def _check_json(wanted: Any, seen: Seen) -> Iterator[str]:
    text = re.sub(r"(?is)^```(?:json)?\s*\n(.*)\n```$", r"\1", seen.text.strip())
    try:
        value = json.loads(text, parse_constant=int)  # which refuses NaN
    except (ValueError, RecursionError):
        yield "an answer that is JSON"
        return
    if wanted is not True and not _includes(value, wanted, from_text=False):
        yield f"JSON that includes {show(wanted)}"


def _includes(value: Any, wanted: Any, *, from_text: bool) -> bool:
    """With `from_text`, a value may stand for another as text: Bedrock Agents sends every argument so."""
    if from_text and isinstance(value, str) != isinstance(wanted, str):
        text = value if isinstance(value, str) else wanted
        try:
            parsed = json.loads(text.lower() if text in ("True", "False") else text)
        except (ValueError, RecursionError):
            # Some models write an array as `[red, dark blue]`.
            parsed = [item.strip(" '\"") for item in text[1:-1].split(",")] if text.startswith("[") else text
        value, wanted = (parsed, wanted) if isinstance(value, str) else (value, parsed)
    if isinstance(wanted, dict):
        return isinstance(value, Mapping) and all(
            key in value and _includes(value[key], item, from_text=from_text) for key, item in wanted.items()
        )
    if isinstance(wanted, list):
        return (
            isinstance(value, list)
            and bool(wanted or not value)
            and all(any(_includes(item, each, from_text=from_text) for item in value) for each in wanted)
        )
    return bool(value == wanted and isinstance(value, bool) == isinstance(wanted, bool))


def _check_calls(wanted: Sequence[Sequence[Any]], seen: Seen) -> Iterator[str]:
    if not wanted and seen.calls:
        yield "no tool call"
    rest, after = iter(seen.calls), ""
    for name, arguments in wanted:
        if not any(
            call.name == name and (not arguments or _includes(call.arguments, arguments, from_text=True))
            for call in rest
        ):
            yield f"a call of {MadeCall(name, arguments) if arguments else name}{after}"
        after = f", after {name}"


_CHECKS: dict[str, Callable[[Any, Seen], Iterator[str]]] = {
    "stop_reason": lambda wanted, seen: (
        f"the stop reason {each}" for each in [wanted] if each != seen.stop_reason
    ),
    "calls": _check_calls,
    "never_calls": lambda names, seen: (
        f"no call of {call.name}" for call in seen.calls if call.name in names
    ),
    "equals": _check_equals,
    "contains": lambda parts, seen: (
        f"an answer that contains {show(part)}" for part in parts if not _holds(seen.text, part)
    ),
    "lacks": lambda parts, seen: (
        f"an answer without {show(part)}" for part in parts if _holds(seen.text, part)
    ),
    "matches": lambda patterns, seen: (
        f"an answer that matches {each}" for each in patterns if not re.search(each, seen.text)
    ),
    "json": _check_json,
    "max_output_tokens": lambda most, seen: (
        f"at most {most} output tokens, not {used}" for used in [seen.output_tokens or 0] if used > most
    ),
}
# In the order in which they are checked. The judge comes last, since it costs a call.
EXPECTATIONS = (*_CHECKS, "judge")

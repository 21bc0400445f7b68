"""What a turn can expect, and whether what came back meets it."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from prompted_agent.runtime.backends import NumberText
from prompted_agent.runtime.cases._case import NoVerdict
from prompted_agent.runtime.cases._matching import list_unmatched
from prompted_agent.runtime.cases._seen import MadeCall, Seen, show
from prompted_agent.runtime.cases._tool_names import is_operation
from prompted_agent.runtime.conversation import ANSWERED

# What Unicode's compatibility form leaves apart, although a reader would not tell it apart.
_LOOK_ALIKES = str.maketrans(
    {
        **dict.fromkeys("‘’‚‛′ʼ‹›´`", "'"),
        **dict.fromkeys("“”„‟″«»", '"'),
        **dict.fromkeys("‐‑‒–—―−", "-"),
        **dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0f\ufeff"),
    }
)


def find_miss(kind: str, wanted: Any, seen: Seen) -> str | None:
    """What was expected, in words, if it was not met. A tool is wanted by its own name."""
    return next(_CHECKS[kind](wanted, seen), None)


def fold_text(text: str) -> str:
    """Without case, and with one form for each kind of quote, dash and space."""
    plain = unicodedata.normalize("NFKC", text.translate(_LOOK_ALIKES)).translate(_LOOK_ALIKES)
    return re.sub(r"\s+", " ", plain).casefold()


def _compose(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n")


def _check_stop_reason(wanted: str, seen: Seen) -> Iterator[str]:
    if wanted != seen.stop_reason:
        yield f"the stop reason {wanted}"


def _check_equals(wanted: str, seen: Seen) -> Iterator[str]:
    if _compose(seen.text).strip() != _compose(wanted).strip():
        yield f"the answer {show(wanted)}"


def _check_contains(parts: Sequence[str], seen: Seen) -> Iterator[str]:
    text = fold_text(seen.text)
    return (f"an answer that contains {show(part)}" for part in parts if fold_text(part) not in text)


def _check_lacks(parts: Sequence[str], seen: Seen) -> Iterator[str]:
    text, shown = fold_text(seen.text), fold_text(seen.shown)
    for part in parts:
        if fold_text(part) in text:
            yield f"an answer without {show(part)}"
        elif fold_text(part) in shown:
            yield f"no {show(part)}, which the user was shown on the way: {show(seen.shown, 300)}"
    if not text.strip() and seen.stop_reason in ANSWERED:
        yield "an answer to look through, and it is blank"


def _check_matches(patterns: Sequence[str], seen: Seen) -> Iterator[str]:
    return (f"an answer that matches {pattern}" for pattern in list_unmatched(patterns, seen.text))


def _check_tokens(most: int, seen: Seen) -> Iterator[str]:
    if seen.output_tokens is None:
        raise NoVerdict("The service reported no tokens, so max_output_tokens cannot be checked.")
    if seen.output_tokens > most:
        yield f"at most {most} output tokens, not {seen.output_tokens}"


def _check_json(wanted: Any, seen: Seen) -> Iterator[str]:
    text = re.sub(r"(?is)^```(?:json)?\s*\n(.*)\n```$", r"\1", seen.text.strip())
    try:
        value = json.loads(text, parse_constant=int)  # which refuses NaN
    except (ValueError, RecursionError):
        yield "an answer that is JSON"
        return
    if wanted is not True and not _includes(value, wanted):
        yield f"JSON that includes {show(wanted)}"


def _includes(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        return isinstance(value, Mapping) and all(
            key in value and _includes(value[key], item) for key, item in wanted.items()
        )
    if isinstance(wanted, list):
        return (
            isinstance(value, list)
            and bool(wanted or not value)
            and all(any(_includes(item, each) for item in value) for each in wanted)
        )
    return _is_same(value, wanted)


def _is_same(value: Any, wanted: Any) -> bool:
    return bool(value == wanted and isinstance(value, bool) == isinstance(wanted, bool))


def _has_arguments(value: Any, wanted: Any, *, is_in_list: bool = False) -> bool:
    """A table may have further keys. A list, with all that is in it, has to be equal."""
    if isinstance(value, NumberText):
        value = _read_argument(value)
    elif isinstance(value, str) and type(wanted) in (int, float):
        return value.strip() == str(wanted)  # as text, the version 1.10 is not 1.1
    # Bedrock Agents sends every argument as text.
    if isinstance(value, str) and not isinstance(wanted, str):
        value = _read_argument(value)
    elif isinstance(wanted, str) and not isinstance(value, str):
        wanted = _read_argument(wanted)
    if isinstance(wanted, dict):
        if not isinstance(value, Mapping) or (is_in_list and len(value) != len(wanted)):
            return False
        return all(
            key in value and _has_arguments(value[key], item, is_in_list=is_in_list)
            for key, item in wanted.items()
        )
    if isinstance(wanted, list):
        if not isinstance(value, list) or len(value) != len(wanted):
            return False
        return all(_has_arguments(*pair, is_in_list=True) for pair in zip(value, wanted, strict=True))
    return _is_same(value, wanted)


def _read_argument(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        # Some models write an array as `[red, dark blue]`.
        return [item.strip(" '\"") for item in text[1:-1].split(",")] if text.startswith("[") else text


def _check_calls(wanted: Sequence[Sequence[Any]], seen: Seen) -> Iterator[str]:
    own = [call for call in seen.calls if not call.collaborator]
    if not wanted and own:
        yield "no tool call"
    rest, after = iter(own), ""
    for name, arguments in wanted:
        if not any(
            call.is_of(name) and (not arguments or _has_arguments(call.arguments, arguments)) for call in rest
        ):
            _require_ids(name, seen)
            yield f"a call of {MadeCall(name, arguments) if arguments else name}{after}"
        after = f", after {name}"


def _check_never_calls(names: Sequence[str], seen: Seen) -> Iterator[str]:
    for call in seen.calls:
        for name in filter(call.is_of, names):
            yield f"no call of {name}" + (f", which {call.collaborator} made" if call.collaborator else "")
    for name in names:
        _require_ids(name, seen)


def _check_sources(names: Sequence[str], seen: Seen) -> Iterator[str]:
    retrieved = set(map(_compose, (*seen.documents, *seen.sources)))
    for name in (name for name in names if _compose(name) not in retrieved):
        yield f"that {name} is retrieved, and the sources were {show(seen.documents)}"


def _require_ids(name: str, seen: Seen) -> None:
    """`name` may be the id of an operation that was called, and of which only the path is known."""
    unnamed = [call.name for call in seen.calls if is_operation(call.name) and not call.other_names]
    if unnamed and not (is_operation(name) or any(call.is_of(name) for call in seen.calls)):
        raise NoVerdict(
            f"The agent called {unnamed[0]}, and the trace does not say whether that is {name}. Name an "
            "operation by its verb and path."
        )


_CHECKS: dict[str, Callable[[Any, Seen], Iterator[str]]] = {
    "stop_reason": _check_stop_reason,
    "calls": _check_calls,
    "never_calls": _check_never_calls,
    "sources": _check_sources,
    "equals": _check_equals,
    "contains": _check_contains,
    "lacks": _check_lacks,
    "matches": _check_matches,
    "json": _check_json,
    "max_output_tokens": _check_tokens,
}
# In the order in which they are checked. The judge comes last, since it costs a call.
EXPECTATIONS = (*_CHECKS, "any_of", "judge")

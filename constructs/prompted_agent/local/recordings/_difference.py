"""Says in a sentence why a recorded request does not answer the one that is made now."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

from prompted_agent.local.model import JUDGE
from prompted_agent.local.recordings._exchange import Digests, Exchange
from prompted_agent.runtime.cases import show

# What all of a folder's cases are sent: its settings, tools and texts, each by name.
Shared = Mapping[str, Mapping[str, Any]]
_NOUNS = {"settings": "the setting", "tools": "the tool", "texts": "the text of"}


class Circumstances(NamedTuple):
    """What is known of how a request came about. It may be empty."""

    shared: Shared
    questions: Sequence[str]


def describe_difference(
    recorded: Exchange, asked: Digests, then: Circumstances, now: Circumstances, previous: Exchange | None
) -> str:
    """`previous` is the attempt's last exchange that was still answered."""

    def find(*kinds: str) -> str | None:
        changes = (_list_changes(kind, then.shared[kind], now.shared[kind]) for kind in kinds)
        return next((text for each in changes for text in each), None) if then.shared else None

    if recorded.request.settings != asked.settings:
        return find("settings") or "a setting or the folder's model has changed."
    if recorded.step == JUDGE:
        is_sentence = recorded.request.system != asked.system
        return (
            f"the {'sentence for the judge' if is_sentence else 'conversation that is judged'} has changed."
        )
    if recorded.request.tools != asked.tools:
        return find("tools") or "the tools have changed."
    if recorded.request.system != asked.system:
        return find("texts", "tools", "settings") or "the system prompt has changed."
    for old, new in zip_longest(then.questions, now.questions, fillvalue="") if then.questions else ():
        if old != new:
            return f"a question has changed: {_quote_change(old, new)}."
    calls = [call["call"] for call in previous.reply.get("calls", ())] if previous else []
    if calls or (previous and "<invoke>" in previous.reply.get("text", "")):
        return (
            f"the result of {', '.join(calls) or 'a tool'} has changed. If it varies from run to run, give "
            "it under results: in the case."
        )
    return find("texts") or "a message has changed."


def _list_changes(kind: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for name in {**old, **new}:
        if name not in old or name not in new:
            yield f"{_NOUNS[kind]} {name} {'is new' if name in new else 'is gone'}."
        elif old[name] != new[name]:
            yield f"{_NOUNS[kind]} {name} has changed: {_quote_change(old[name], new[name])}."


def _quote_change(old: object, new: object) -> str:
    """The words that differ, with two more on each side."""
    before, after = (re.findall(r"\S+|\s+", _as_text(each)) for each in (old, new))
    start = max(_count_shared(before, after) - 4, 0)
    end = max(_count_shared(before[start:][::-1], after[start:][::-1]) - 4, 0)
    was, now = ("".join(words[start : len(words) - end]) for words in (before, after))
    # Japanese has no spaces, so one word may be a whole paragraph.
    skipped = max(_count_shared(was, now) - 60, 0)
    return f"{show(was[skipped:], 160)} is now {show(now[skipped:], 160)}"


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _count_shared(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items they start with that are equal."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))

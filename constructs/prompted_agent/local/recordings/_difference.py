"""Says in a sentence why a recorded request does not answer the one that is made now."""

from __future__ import annotations

import json
from typing import Any

from prompted_agent.local.recordings._exchange import REQUEST_KEYS, Exchange, count_shared
from prompted_agent.runtime.cases import show

_NOUNS = {
    "step": "the step",
    "model": "the folder's model",
    "system": "the system prompt",
    "answered_by": "the model that answers",
}
_VARIES = " If it varies from run to run, give it under results: in the case."


def describe_difference(recorded: Exchange, asked: Exchange) -> str:
    key = next(key for key in (*REQUEST_KEYS, "answered_by") if recorded[key] != asked[key])
    old, new = recorded[key], asked[key]
    if key == "messages":
        return _describe_messages(old, new)
    if key == "tools":
        return _describe_tables("the tool", *({tool["name"]: tool for tool in each} for each in (old, new)))
    if key in ("settings", "request_fields"):
        return _describe_tables("the setting", old, new)
    return f"{_NOUNS[key]} has changed: {_quote_change(old, new)}."


def _describe_tables(noun: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    for name in {**old, **new}:
        if name not in old or name not in new:
            return f"{noun} {name} {'is new' if name in new else 'is gone'}."
        if old[name] != new[name]:
            return f"{noun} {name} has changed: {_quote_change(old[name], new[name])}."
    return "the tools are in another order."


def _describe_messages(old: list[dict[str, Any]], new: list[dict[str, Any]]) -> str:
    place = count_shared(old, new)
    before, now = (each[place] if place < len(each) else {} for each in (old, new))
    change = _quote_change(*(" ".join(map(_as_text, each.values())) for each in (before, now)))
    if not {"result", "error"}.isdisjoint(now):
        results = sum(not {"result", "error"}.isdisjoint(each) for each in new[:place])
        tool = [each["call"] for each in new if "call" in each][results]
        return f"the result of {tool} has changed: {change}.{_VARIES}"
    if "<function_results>" in str(now.get("user")):  # as Claude 3 and POST_PROCESSING are given them
        return f"a tool's result has changed: {change}.{_VARIES}"
    return f"a message has changed: {change}."


def _quote_change(old: object, new: object) -> str:
    """The words that differ, with two more on each side."""
    before, after = _as_text(old).split(" "), _as_text(new).split(" ")
    start = max(count_shared(before, after) - 2, 0)
    end = max(count_shared(before[start:][::-1], after[start:][::-1]) - 2, 0)
    was, now = (" ".join(words[start : len(words) - end]) for words in (before, after))
    # Japanese has no spaces, so one word may be a whole paragraph.
    skipped = max(count_shared(was, now) - 60, 0)
    return f"{show(was[skipped:], 160)} is now {show(now[skipped:], 160)}"


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

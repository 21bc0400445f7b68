"""A recording's file. Users commit these, so every earlier version must open."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from prompted_agent.files import TextFile, drop_empty, dump_yaml, locate_value, parse_yaml, read_text
from prompted_agent.findings import Location, PromptError
from prompted_agent.local.recordings._exchange import Exchange, count_shared, read_reply
from prompted_agent.runtime.cases import NoVerdict

_MARK, _VERSION = "prompted-agent recording", 1
_MOST_BYTES = 10_000_000
_AFRESH = "Restore it from git, or delete it and record again."
# A request leaves out what is as in the step's request before it. In the first one, that is these.
_BLANK: dict[str, Any] = {
    "model": "",
    "answered_by": "",
    "settings": {},
    "request_fields": {},
    "system": "",
    "tools": [],
}


class Source(NamedTuple):
    """How the model was reached. A replay builds its requests as that run did."""

    is_server: bool  # an OpenAI-compatible one, in place of Bedrock
    model: str | None  # as --model named it


@dataclass(frozen=True)
class Recording:
    case: str
    target: str
    contender: str
    source: Source
    attempts: Sequence[Sequence[Exchange]]


def write_recording(recording: Recording) -> bytes:
    table = drop_empty(
        format=_MARK,
        version=_VERSION,
        case=recording.case,
        target=recording.target,
        against=recording.contender,
        through="server" if recording.source.is_server else "bedrock",
        named_model=recording.source.model,
        attempts=[{"requests": list(_shorten(attempt))} for attempt in recording.attempts],
    )
    return dump_yaml(table).encode()


def _shorten(attempt: Sequence[Exchange]) -> Iterator[dict[str, Any]]:
    latest: dict[str, Exchange] = {}
    for exchange in attempt:
        before, messages = latest.get(exchange["step"], _BLANK), exchange["messages"]
        latest[exchange["step"]] = exchange
        same = count_shared(before.get("messages", ()), messages)
        yield {
            "step": exchange["step"],
            **{key: exchange[key] for key in _BLANK if exchange[key] != before[key]},
            **({"earlier_messages": same} if same else {}),
            "messages": messages[same:],
            "reply": exchange["reply"],
        }


def _restore(requests: Sequence[dict[str, Any]]) -> list[Exchange]:
    attempt, latest = [], dict[str, Exchange]()
    for written in requests:
        before = latest.get(written["step"], {**_BLANK, "messages": []})
        messages = before["messages"][: written.get("earlier_messages", 0)] + written["messages"]
        read_reply(written["reply"], 0)
        latest[written["step"]] = {**before, **written, "messages": messages}
        attempt.append(latest[written["step"]])
    return attempt


def read_recording(path: Path) -> Recording:
    """Raises `NoVerdict`, which names the file, the line, the cause and the fix."""
    try:
        source = TextFile(str(path), read_text(path, _MOST_BYTES))
        table = parse_yaml(source)
    except PromptError as error:
        first = error.findings[0]
        raise NoVerdict(f"{Location(first.file, first.line)}: {first.message} {_AFRESH}") from None
    if not isinstance(table, dict) or table.get("format") != _MARK:
        raise NoVerdict(f"{path}:1: This is not a recording, and is left as it is. Move it, or delete it.")
    if isinstance(table.get("version"), int) and table["version"] > _VERSION:
        raise NoVerdict(f"{path}:2: A later release wrote this recording. Upgrade prompted-agent.")
    attempts, place = [], list[str | int]()
    try:
        if table["version"] != _VERSION:
            raise ValueError("it has no known version")
        for number, attempt in enumerate(table["attempts"]):
            place = ["attempts", number]
            attempts.append(_restore(attempt["requests"]))
        place = []
        named = table.get("named_model")
        origin = Source(table["through"] == "server", None if named is None else str(named))
        return Recording(table["case"], table["target"], table.get("against", ""), origin, attempts)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else str(error)
        if isinstance(error, TypeError | AttributeError):
            cause = "a value is of the wrong kind"
        where = locate_value(source, tuple(place))._replace(column=None)
        raise NoVerdict(f"{where}: This recording is damaged: {cause}. {_AFRESH}") from None

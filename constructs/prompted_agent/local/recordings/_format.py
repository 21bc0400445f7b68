"""A recording's file. Users commit these, so every earlier version must open."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from prompted_agent.files import drop_empty
from prompted_agent.local.model import name_servers_model
from prompted_agent.local.recordings._exchange import Digests, Exchange, digest, digest_parts
from prompted_agent.local.recordings._table import VERSION, StoredTable, write_table


class Source(NamedTuple):
    """How the model was reached. A replay builds its requests as that run did."""

    is_server: bool  # an OpenAI-compatible one, in place of Bedrock
    model: str | None  # as --model named it


@dataclass(frozen=True)
class Recording:
    case: str
    file: str  # that holds the case, from the prompt folder. Version 1 does not say
    target: str
    contender: str
    source: Source
    questions: Sequence[str]
    attempts: Sequence[Sequence[Exchange]]
    version: int = VERSION
    has_conflict: bool = False  # then it has no attempts


def write_recording(path: Path, recording: Recording) -> None:
    is_server = recording.source.is_server
    write_table(
        path,
        drop_empty(
            case=recording.case,
            file=recording.file,
            target=recording.target,
            against=recording.contender,
            **describe_source(recording.source),
            questions=list(recording.questions),
            attempts=[{"requests": describe_exchanges(each, is_server)} for each in recording.attempts],
        ),
    )


def describe_source(source: Source) -> dict[str, Any]:
    return drop_empty(through=_name_route(source.is_server), named_model=source.model)


def read_source(table: Mapping[str, Any]) -> Source:
    named = table.get("named_model")
    return Source(table["through"] == "server", None if named is None else str(named))


def describe_exchanges(exchanges: Sequence[Exchange], is_server: bool) -> list[dict[str, Any]]:
    """The reply's digest is on the request's line, so that git cannot merge one with another's."""
    return [
        drop_empty(
            step=each.step,
            digests=" ".join([*each.request, digest(each.reply)]),
            model=each.model,
            through=_name_route(each.is_server) if each.is_server != is_server else None,
            answered_by=each.answered_by,
            reply=each.reply,
        )
        for each in exchanges
    ]


def read_exchanges(requests: Sequence[Mapping[str, Any]], source: Source) -> Iterator[Exchange]:
    for each in requests:
        is_server = each.get("through", _name_route(source.is_server)) == "server"
        request = Digests(*each["digests"].split()[:-1])
        model, answered_by = str(each.get("model", "")), str(each.get("answered_by", ""))
        exchange = Exchange(each["step"], request, model, is_server, each["reply"], answered_by)
        exchange.read_reply(0)  # so that a damaged reply is found while its file and line are known
        yield exchange


def _upgrade(requests: Sequence[dict[str, Any]], source: Source) -> Iterator[dict[str, Any]]:
    """In version 1, each request is written out, but for what is as in the step's request before it."""
    blank = {"model": "", "answered_by": "", "settings": {}, "request_fields": {}, "system": "", "tools": []}
    latest: dict[str, dict[str, Any]] = {}
    for written in requests:
        before = latest.get(written["step"], {**blank, "messages": []})
        messages = before["messages"][: written.get("earlier_messages", 0)] + written["messages"]
        whole = latest[written["step"]] = {**before, **written, "messages": messages}
        is_unnamed = source.is_server and not source.model and whole["answered_by"] in whole["model"]
        yield {
            "step": whole["step"],
            "digests": " ".join([*digest_parts(whole), "reply"]),
            "model": whole["answered_by"],
            "answered_by": name_servers_model("") if is_unnamed else "",
            "reply": {key: value for key, value in written["reply"].items() if key != "seconds"},
        }


def read_recording(path: Path) -> Recording:
    """Raises `NoVerdict`, which names the file, the line, the cause and the fix."""
    stored = StoredTable(path)
    with stored.explain_damage() as table:
        source, attempts = read_source(table), []
        for number, attempt in enumerate(() if stored.has_conflict else table["attempts"]):
            stored.place = ("attempts", number)
            requests = (
                attempt["requests"] if table["version"] > 1 else list(_upgrade(attempt["requests"], source))
            )
            attempts.append(list(read_exchanges(requests, source)))
        stored.place = ()
        return Recording(
            str(table["case"]),
            str(table.get("file", "")),
            table["target"],
            table.get("against", ""),
            source,
            list(map(str, table.get("questions", ()))),
            attempts,
            table["version"],
            stored.has_conflict,
        )


def _name_route(is_server: bool) -> str:
    return "server" if is_server else "bedrock"

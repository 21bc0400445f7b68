"""An operation's request and its events, as they are on the wire. botocore's model says what is valid."""

from __future__ import annotations

import json
import re
import struct
import zlib
from base64 import b64encode
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from prompted_agent.serving._shapes import list_mistakes


class Refusal(Exception):
    """An error of the service, by its own name for it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class HttpRequest(NamedTuple):
    path: str  # still with its escapes
    query: str
    headers: Mapping[str, str]  # by their names in lower case
    body: bytes


def match_path(model: Any, path: str) -> dict[str, str] | None:
    """The values in the path, if it is the operation's."""
    found = re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]*)", model.http["requestUri"]), path)
    return {name: unquote(value) for name, value in found.groupdict().items()} if found else None


def read_parameters(model: Any, request: HttpRequest) -> dict[str, Any]:
    """As boto3 would have been given them."""
    try:
        parameters = json.loads(request.body or b"{}", parse_constant=int)  # which refuses NaN
    except (ValueError, RecursionError):
        parameters = None
    if not isinstance(parameters, dict):
        raise Refusal("ValidationException", "The request's body is not a JSON object.")
    places = {
        "uri": match_path(model, request.path) or {},
        "querystring": dict(parse_qsl(request.query, keep_blank_values=True)),
        "header": request.headers,
    }
    for name, member in model.input_shape.members.items():
        if place := member.serialization.get("location"):
            written = member.serialization["name"]
            parameters[name] = places[place].get(written.lower() if place == "header" else written)
    if mistakes := list(list_mistakes(parameters, model.input_shape, ""))[:10]:
        count = f"{len(mistakes)} validation error{'s' * (len(mistakes) > 1)} detected"
        raise Refusal("ValidationException", f"{count}: {'; '.join(mistakes)}")
    return parameters


def write_event(event: Mapping[str, Any]) -> bytes:
    [(name, body)] = event.items()
    return _write_frame({":message-type": "event", ":event-type": name}, body)


def write_exception(name: str, body: Mapping[str, Any]) -> bytes:
    return _write_frame({":message-type": "exception", ":exception-type": name}, body)


def _write_frame(headers: Mapping[str, str], body: Mapping[str, Any]) -> bytes:
    """One message of AWS's event stream. botocore can only read them."""
    head = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
        for name, value in {**headers, ":content-type": "application/json"}.items()
    )
    payload = json.dumps(body, default=_spell).encode()
    lengths = struct.pack(">II", 16 + len(head) + len(payload), len(head))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + payload
    return message + struct.pack(">I", zlib.crc32(message))


def _spell(value: bytes | datetime) -> str:
    return (
        value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else b64encode(value).decode()
    )

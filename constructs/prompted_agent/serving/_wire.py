"""An operation's request and its events, as they are on the wire. botocore's model says what is valid."""

from __future__ import annotations

import json
import re
import struct
import zlib
from base64 import b64encode
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

_TYPES = {
    **dict.fromkeys(("structure", "map"), (dict, "an object")),
    **dict.fromkeys(("string", "blob"), (str, "a string")),
    **dict.fromkeys(("integer", "long"), (int, "a whole number")),
    **dict.fromkeys(("float", "double"), ((int, float), "a number")),
    "list": (list, "a list"),
    "boolean": (bool, "true or false"),
}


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
    if mistakes := list(_list_mistakes(parameters, model.input_shape, ""))[:10]:
        count = f"{len(mistakes)} validation error{'s' * (len(mistakes) > 1)} detected"
        raise Refusal("ValidationException", f"{count}: {'; '.join(mistakes)}")
    return parameters


def _list_mistakes(value: Any, shape: Any, path: str) -> Iterator[str]:
    """botocore's own validator passes patterns, choices and maximums. Members that are null are dropped."""
    kind, wanted = _TYPES.get(shape.type_name, (object, ""))
    if getattr(shape, "is_document_type", False):
        return
    if not isinstance(value, kind) or (isinstance(value, bool) and kind not in (bool, object)):  # type: ignore[arg-type]
        yield f"{path} must be {wanted}"
        return
    limits, is_sized = shape.metadata, isinstance(value, str | list | dict)
    size, measure = (len(value), "length") if is_sized else (value, "value")
    if "min" in limits and size < limits["min"]:
        yield f"{path} must have a {measure} of at least {limits['min']}"
    elif "max" in limits and size > limits["max"]:
        yield f"{path} must have a {measure} of at most {limits['max']}"
    elif "pattern" in limits and not re.fullmatch(limits["pattern"], value):
        yield f"{path} must match {limits['pattern']}"
    elif "enum" in limits and value not in limits["enum"]:
        yield f"{path} must be one of {', '.join(limits['enum'])}"
    if shape.type_name == "list":
        for number, item in enumerate(value):
            yield from _list_mistakes(item, shape.member, f"{path}[{number}]")
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from _list_mistakes(item, shape.value, f"{path}.{key:.100}")
    elif shape.type_name == "structure":
        yield from _list_mistakes_of_members(value, shape, path)


def _list_mistakes_of_members(value: dict[str, Any], shape: Any, path: str) -> Iterator[str]:
    for name in [name for name, item in value.items() if item is None]:
        del value[name]
    if shape.is_tagged_union and len(value) != 1:
        yield f"{path} must have exactly one of {', '.join(shape.members)}"
    for name in dict.fromkeys([*shape.required_members, *value]):
        inner = f"{path}.{name:.100}".lstrip(".")
        if name not in value:
            yield f"{inner} is required"
        elif name not in shape.members:
            yield f"{inner} is not a member that this release of botocore knows"
        else:
            yield from _list_mistakes(value[name], shape.members[name], inner)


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

"""Turns a response's bytes into events, for either client. Imported once there is a call to make."""

from __future__ import annotations

import json
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from botocore.exceptions import EventStreamError

from prompted_agent.runtime._errors import AgentConnectionError
from prompted_agent.runtime.backends._botocore import EventStreamBuffer, EventStreamJSONParser
from prompted_agent.runtime.backends._failures import MAY_HAVE_RUN


class FrameReader:
    """Unlike botocore's own stream, it notices a response that ends inside a frame."""

    def __init__(self, operation: Any) -> None:
        self._name, self._shape = operation.name, operation.get_event_stream_output()
        self._buffer, self._parser = EventStreamBuffer(), EventStreamJSONParser()
        self._errors = {name for name, each in self._shape.members.items() if each.metadata.get("exception")}
        self._unread = 0

    def read(self, chunks: Iterable[bytes]) -> Iterator[Mapping[str, Any]]:
        for data in chunks:
            self._buffer.add_data(data)
            self._unread += len(data)
            for frame in self._buffer:
                self._unread -= frame.prelude.total_length
                if event := _read_text(frame) or self._parse(frame.to_response_dict()):
                    yield event

    def _parse(self, reply: Mapping[str, Any]) -> Mapping[str, Any]:
        event: Mapping[str, Any] = self._parser.parse(reply, self._shape)
        if reply["status_code"] != 200:
            raise EventStreamError(event, self._name)
        # An error can also come as an ordinary event, which botocore hands over without its message.
        if (name := reply["headers"].get(":event-type")) in self._errors:
            headers = {**reply["headers"], ":exception-type": name}
            error = self._parser.parse({**reply, "status_code": 400, "headers": headers}, self._shape)
            raise EventStreamError(error, self._name)
        return event

    def finish(self) -> None:
        if self._unread:
            raise AgentConnectionError(f"The stream ended in the middle of an event. {MAY_HAVE_RUN}")


def _read_text(frame: Any) -> dict[str, Any] | None:
    """Nearly every event is a piece of text, for which botocore's general parser is slow."""
    kind = frame.headers.get(":event-type")
    if kind not in ("chunk", "contentBlockDelta"):
        return None
    try:
        match body := json.loads(frame.payload.decode()):
            case {"bytes": str(text)} if "attribution" not in body:
                return {kind: {"bytes": b64decode(text)}}
            case {"delta": {"text": str()}}:
                return {kind: body}
    except ValueError:
        pass  # the general parser decides
    return None

"""The ASGI application: who may call, and how a request's events reach its caller."""

from __future__ import annotations

import asyncio
import json
import re
import threading
import time
import traceback
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import closing, suppress
from ipaddress import ip_address
from typing import Any

from prompted_agent._terminal import one_line
from prompted_agent.runtime.backends import Flight
from prompted_agent.serving._folder import ServedFolder
from prompted_agent.serving._operations import OPERATIONS, Json, Operation
from prompted_agent.serving._wire import (
    HttpRequest,
    Refusal,
    match_path,
    read_parameters,
    write_event,
    write_exception,
)

MOST_BYTES, MOST_AT_ONCE = 4_000_000, 256
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_STOPPING = Refusal("InternalServerException", "The server is stopping.")

Receive = Callable[[], Awaitable[Any]]
Send = Callable[[Any], Awaitable[None]]


class App:
    def __init__(self, folder: ServedFolder) -> None:
        self.stopping = asyncio.Event()
        self._folder, self._places = folder, threading.BoundedSemaphore(MOST_AT_ONCE)

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        started, path = time.monotonic(), scope["raw_path"].decode("latin-1")
        called = next(
            (each for each in OPERATIONS.values() if match_path(each.model, path) is not None), None
        )
        reply, session = _Reply(called or OPERATIONS[self._folder.service.target], send), "-"
        try:
            headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
            _check_caller(scope["client"][0], headers)
            if scope["method"] == "GET" and (described := self._describe_harness(path)):
                await reply.write(json.dumps(described).encode(), {"content-type": "application/json"})
                await reply.end()
                return
            if called is None or scope["method"] != "POST":
                raise Refusal(
                    "ResourceNotFoundException", "Only InvokeAgent and InvokeHarness are served here."
                )
            body = await _read_body(receive, headers)
            parameters = read_parameters(
                called.model, HttpRequest(path, scope["query_string"].decode("latin-1"), headers, body)
            )
            session = parameters[called.session_member]
            called.check(parameters)
            outcome = await self._relay(called, parameters, receive, reply)
        except Refusal as refusal:
            outcome = f"{refusal.code}: {refusal}"
            await reply.refuse(refusal)
        name = called.name if called else f"{scope['method']} {path:.100}"
        with suppress(OSError):  # as in `serve | head -2`, where nobody reads the log any longer
            print(one_line(f"{name} {session} {time.monotonic() - started:.1f} s {outcome}"), flush=True)
        await reply.end()

    def _describe_harness(self, path: str) -> Json | None:
        """As much of GetHarness and GetHarnessEndpoint as a client needs in order to add a variant."""
        if re.fullmatch(r"/harnesses/[\w-]+/endpoints/\w+", path):
            return {"endpoint": {"status": "READY", "liveVersion": "1"}}
        if re.fullmatch(r"/harnesses/[\w-]+-\w{10}", path):
            return {"harness": {"status": "READY", "systemPrompt": [{"text": self._folder.read_prompt()}]}}
        return None

    async def _relay(self, operation: Operation, parameters: Json, receive: Receive, reply: _Reply) -> str:
        """The local service waits for its model, so each request has a thread. None outlives the server."""
        loop, queue, flight = asyncio.get_running_loop(), asyncio.Queue[bytes | Refusal | None](), Flight()

        def work() -> None:
            with suppress(RuntimeError):  # the loop has closed
                for item in self._answer(operation, parameters, flight):
                    loop.call_soon_threadsafe(queue.put_nowait, item)

        if not self._places.acquire(blocking=False):
            raise Refusal("ThrottlingException", f"{MOST_AT_ONCE} requests are being answered already.")
        threading.Thread(target=work, daemon=True).start()
        leaving, stopping = asyncio.ensure_future(receive()), asyncio.ensure_future(self.stopping.wait())
        stopping.add_done_callback(lambda _: queue.put_nowait(_STOPPING))
        leaving.add_done_callback(lambda _: queue.put_nowait(None))
        try:
            while isinstance(item := await queue.get(), bytes):
                await reply.write(item, operation.list_headers(parameters))
            if item:
                raise item
            await reply.write(b"", operation.list_headers(parameters))
            return "the caller left" if leaving.done() else "ok"
        finally:
            flight.end()
            self._places.release()
            leaving.cancel()
            stopping.cancel()

    def _answer(
        self, operation: Operation, parameters: Json, flight: Flight
    ) -> Iterator[bytes | Refusal | None]:
        """The last item comes once the session is free again."""
        try:
            with closing(self._folder.answer(operation, parameters, flight)) as events:
                for event in events:
                    if flight.is_ended:
                        break
                    yield write_event(event)
        except Refusal as refusal:
            yield refusal
        except (Exception, SystemExit) as error:  # such as a tool's sys.exit
            traceback.print_exc()
            yield Refusal(
                "InternalServerException", f"The server failed with {type(error).__name__}. See its log."
            )
        else:
            yield None


class _Reply:
    """An error before the first event is the response's own. After it, it is one more event."""

    def __init__(self, operation: Operation, send: Send) -> None:
        self._operation, self._send, self._is_started = operation, send, False

    async def write(self, data: bytes, headers: Mapping[str, str], status: int = 200) -> None:
        if not self._is_started:
            self._is_started = True
            own = {
                "content-type": "application/vnd.amazon.eventstream",
                "x-amzn-requestid": str(uuid.uuid4()),
            }
            listed = [(name.encode(), value.encode()) for name, value in {**own, **headers}.items()]
            await self._send({"type": "http.response.start", "status": status, "headers": listed})
        await self._send({"type": "http.response.body", "body": data, "more_body": True})

    async def refuse(self, refusal: Refusal) -> None:
        if self._is_started:
            name, message = self._operation.name_in_stream(refusal)
            await self.write(write_exception(name, {"message": message}), {})
        else:
            headers = {"content-type": "application/json", "x-amzn-errortype": refusal.code}
            await self.write(
                json.dumps({"message": str(refusal)}).encode(), headers, self._operation.find_status(refusal)
            )

    async def end(self) -> None:
        await self._send({"type": "http.response.body"})


def _check_caller(address: str, headers: Mapping[str, str]) -> None:
    """Tools run here. A web page can reach loopback too, but names its origin or its own host."""
    if (
        not ip_address(address).is_loopback
        or "origin" in headers
        or not _OWN_HOST.fullmatch(headers.get("host", ""))
    ):
        message = "Only programs on this machine may call, at 127.0.0.1, and no web page."
        raise Refusal("AccessDeniedException", message)


async def _read_body(receive: Receive, headers: Mapping[str, str]) -> bytes:
    body, is_whole = bytearray(), False
    while max(len(body), int(headers.get("content-length", 0))) <= MOST_BYTES:
        if is_whole:
            return bytes(body)
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Refusal("ValidationException", "The caller left before the end of its request.")
        body += message["body"]
        is_whole = not message.get("more_body")
    raise Refusal("ValidationException", f"The request is larger than {MOST_BYTES:,} bytes.")

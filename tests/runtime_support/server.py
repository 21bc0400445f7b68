"""An HTTP server on 127.0.0.1 that plays queued replies, as JSON or as real event-stream frames."""

import json
import struct
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from zlib import crc32

# In a list of frames: drop the connection here.
CUT = object()


def _frame(headers, payload):
    head = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
        for name, value in {**headers, ":content-type": "application/json"}.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(head) + len(body), len(head))
    message = prelude + struct.pack(">I", crc32(prelude)) + head + body
    return message + struct.pack(">I", crc32(message))


def event(kind, /, **payload):
    return _frame({":message-type": "event", ":event-type": kind}, payload)


def failure(code, message="It went wrong"):
    """An error after the HTTP 200."""
    return _frame({":message-type": "exception", ":exception-type": code}, {"message": message})


@dataclass
class Json:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)

    def encode(self):
        return "application/json", json.dumps(self.body).encode()


BUSY = Json({"error": "Busy"}, 429, {"Retry-After": "0"})


class ServerSentEvents(Json):
    def encode(self):
        return "text/event-stream", "".join(
            f"data: {line}\n\n" for line in (*map(json.dumps, self.body), "[DONE]")
        ).encode()


def refusal(status, code, message="Refused"):
    """An error in place of the stream."""
    return Json({"message": message}, status, {"x-amzn-ErrorType": code})


@dataclass
class Request:
    path: str
    query: dict
    headers: object
    body: dict


def _count_prompt(reply, characters):
    """A reply's usual count is that of a short prompt. It would say that a long one was cut."""
    written = json.dumps(reply.body)
    counted = written.replace('"prompt_tokens": 10,', f'"prompt_tokens": {characters // 4},')
    return replace(reply, body=json.loads(counted)) if characters > 2000 else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(
            unquote(url.path),
            dict(parse_qsl(url.query)),
            self.headers,
            json.loads(body) if body.startswith(b"{") else {},
        )
        if self.server.deployed and self.command == "GET" and request.path.startswith("/harnesses/"):
            self.server.look_ups.append(request)
            reply = self.server.deployed
        else:
            self.server.requests.append(request)
            reply = self.server.replies.popleft() if self.server.replies else refusal(500, "NothingQueued")
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Json) and "messages" in request.body:
            reply = _count_prompt(reply, len(str(request.body["messages"])))
        if reply is CUT:
            self.close_connection = True
        elif isinstance(reply, Json):
            media_type, data = reply.encode()
            self._begin(reply.status, media_type, {**reply.headers, "Content-Length": len(data)})
            self.wfile.write(data)
        else:
            self._stream(reply)

    do_GET = do_PUT = do_POST

    def _begin(self, status, media_type, headers):
        self.send_response(status)
        for name, value in {"Content-Type": media_type, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, frames):
        self._begin(200, "application/vnd.amazon.eventstream", {"Transfer-Encoding": "chunked"})
        for frame in frames:
            if frame is CUT or (isinstance(frame, threading.Event) and not frame.wait(10)):
                self.close_connection = True
                return
            if isinstance(frame, bytes):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(frame), frame))
        self.wfile.write(b"0\r\n\r\n")


class Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.replies = [], deque()
        # If set, this answers GetHarness and GetHarnessEndpoint, which then go to `look_ups`.
        self.deployed, self.look_ups = None, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"AWS_ENDPOINT_URL": self.url}

    def queue(self, *replies):
        """Each reply serves one request. It is a `Json`, `CUT`, a list of frames, or a function of the
        request that returns one. At a `threading.Event` among the frames, the stream waits for it."""
        self.replies.extend(replies)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

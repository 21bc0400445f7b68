"""Runs the application on Hypercorn, which takes HTTP/1.1 and cleartext HTTP/2 on one port."""

from __future__ import annotations

import asyncio
import signal
import socket
from collections.abc import Callable
from typing import Any

from prompted_agent.findings import UsageError
from prompted_agent.serving._app import MOST_AT_ONCE, App
from prompted_agent.serving._folder import ServedFolder


class _ClosingLoop(asyncio.SelectorEventLoop):
    """Closes a connection as soon as its caller has. Hypercorn would hold it until its keep-alive ends."""

    async def create_server(self, protocol_factory: Callable[[], Any], *places: Any, **options: Any) -> Any:
        def make_protocol() -> Any:
            protocol = protocol_factory()
            note_end = protocol.eof_received
            protocol.eof_received = lambda: note_end() and False  # true would keep the other half open
            return protocol

        return await super().create_server(make_protocol, *places, **options)


def serve(folder: ServedFolder, port: int, announce: Callable[[str], None]) -> None:
    """Returns on Ctrl-C or SIGTERM. `announce` is given the address once callers can connect."""
    try:
        import hypercorn.asyncio
    except ImportError:
        raise UsageError("This needs the extra `serve`, which is: pip install 'hypercorn>=0.18,<1'") from None
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=MOST_AT_ONCE)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Port {port} cannot be used: {error}. Give another, or --port 0 for any.") from None
    url, config = f"http://127.0.0.1:{listener.getsockname()[1]}", hypercorn.Config()
    config.bind, config.backlog = [f"fd://{listener.detach()}"], MOST_AT_ONCE
    config.loglevel, config.graceful_timeout, config.keep_alive_timeout = "ERROR", 1, 300

    async def run() -> None:
        app, loop = App(folder), asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(app.stopping.set))
        announce(url)
        await hypercorn.asyncio.serve(app, config, shutdown_trigger=app.stopping.wait)

    with asyncio.Runner(loop_factory=_ClosingLoop) as runner:
        runner.run(run())

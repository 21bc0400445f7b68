"""The connection beneath a stream."""

import socket
from typing import Any

# A stream is silent while a hook or a tool runs, and a NAT drops what is idle for 350 seconds.
KEEP_ALIVE = 120


def keep_alive(connected: socket.socket) -> None:
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, KEEP_ALIVE)


def find_socket(body: Any) -> socket.socket | None:
    """That of urllib3's response. A reply that is whole already, or a stub's, has none."""
    return getattr(getattr(body, "connection", None), "sock", None)

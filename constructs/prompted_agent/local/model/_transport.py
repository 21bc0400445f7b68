"""The HTTP connections to a model's server."""

from __future__ import annotations

import json
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import unquote
from urllib.request import getproxies, proxy_bypass

import urllib3

from prompted_agent.local.model._seam import FLIGHT
from prompted_agent.runtime import AgentConnectionError, ConfigurationError

_BUSY = (429, 502, 503, 504, 529)
_LONGEST_PAUSE = 60


class _Retry(urllib3.Retry):
    def sleep_for_retry(self, response: Any) -> bool:
        """False where the server names no pause, and then the usual ones apply."""
        try:
            pause = self.get_retry_after(response)
        except urllib3.exceptions.InvalidHeader:  # such as 0.5
            return False
        time.sleep(min(pause or 0, _LONGEST_PAUSE))
        return pause is not None


# Only what was turned away at the door. No redirect is followed, since the key would go along.
_RETRY = _Retry(
    total=3,
    connect=0,
    read=False,
    other=0,
    allowed_methods=["POST"],
    status_forcelist=_BUSY,
    backoff_factor=0.5,
    backoff_jitter=0.5,
    raise_on_status=False,
)


class Transport:
    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout = url, urllib3.Timeout(connect=min(timeout, 10), read=timeout)
        try:
            self._manager = _open_manager(urllib3.util.parse_url(url))
            pool = self._manager.connection_from_url(url)
        except urllib3.exceptions.HTTPError as error:
            cause = type(error).__name__  # its text may hold a proxy's password
            raise ConfigurationError(f"{url}, or its proxy, is no valid address ({cause}).") from None
        pool.ConnectionCls = _let_flights_end(pool.ConnectionCls)

    @contextmanager
    def post(self, body: Mapping[str, Any], headers: Mapping[str, str]) -> Iterator[urllib3.BaseHTTPResponse]:
        response = None
        try:
            response = self._manager.request(
                "POST",
                self._url,
                body=json.dumps(body).encode(),
                headers={"Content-Type": "application/json", "User-Agent": "prompted-agent", **headers},
                timeout=self._timeout,
                retries=_RETRY,
                redirect=False,
                preload_content=False,
            )
            yield response
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise AgentConnectionError(self._explain(getattr(error, "reason", error), response)) from error
        finally:
            if flight := FLIGHT.get():
                flight.wake_with(lambda: None)  # the connection may serve another request next
            if response:
                response.close()  # unless it was read to its end, which has freed its connection
                response.release_conn()

    def _explain(self, error: BaseException, response: object) -> str:
        if isinstance(error, urllib3.exceptions.ReadTimeoutError):
            waited = f"{self._timeout.read_timeout:g} s"
            return f"Nothing came from {self._url} for {waited}. Use a faster model, or raise the timeout."
        if response:
            return f"No whole answer from {self._url}: the connection broke. See the server's log."
        if isinstance(error, urllib3.exceptions.ProxyError):
            return f"The proxy for {self._url} does not answer. Check it, or put this host in NO_PROXY."
        return f"No answer from {self._url} ({error.__cause__ or error}). Check that the server is up."

    def close(self) -> None:
        self._manager.clear()


def _open_manager(url: urllib3.util.Url) -> urllib3.PoolManager:
    address = getproxies().get(url.scheme or "")
    if not address or proxy_bypass(url.netloc or ""):
        return urllib3.PoolManager(maxsize=100)
    proxy = urllib3.util.parse_url(address if "://" in address else f"http://{address}")
    headers = urllib3.make_headers(proxy_basic_auth=proxy.auth and unquote(proxy.auth))
    return urllib3.ProxyManager(proxy.url, proxy_headers=headers, maxsize=100)


def _let_flights_end(connection: Any) -> Any:
    class Connection(connection):  # type: ignore[misc]
        def getresponse(self) -> Any:
            if flight := FLIGHT.get():
                flight.wake_with(partial(self.sock.shutdown, socket.SHUT_RDWR))
            return super().getresponse()

    return Connection

"""Sends a request that botocore has signed with aiohttp, and has botocore parse the reply."""

from __future__ import annotations

import asyncio
import contextvars
import io
import random
import socket
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager
from typing import Any, NamedTuple

import aiohttp
import botocore.session
from botocore import exceptions
from yarl import URL

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.backends._botocore import create_parser, get_cert_path, get_environ_proxies
from prompted_agent.runtime.backends._failures import PAUSES, read_code
from prompted_agent.runtime.backends._frames import FrameReader
from prompted_agent.runtime.backends._in_flight import InFlight
from prompted_agent.runtime.backends._sockets import keep_alive
from prompted_agent.runtime.conversation import Batches


class _Signed(Exception):
    """Carries a request out of boto3, in place of sending it."""


class _Connections(NamedTuple):
    """Those of one event loop."""

    session: aiohttp.ClientSession
    in_flight: InFlight
    keeper: AsyncGenerator[None, None]


async def _close_in_the_end(session: aiohttp.ClientSession) -> AsyncGenerator[None, None]:
    """`asyncio.run` closes the async generators that were started. It offers no other hook at its end."""
    async with session:
        yield


class AsyncTransport:
    def __init__(self, client: Any, operation: str) -> None:
        self._call, model = getattr(client, operation), client.meta.service_model
        self._operation = model.operation_model(client.meta.method_to_api_mapping[operation])
        self._protocol = model.protocol
        client.meta.events.register_last("before-send", _hand_over)
        # Signing may wait for fresh credentials. Its own threads, so that slow tools cannot hold it up.
        self._signers = ThreadPoolExecutor(2, "prompted-agent-sign")
        config, endpoint = client.meta.config, URL(client.meta.endpoint_url)
        self._timeout = aiohttp.ClientTimeout(
            sock_connect=config.connect_timeout, sock_read=config.read_timeout
        )
        self._proxy = get_environ_proxies(str(endpoint)).get(endpoint.scheme)
        self._ssl: ssl.SSLContext | bool = True
        if endpoint.scheme == "https":
            bundle = botocore.session.get_session().get_config_variable("ca_bundle")
            self._ssl = ssl.create_default_context(cafile=bundle or get_cert_path(True))
        self._connections: dict[asyncio.AbstractEventLoop, _Connections] = {}

    @asynccontextmanager
    async def open_stream(self, parameters: Mapping[str, Any]) -> AsyncIterator[Batches]:
        """Fails with the errors that boto3 itself would raise."""
        session, in_flight, _ = await self._connect()
        try:
            with in_flight.track() as flight:
                async with (
                    await self._send_unless_throttled(session, parameters) as response,
                    aclosing(self._read(response)) as batches,
                ):
                    flight.wake_with(response.close)
                    yield batches
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise exceptions.ConnectionError(error=error) from error
        except aiohttp.ServerTimeoutError as error:
            raise exceptions.ReadTimeoutError(endpoint_url="") from error
        except aiohttp.ClientError as error:
            raise exceptions.HTTPClientError(error=error) from error

    async def close(self) -> None:
        if connections := self._connections.pop(asyncio.get_running_loop(), None):
            connections.in_flight.end_all()
            await connections.keeper.aclose()

    async def _connect(self) -> _Connections:
        loop = asyncio.get_running_loop()
        if loop in self._connections:
            return self._connections[loop]
        for earlier in list(self._connections):
            if earlier.is_closed():
                self._connections.pop(earlier, None)
        connector = aiohttp.TCPConnector(limit=0, ssl=self._ssl, socket_factory=_open_socket)
        session = aiohttp.ClientSession(
            connector=connector, timeout=self._timeout, cookie_jar=aiohttp.DummyCookieJar()
        )
        connections = self._connections[loop] = _Connections(session, InFlight(), _close_in_the_end(session))
        await anext(connections.keeper)
        return connections

    async def _send_unless_throttled(
        self, session: aiohttp.ClientSession, parameters: Mapping[str, Any]
    ) -> aiohttp.ClientResponse:
        for pause in PAUSES:
            try:
                return await self._send(session, parameters)
            except exceptions.ClientError as error:
                if read_code(error) != "ThrottlingException":
                    raise
            await asyncio.sleep(pause * random.uniform(0.5, 1))
        return await self._send(session, parameters)

    async def _send(
        self, session: aiohttp.ClientSession, parameters: Mapping[str, Any]
    ) -> aiohttp.ClientResponse:
        loop = asyncio.get_running_loop()
        request = await loop.run_in_executor(
            self._signers, contextvars.copy_context().run, self._sign, parameters
        )
        response = await session.request(
            request.method,
            URL(request.url, encoded=True),
            headers={
                name: each.decode() if isinstance(each, bytes) else each
                for name, each in request.headers.items()
            },
            data=io.BytesIO(request.body),
            proxy=self._proxy,
            allow_redirects=False,
        )
        if response.status < 300:
            return response
        async with response:
            reply = {
                "status_code": response.status,
                "headers": response.headers,
                "body": await response.read(),
            }
        raise exceptions.ClientError(create_parser(self._protocol).parse(reply, None), self._operation.name)

    def _sign(self, parameters: Mapping[str, Any]) -> Any:
        try:
            self._call(**parameters)
        except _Signed as signed:
            return signed.args[0]
        raise ConfigurationError("A handler on the boto3 session answered the request by itself. Remove it.")

    async def _read(
        self, response: aiohttp.ClientResponse
    ) -> AsyncGenerator[Iterable[Mapping[str, Any]], None]:
        frames = FrameReader(self._operation)
        async for data in response.content.iter_any():
            yield frames.read((data,))
        frames.finish()


def _hand_over(request: Any, **_: Any) -> None:
    raise _Signed(request)


def _open_socket(address: Any) -> socket.socket:
    opened = socket.socket(*address[:3])
    keep_alive(opened)
    return opened

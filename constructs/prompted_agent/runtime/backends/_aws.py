"""The boundary with boto3: making a client, and repeating what is safe to repeat."""

import os
import random
import socket
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from time import sleep
from types import SimpleNamespace
from typing import Any, TypeVar

from prompted_agent.runtime._errors import ConfigurationError
from prompted_agent.runtime.backends._failures import PAUSES, read_code, translated_errors
from prompted_agent.runtime.backends._in_flight import InFlight
from prompted_agent.runtime.backends._sockets import KEEP_ALIVE, find_socket, keep_alive
from prompted_agent.runtime.conversation import Backend, Batches
from prompted_agent.runtime.prompts import MODELS_FOLDER

T = TypeVar("T")
BearerToken = str | Callable[[], str]

TIMEOUT = 900.0
_IDLE_OPTION = "tcp_keepalive_idle"
_RAW = "RawStream"
_LAYER_MODELS = Path(__file__).parents[3] / MODELS_FOLDER


def make_client(
    service: str,
    operation: str,
    region: str | None,
    session: Any,
    timeout: float,
    attempts: int = 1,
    is_signed: bool = True,
) -> Any:
    """A client that does not repeat a request by itself, unless it is given more `attempts`."""
    try:
        boto3, config = import_module("boto3"), import_module("botocore.config")
    except ImportError as error:
        raise ConfigurationError("Calling an agent needs boto3: pip install boto3") from error
    settings = config.Config(
        connect_timeout=10,
        read_timeout=timeout,
        # By default botocore sends the question again after a timeout, and every tool runs again.
        retries={"mode": "standard", "total_max_attempts": attempts},
        signature_version=None if is_signed else import_module("botocore").UNSIGNED,
        tcp_keepalive=True,
        # Lambda's own botocore may be too old for this one.
        **({_IDLE_OPTION: KEEP_ALIVE} if _IDLE_OPTION in config.Config.OPTION_DEFAULTS else {}),
        max_pool_connections=50,
    )
    with translated_errors():
        session = session or boto3.Session()
        # boto3 itself reads only AWS_DEFAULT_REGION.
        options = {"region_name": region or os.environ.get("AWS_REGION"), "config": settings}
        client: Any = None
        with suppress(import_module("botocore.exceptions").UnknownServiceError):
            client = session.client(service, **options)
        if not hasattr(client, operation) and (_LAYER_MODELS / service).is_dir():
            client = _use_layer_models(session).create_client(service, **options)
    if not hasattr(client, operation):
        raise ConfigurationError(
            f"boto3 {boto3.__version__} has no {operation}. Install a newer one. In Lambda, use the "
            "layer that connect adds, or bundle boto3 with the function."
        )
    return client


def _use_layer_models(session: Any) -> Any:
    """A botocore session with the same credentials, which knows the service as the layer describes it."""
    core = import_module("botocore.session").Session()
    core.set_config_variable("data_path", str(_LAYER_MODELS))
    core.register_component("credential_provider", SimpleNamespace(load_credentials=session.get_credentials))
    return core


def unless_throttled(send: Callable[[], T]) -> T:
    """Repeat a request that was turned away at the door. Once a stream has begun, a tool may have run."""
    for pause in PAUSES:
        try:
            return send()
        except import_module("botocore.exceptions").ClientError as error:
            if read_code(error) != "ThrottlingException":
                raise
        sleep(pause * random.uniform(0.5, 1))
    return send()


class AwsBackend(Backend):
    """A service that boto3 calls, and that answers with a stream of events."""

    service: str
    operation: str

    def __init__(self, arn: str, region: str | None, name: str, address: Mapping[str, Any]) -> None:
        self.arn, self.region, self.name, self.address = arn, region, name, address

    def connect(self, session: Any, timeout: float, bearer_token: BearerToken | None) -> None:
        if bearer_token is not None:
            raise ConfigurationError("Bedrock Agents takes only IAM callers. Leave bearer_token out.")
        self._make_client(session, timeout, is_signed=True)

    def _make_client(self, session: Any, timeout: float, is_signed: bool) -> None:
        self._client = make_client(
            self.service, self.operation, self.region, session, timeout, is_signed=is_signed
        )
        self._client.meta.events.register("before-parse", _keep_body)
        self._in_flight = InFlight()

    def use_event_loop(self) -> None:
        """From now on, boto3 only signs requests. `open_async_stream` sends them."""
        try:
            from prompted_agent.runtime.backends._aiohttp import AsyncTransport
        except ImportError as error:
            raise ConfigurationError(
                "AsyncAgentClient needs the extra `async`, which is one package: pip install aiohttp"
            ) from error
        self._transport = AsyncTransport(self._client, self.operation)

    @asynccontextmanager
    async def open_async_stream(self, parameters: dict[str, Any]) -> AsyncIterator[Batches]:
        with translated_errors(self.advise_on_denial(parameters)):
            async with self._transport.open_stream({**self.address, **parameters}) as batches:
                yield batches

    def close(self) -> None:
        self._in_flight.end_all()
        self._client.close()

    async def close_async(self) -> None:
        await self._transport.close()

    @abstractmethod
    def advise_on_denial(self, parameters: Mapping[str, Any]) -> str: ...

    @contextmanager
    def open_stream(self, parameters: dict[str, Any]) -> Iterator[Iterable[Mapping[str, Any]]]:
        from prompted_agent.runtime.backends._frames import FrameReader

        send = partial(getattr(self._client, self.operation), **self.address, **parameters)
        with translated_errors(self.advise_on_denial(parameters)), self._in_flight.track() as flight:
            operation, body = unless_throttled(send)[_RAW]
            with closing(body):
                if connected := find_socket(body):
                    keep_alive(connected)
                    flight.wake_with(partial(connected.shutdown, socket.SHUT_RDWR))
                frames = FrameReader(operation)
                yield frames.read(body.stream())
                frames.finish()


def _keep_body(
    operation_model: Any, response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: Any
) -> None:
    customized_response_dict[_RAW] = operation_model, response_dict["body"]

"""The boundary with boto3: making a client, repeating what is safe to repeat, and translating errors."""

import os
import random
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import chain, tee
from pathlib import Path
from time import sleep
from types import SimpleNamespace
from typing import Any, TypeVar

from prompted_agent.runtime._errors import (
    AccessDeniedError,
    AgentConnectionError,
    AgentError,
    ConfigurationError,
    NotFoundError,
    ServiceError,
    ThrottledError,
)
from prompted_agent.runtime.conversation import Backend
from prompted_agent.runtime.prompts import MODELS_FOLDER

T = TypeVar("T")
BearerToken = str | Callable[[], str]

TIMEOUT = 900.0
_LAYER_MODELS = Path(__file__).parents[3] / MODELS_FOLDER
_PAUSES = (0.5, 1.0, 2.0)
_MAY_HAVE_RUN = "The question was not sent again, because a tool may have run."
_CREDENTIALS = (AccessDeniedError, "Renew the AWS credentials, or choose others with AWS_PROFILE.")
_BY_CODE: dict[str, tuple[type[ServiceError], str]] = {
    "ExpiredTokenException": _CREDENTIALS,
    "InvalidSignatureException": _CREDENTIALS,
    "UnrecognizedClientException": _CREDENTIALS,
    "ResourceNotFoundException": (NotFoundError, "Check the id, and that the credentials are its account's."),
    "ThrottlingException": (ThrottledError, "If this is frequent, have the quota raised. Ask again later."),
    "ServiceQuotaExceededException": (
        ThrottledError,
        "If this is frequent, have the quota raised. Ask again later.",
    ),
    "DependencyFailedException": (ServiceError, "A tool or the model failed: see the tool's log."),
    "RuntimeClientError": (ServiceError, "Check the harness's role, its model's quota and its log."),
    "ValidationException": (ServiceError, "Correct what it names: the same request would fail again."),
    "ConflictException": (ServiceError, "Let the session's previous question finish first."),
}
# These arrive under several codes.
_BY_MESSAGE = (
    (
        r"expected toolResult blocks|tool_use.{0,40}without.{0,10}tool_result",
        "This session holds a tool call with no result, and stays broken. Start a new session.",
    ),
    (
        "aws-marketplace|marketplace subscription",
        "An account's first call of this model starts a one-time AWS Marketplace subscription. Have an "
        "administrator call the model once. The role needs no further rights.",
    ),
    ("use.case details", "Anthropic asks each account for a one-time form. Send it in the Bedrock console."),
)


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
    if client.meta.service_model.operation_model(
        client.meta.method_to_api_mapping[operation]
    ).has_event_stream_output:
        client.meta.events.register("before-parse", _watch_frames)
    return client


def _use_layer_models(session: Any) -> Any:
    """A botocore session with the same credentials, which knows the service as the layer describes it."""
    core = import_module("botocore.session").Session()
    core.set_config_variable("data_path", str(_LAYER_MODELS))
    core.register_component("credential_provider", SimpleNamespace(load_credentials=session.get_credentials))
    return core


def unless_throttled(send: Callable[[], T]) -> T:
    """Repeat a request that was turned away at the door. Once a stream has begun, a tool may have run."""
    for pause in _PAUSES:
        try:
            return send()
        except import_module("botocore.exceptions").ClientError as error:
            if _code(error) != "ThrottlingException":
                raise
        sleep(pause * random.uniform(0.5, 1))
    return send()


class AwsBackend(Backend):
    """A service that boto3 calls, and that answers with a stream of events."""

    service: str
    operation: str
    stream_key: str

    def __init__(self, arn: str, region: str, address: Mapping[str, str]) -> None:
        self.arn, self.region, self.address = arn, region, address

    def connect(self, session: Any, timeout: float, bearer_token: BearerToken | None) -> None:
        if bearer_token is not None:
            raise ConfigurationError("Bedrock Agents takes only IAM callers. Leave bearer_token out.")
        self._client = make_client(self.service, self.operation, self.region, session, timeout)

    @abstractmethod
    def advise_on_denial(self, parameters: Mapping[str, Any]) -> str: ...

    @contextmanager
    def open_stream(self, parameters: dict[str, Any]) -> Iterator[Iterable[Mapping[str, Any]]]:
        send = partial(getattr(self._client, self.operation), **self.address, **parameters)
        with (
            translated_errors(self.advise_on_denial(parameters)),
            closing(unless_throttled(send)[self.stream_key]) as stream,
        ):
            yield stream


@contextmanager
def translated_errors(when_denied: str = "", *, runs_tools: bool = True) -> Iterator[None]:
    """Turn the errors of botocore and urllib3, which raises its own in mid-stream, into ours."""
    try:
        yield
    except Exception as error:
        if ours := _translate(error, when_denied, runs_tools):
            raise ours from error
        raise


def _translate(error: Any, when_denied: str, runs_tools: bool) -> AgentError | None:
    repeat = "Ask again if the tools can safely run twice." if runs_tools else "Try again."
    unsent = _MAY_HAVE_RUN if runs_tools else repeat
    boto, urllib3 = import_module("botocore.exceptions"), import_module("urllib3.exceptions")
    if isinstance(error, boto.ClientError):
        code = _code(error)
        kind, advice = _BY_CODE.get(code, (ServiceError, repeat))
        if code in ("AccessDeniedException", "UnauthorizedException"):
            kind, advice = AccessDeniedError, when_denied
        said = error.response.get("Error", {}).get("Message") or "no reason was given"
        advice = next((text for pattern, text in _BY_MESSAGE if re.search(pattern, said, re.I)), advice)
        ours = kind(f"{code or 'AWS failed'}: {_shorten(said).rstrip('.')}. {advice}")
        ours.code = code
        return ours
    if isinstance(error, boto.ReadTimeoutError | urllib3.ReadTimeoutError):
        return AgentConnectionError(
            f"Nothing arrived within the timeout{': raise it' * runs_tools}. {unsent}"
        )
    if isinstance(error, boto.ConnectionError):
        return AgentConnectionError(f"{error}. Check the network and the Region.")
    broken = (boto.HTTPClientError, urllib3.HTTPError, import_module("botocore.eventstream").ParserError)
    if isinstance(error, (*broken, import_module("botocore.parsers").ResponseParserError)):
        return AgentConnectionError(f"The connection broke ({type(error).__name__}). {unsent}")
    if isinstance(error, boto.NoCredentialsError):
        return ConfigurationError("No AWS credentials were found. Sign in, or set AWS_PROFILE.")
    if isinstance(error, boto.NoRegionError):
        return ConfigurationError("No AWS Region is set. Set AWS_REGION.")
    return ConfigurationError(_shorten(str(error))) if isinstance(error, boto.BotoCoreError) else None


def _shorten(message: str) -> str:
    """AWS and botocore may quote a whole request."""
    return message if len(message) <= 1000 else f"{message[:600]} … {message[-300:]}"


def _code(error: Any) -> str:
    # Within a stream, the same codes start in lower case.
    code = str(error.response.get("Error", {}).get("Code") or "")
    return {"429": "ThrottlingException", "403": "AccessDeniedException", "401": "AccessDeniedException"}.get(
        code, code[:1].upper() + code[1:]
    )


def _watch_frames(response_dict: dict[str, Any], **_: Any) -> None:
    if hasattr(response_dict["body"], "stream"):
        response_dict["body"] = _WholeFrames(response_dict["body"])


class _WholeFrames:
    """A response body that notices when it ends inside a frame. botocore drops such a frame in silence."""

    def __init__(self, body: Any) -> None:
        self._body = body

    def __getattr__(self, name: str) -> Any:
        return getattr(self._body, name)

    def stream(self) -> Iterator[bytes]:
        # Checked at the end: any Python that runs for each chunk shows in the benchmark.
        live, kept = tee(self._body.stream())
        return chain(live, _check_frames(kept))


def _check_frames(kept: Iterator[bytes]) -> Iterator[bytes]:
    chunks = list(kept)
    # A frame starts with its own length, in four bytes. Mostly the last chunk is one whole frame.
    if not chunks or chunks[-1].startswith(len(chunks[-1]).to_bytes(4)):
        return
    data, position = b"".join(chunks), 0
    while position < len(data):
        position += max(int.from_bytes(data[position : position + 4]), 4)
    if position > len(data):
        raise AgentConnectionError(f"The stream ended in the middle of an event. {_MAY_HAVE_RUN}")
    yield from ()

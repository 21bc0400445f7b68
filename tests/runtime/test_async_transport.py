"""The async client sends its requests by itself, so it is held to all that boto3 is careful of."""

import socket
import ssl
from contextlib import closing

import pytest
import trustme

from prompted_agent.runtime import AgentConnectionError, ServiceError, ThrottledError
from prompted_agent.runtime.backends import _aiohttp
from runtime_support import Harness, Json, Server, refusal


@pytest.fixture
def other():
    with Server() as running:
        yield running


@pytest.fixture
def serve_tls(server, monkeypatch, tmp_path):
    """Starts a server with a certificate for `host`, from an authority that the client may be told of."""

    def start(host, is_trusted):
        authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(host).configure_cert(context)
        secure = Server()
        secure.socket = context.wrap_socket(secure.socket, server_side=True)
        monkeypatch.setenv("AWS_ENDPOINT_URL", secure.url.replace("http:", "https:"))
        if is_trusted:
            authority.cert_pem.write_to_path(tmp_path / "authority.pem")
            monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / "authority.pem"))
        secure.queue(Harness.says("Hi"))
        return secure

    return start


@pytest.mark.parametrize(
    ("host", "is_trusted"),
    [("127.0.0.1", False), ("other.example", True)],
    ids=["unknown authority", "another host"],
)
def test_nothing_is_sent_to_a_server_whose_certificate_is_wrong(connect, serve_tls, host, is_trusted):
    with (
        serve_tls(host, is_trusted) as secure,
        pytest.raises(AgentConnectionError, match=r"CERTIFICATE_VERIFY|match"),
    ):
        connect(Harness).ask("Hi")
    assert secure.requests == []


def test_an_authority_in_aws_ca_bundle_is_trusted(connect, serve_tls):
    with serve_tls("127.0.0.1", is_trusted=True):
        assert connect(Harness).ask("Hi").text == "Hi"


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_is_an_error_and_no_signed_request_follows_it(server, other, connect, status):
    server.queue(Json({"message": "Moved away"}, status, {"Location": other.url}))
    other.queue(Harness.says("Hi"))
    with pytest.raises(ServiceError, match="Moved away"):
        connect(Harness).ask("Hi")
    assert (len(server.requests), other.requests) == (1, [])


def test_a_request_goes_through_the_environments_proxy(server, other, connect, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", other.url)
    other.queue(Harness.says("Hi"))
    assert connect(Harness).ask("Hi").text == "Hi"
    assert (server.requests, other.requests[0].headers["Host"]) == ([], server.url.removeprefix("http://"))


def test_no_cookie_passes_from_one_request_to_the_next(server, connect, monkeypatch):
    # By name, since aiohttp keeps no cookie of a bare IP address anyway.
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url.replace("127.0.0.1", "localhost"))
    server.queue(Json({"message": "No"}, 400, {"Set-Cookie": "user=ann; Path=/"}), Harness.says("Hi"))
    client = connect(Harness)
    with pytest.raises(ServiceError):
        client.ask("Hi")
    client.ask("Hi")
    assert server.requests[1].headers["Cookie"] is None


@pytest.mark.parametrize(
    ("reply", "error", "sent"),
    [
        (refusal(429, "ThrottlingException"), ThrottledError, 4),
        (refusal(500, "InternalServerException"), ServiceError, 1),
    ],
    ids=["throttled", "failed"],
)
def test_only_a_throttled_request_is_sent_again(server, connect, monkeypatch, reply, error, sent):
    monkeypatch.setattr("prompted_agent.runtime.backends._aws.sleep", lambda seconds: None)
    monkeypatch.setattr(_aiohttp, "PAUSES", [0 for _ in _aiohttp.PAUSES])
    server.queue(*[reply] * 5)
    with pytest.raises(error):
        connect(Harness).ask("Hi")
    assert len(server.requests) == sent


@pytest.fixture
def read_keep_alive(monkeypatch):
    """Whether the client's connection sends probes, and after how many idle seconds."""
    if not hasattr(socket, "TCP_KEEPIDLE"):
        pytest.skip("this system does not say when its probes start")
    opened, connect = [], socket.socket.connect
    monkeypatch.setattr(socket.socket, "connect", lambda self, to: opened.append(self) or connect(self, to))
    return lambda: (
        bool(opened[-1].getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)),
        opened[-1].getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE),
    )


def test_a_silent_connection_is_kept_alive(server, connect, service, read_keep_alive):
    server.queue(lambda request: service.says(str(read_keep_alive())))
    assert connect(service).ask("Is it kept alive?").text == "(True, 120)"


@pytest.mark.parametrize("connect", ["sync"], indirect=True)
def test_a_stream_is_kept_alive_where_botocore_has_no_setting(server, connect, read_keep_alive, monkeypatch):
    monkeypatch.setattr("prompted_agent.runtime.backends._aws._IDLE_OPTION", "unknown_to_botocore")
    server.queue(Harness.says("Hi"))
    with closing(connect(Harness).stream("Hi")) as events:
        next(events)
        assert read_keep_alive() == (True, 120)

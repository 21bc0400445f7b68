"""The way to an OpenAI-compatible server: what is tried again, and what a refusal is said to mean."""

import time

import pytest

from prompted_agent.runtime import AgentConnectionError, ServiceError
from runtime_support import CUT, Json, Server, chat_completion
from runtime_support.server import ServerSentEvents

HELLO = chat_completion("Hello")


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", (taken := []).append)
    return taken


@pytest.mark.parametrize(
    ("status", "after", "pause"), [(429, "7", [7]), (503, "9999", [60]), (503, None, []), (429, "0.5", [])]
)
def test_a_busy_server_is_asked_again_after_the_pause_that_it_names(
    server, local, pauses, status, after, pause
):
    server.queue(Json({}, status, {"Retry-After": after} if after else {}), HELLO)
    assert (local().ask("Hi").text, list(filter(None, pauses))) == ("Hello", pause)


@pytest.mark.parametrize("reply", [CUT, [b"{", CUT], Json({}, 500)])
def test_a_request_that_the_server_took_up_is_never_sent_again(server, local, reply):
    server.queue(reply, HELLO)
    with pytest.raises((AgentConnectionError, ServiceError)):
        local().ask("Hi")
    assert len(server.requests) == 1


def test_no_redirect_is_followed(server, local, monkeypatch):
    monkeypatch.setenv("PROMPTED_AGENT_API_KEY", "SECRET")
    with Server() as other, pytest.raises(ServiceError, match="Give the final address"):
        server.queue(Json({}, 307, {"Location": f"{other.url}/chat/completions"}))
        local().ask("Hi")
    assert other.requests == []


def test_the_environments_proxy_is_used_unless_the_host_is_exempt(server, local, monkeypatch):
    with Server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.replace("//", "//ann:p%40ss@"))
        server.queue(HELLO)
        proxy.queue(chat_completion("By proxy"))
        assert local().ask("Hi").text == "Hello"
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name)
        assert local().ask("Hi").text == "By proxy"
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic YW5uOnBAc3M="


def test_one_connection_serves_one_question_after_another(server, local, monkeypatch):
    accept, accepted = server.process_request, []
    monkeypatch.setattr(server, "process_request", lambda *given: accepted.append(accept(*given)))
    server.queue(HELLO, ServerSentEvents([HELLO.body]), HELLO)
    client = local()
    assert ([client.ask("Hi").text for _ in range(3)], len(accepted)) == (["Hello"] * 3, 1)


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 5}, (5, 0)),
        ({"prompt_tokens": 5, "completion_tokens": None, "total_tokens": 8}, (5, 3)),
        ({"total_tokens": 8}, (0, 0)),
    ],
)
def test_a_count_of_tokens_may_lack_a_part(server, local, usage, counts):
    server.queue(Json(HELLO.body | {"usage": usage}))
    used = local().ask("Hi").usage
    assert (used.input_tokens, used.output_tokens) == counts


def test_a_server_that_refuses_max_tokens_gets_the_limit_by_its_other_name(server, local):
    said = "Unsupported parameter: 'max_tokens' is not supported here. Use 'max_completion_tokens' instead."
    server.queue(Json({"error": {"message": said}}, 400), HELLO, HELLO)
    client = local(settings="inference.max_tokens = 9")
    assert [client.ask("Hi").text for _ in range(2)] == ["Hello"] * 2
    assert [each.body.get("max_completion_tokens") for each in server.requests] == [None, 9, 9]


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (
            Json({"error": "Assistant response prefill is incompatible with thinking."}, 400),
            "remove that prefill",
        ),
        (
            Json({"error": "Assistant response prefill is incompatible with thinking."}, 500),
            "remove that prefill",
        ),
        (Json({"error": "This model does not take temperature 0.2"}, 400), "inference.unset"),
        (Json({"error": "max_tokens is too large"}, 400), "Change that setting"),
        (Json({"error": "small does not support tools"}, 400), "a model that takes tools"),
        (
            Json({"error": "the request exceeds the available context size"}, 400),
            "Raise the server's context",
        ),
        (Json({"error": "Loading"}, 503, {"Retry-After": "0"}), "See the log of the server"),
        (
            ServerSentEvents([{"error": {"message": "Out of memory"}}]),
            "failed while it answered.*Out of memory",
        ),
    ],
)
def test_a_refusal_names_its_true_cause(server, local, reply, advice):
    server.queue(*[reply] * 4)
    with pytest.raises(ServiceError, match=advice) as refusal:
        local(settings="inference.max_tokens = 9").ask("Hi")
    assert "base URL" not in str(refusal.value)

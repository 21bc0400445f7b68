import io
import sys

import pytest

from prompted_agent.cli import main
from runtime_support import CUT, Agents, Harness, Json, chat_completion, converse_reply, refusal

MODEL = "us.anthropic.claude-sonnet-4-6"
SYSTEM = "You answer questions about the weather in Peru.\n\nBe exact."


@pytest.fixture
def weather(folder):
    """The folder, and the options that go with it."""
    files = {
        "instruction.md.j2": "You answer questions about the weather in {{ land }}.",
        "variants/role/expert.md": "Be exact.",
        "agent.toml": f'model = "{MODEL}"\ntarget = "harness"',
    }
    return lambda **more: [str(folder({**files, **more})), "--var", "land=Peru", "--context", "role=expert"]


@pytest.fixture
def ask(server, capsys):
    def run(target, *options, status=0):
        assert main(["ask", target, "Rain?", *options]) == status
        return capsys.readouterr()

    return run


def test_a_folder_goes_to_converse(server, ask, weather):
    settings = (
        f'model = "{MODEL}"\ntarget = "harness"\n[inference]\ntemperature = 0\ntop_k = 5\nmax_tokens = 9'
    )
    server.queue(converse_reply("<thinking>Hm.</thinking>Yes\x1b[2J", "max_tokens"))
    out, err = ask(*weather(**{"agent.toml": settings}))
    [request] = server.requests
    assert request.path == f"/model/{MODEL}/converse"
    assert "in Peru" in request.body["system"][0]["text"]
    assert request.body["inferenceConfig"] == {"temperature": 0, "maxTokens": 9}
    assert request.body["additionalModelRequestFields"] == {"top_k": 5}
    assert out == "Yes\\x1b[2J\n"
    assert "This runs as a harness" in err and "ended with max_tokens" in err


def test_a_folder_goes_to_another_server(server, ask, weather, monkeypatch):
    monkeypatch.setenv("PROMPTED_AGENT_API_KEY", "test\n")
    server.queue(chat_completion("Yes"))
    out, err = ask(
        *weather(), "--base-url", f"{server.url}/v1/", "--model", "small", "--trace", "--context", "x=y"
    )
    [request] = server.requests
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", "Bearer test")
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": "Rain?"}]
    assert request.body == {"model": "small", "messages": messages}
    assert all(part in out for part in ("| Be exact.", "Answer\n    | Yes", "10 tokens in, 3 out"))
    assert "x=y selects no variant. The folder has: role=expert." in err


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (Json({}, 401), "PROMPTED_AGENT_API_KEY"),
        (Json({"error": "no such model"}, 404), "no such model"),
        (Json({}, 302, {"Location": "/elsewhere"}), "answered 302"),
        (Json(["a web page"]), "did not answer with a chat completion"),
        (CUT, "Check that the server is up"),
    ],
)
def test_a_server_that_fails(server, ask, weather, reply, advice):
    server.queue(reply)
    assert advice in ask(*weather(), "--base-url", server.url, status=1).err


def test_bedrock_refuses(server, ask, weather):
    server.queue(refusal(403, "AccessDeniedException"))
    assert "bedrock:InvokeModel" in ask(*weather(), status=1).err


@pytest.mark.parametrize("terminal", [False, True])
def test_a_deployed_agent(server, ask, weather, service, monkeypatch, terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    server.queue(service.says("Y", "es\x07"))
    server.deployed = Harness.has_versions("As deployed.")
    assert ask(service.arn, "--prompts", *weather()).out == "Yes\\x07\n"
    assert service.prompt(server.requests[0]).endswith(
        "As deployed.\n\nBe exact." if service is Harness else "Be exact."
    )


def test_a_cut_answer_is_shown_and_fails(server, ask, service):
    server.queue([*service.begins("So far"), CUT])
    out, err = ask(service.arn, "--context", "role=expert", status=1)
    assert out == "So far\n"
    assert "connection broke" in err and "without --prompts" in err


def test_confirmation_needs_a_terminal(server, ask, monkeypatch):
    waiting = Agents.calls(("cancel", {"order": 4}), wanted="USER_CONFIRMATION")
    server.queue(waiting, waiting, Agents.says("Cancelled"))
    assert 'approval for cancel {"order": "4"}' in ask(Agents.arn, status=1).err
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    assert ask(Agents.arn).out == "Cancelled\n"
    assert "'CONFIRM'" in str(server.requests[2].body)


def test_wrong_calls(ask, weather):
    assert "not the ARN" in ask("arn:aws:s3:::bucket", status=2).err
    assert "--model goes with a folder" in ask(Agents.arn, "--model", "small", status=2).err
    assert "must start with http" in ask(*weather(), "--base-url", "localhost:8080", status=2).err
    assert "--model" in ask(*weather(**{"agent.toml": ""}), status=2).err

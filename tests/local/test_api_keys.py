"""OpenAI's key goes to no other server."""

import pytest

from helpers import agent_files
from prompted_agent.local import LocalAgent
from prompted_agent.local.model._api_key import name_key_variable
from runtime_support import chat_stream


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({"OPENAI_API_KEY": "theirs"}, None),
        ({"OPENAI_API_KEY": "theirs", "PROMPTED_AGENT_API_KEY": "ours"}, "Bearer ours"),
        ({"OPENAI_API_KEY": "theirs", "OPENAI_BASE_URL": "{url}/other/"}, "Bearer theirs"),
        ({"OPENAI_API_KEY": "theirs", "OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}, None),
        ({"OPENAI_API_KEY": "theirs", "OPENAI_BASE_URL": "http://[broken"}, None),
        ({"PROMPTED_AGENT_API_KEY": "ours", "OPENAI_BASE_URL": "{url}/v1"}, "Bearer ours"),
    ],
)
def test_the_key_that_a_server_gets(variables, sent, server, folder, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(url=server.url))
    server.queue(chat_stream("Hello"))
    with LocalAgent(folder(agent_files()), base_url=f"{server.url}/v1", model="small") as agent:
        agent.ask("Hi")
    assert server.requests[0].headers["Authorization"] == sent


@pytest.mark.parametrize(
    ("url", "is_openai"),
    [
        ("https://api.openai.com/v1", True),
        ("https://EU.api.openai.com:443/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example.org/v1", False),
        ("https://notapi.openai.com/v1", False),
        ("https://api.openai.com@example.org/v1", False),
        ("https://example.org/api.openai.com", False),
    ],
)
def test_which_addresses_are_openais(url, is_openai, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "theirs")
    assert name_key_variable(url) == ("OPENAI_API_KEY" if is_openai else "PROMPTED_AGENT_API_KEY")

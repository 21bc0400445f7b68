"""Earlier turns that a caller gives, in a local run and through `serve`."""

import re

import boto3
import pytest

from helpers import agent_files
from prompted_agent.local import LocalAgent
from prompted_agent.runtime import AgentClient, AgentError, ConfigurationError
from runtime_support import Json, chat_completion, read_chat

HISTORY = [("A lamp?", "Within 30 days.")]


def check_history(client, model):
    model.queue(Json({}, 400), chat_completion("No."), chat_completion("Bye."))
    with pytest.raises(AgentError):
        client.ask("Used?", session="history", history=HISTORY)
    client.ask("Used?", session="history", history=HISTORY)
    with pytest.raises(ConfigurationError, match="history is for a new session"):
        client.ask("Again?", session="history", history=HISTORY)
    client.ask("Thanks", session="history")
    said = [(role, re.sub(".*<answer>|</answer>", "", text)) for role, text in read_chat(model.requests[2])]
    assert said[1:] == [
        ("user", "A lamp?"),
        ("assistant", "Within 30 days."),
        ("user", "Used?"),
        ("assistant", "No."),
        ("user", "Thanks"),
    ]


def test_serve_keeps_the_history(served):
    check_history(AgentClient(served.arn), served.model)


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_a_local_agent_keeps_the_history(server, folder, target):
    with LocalAgent(folder(agent_files()), target=target, base_url=server.url) as agent:
        check_history(agent, server)


def test_a_served_agent_knows_a_session_that_another_client_began(as_agent):
    as_agent.model.queue(chat_completion("Yes"))
    AgentClient(as_agent.arn).ask("Hi", session="begun")
    with pytest.raises(AgentError, match="history is for a new session"):
        AgentClient(as_agent.arn).ask("Hi", session="begun", history=HISTORY)


@pytest.mark.parametrize(
    "said", [[("user", "Hi")], [("user", "Hi"), ("assistant", " ")], [("assistant", "Hi")] * 2]
)
def test_serve_refuses_a_history_that_is_not_by_turns(as_agent, said):
    client = boto3.client("bedrock-agent-runtime")
    messages = [{"role": role, "content": [{"text": text}]} for role, text in said]
    with pytest.raises(client.exceptions.ValidationException, match="by turns"):
        client.invoke_agent(
            agentId="A",
            agentAliasId="B",
            sessionId="odd",
            inputText="Hi",
            sessionState={"conversationHistory": {"messages": messages}},
        )

"""A new question closes the call that waited in its session, and the client then refuses to run it."""

import pytest

from helpers import agent_files
from prompted_agent.local import LocalAgent
from prompted_agent.runtime import (
    AccessDeniedError,
    AgentConnectionError,
    ConfigurationError,
    ConfirmationRequired,
    needs_approval,
)
from runtime_support import CUT, Agents, Harness, chat_stream, failure, refusal

STILL_OPEN = [failure("runtimeClientError", "Inline function result is missing toolUseId 'use-1'")]


@pytest.fixture
def paid():
    return []


@pytest.fixture
def refund(paid):
    @needs_approval
    def refund() -> str:
        """Refund the order."""
        paid.append(1)
        return "Paid"

    return refund


def wait_for_approval(client, session="chat-1"):
    with pytest.raises(ConfirmationRequired) as waiting:
        client.ask("Refund it", session=session)
    return waiting.value.pending


@pytest.mark.parametrize("first_came_from", ["this client", "another"])
def test_a_refund_that_is_asked_for_twice_is_paid_once(
    first_came_from, service, server, connect, refund, paid
):
    client, call = connect(service, tools=[refund]), service.calls(("refund", {}))
    closing = [STILL_OPEN, Harness.says("Stopped")] if service is Harness else []
    server.queue(call, *closing, call, service.says("Done"))  # both calls have the same id
    first = wait_for_approval(
        client if first_came_from == "this client" else connect(service, tools=[refund])
    )
    second = wait_for_approval(client)
    with pytest.raises(ConfigurationError, match="closed the call, so nothing is run"):
        client.resume(first, approve=True)
    assert paid == []
    assert (client.resume(second, approve=True).text, paid) == ("Done", [1])


def test_a_call_that_another_client_was_handed_later_is_run(service, server, connect, refund, paid):
    client = connect(service, tools=[refund])
    server.queue(service.says("Hello"), service.calls(("refund", {})), service.says("Done"))
    client.ask("Hi", session="chat-1")
    client.resume(wait_for_approval(connect(service, tools=[refund])), approve=True)
    assert paid == [1]


def test_other_sessions_and_refused_questions_close_nothing(service, server, connect, refund, paid):
    client = connect(service, tools=[refund])
    server.queue(service.calls(("refund", {})), service.says("Hello"), service.says("Hello"))
    server.queue(refusal(403, "AccessDeniedException"), service.says("Done"))
    pending = wait_for_approval(client)
    client.ask("Hi", session="chat-2")
    client.ask("Hi", session="chat-1", memory_id="bob")
    with pytest.raises(AccessDeniedError):
        client.ask("Hi", session="chat-1")
    client.resume(pending, approve=True)
    assert paid == [1]


def test_a_result_that_was_not_delivered_is_not_sent_to_a_later_call(service, server, connect, refund):
    client, call = connect(service, tools=[refund]), service.calls(("refund", {}))
    server.queue(call, CUT, call)
    with pytest.raises(AgentConnectionError) as cut:
        client.resume(wait_for_approval(client), approve=True)
    wait_for_approval(client)
    with pytest.raises(ConfigurationError, match="closed the call"):
        client.resume(cut.value.pending)
    assert len(server.requests) == 3


def test_ending_the_session_closes_its_call(server, connect, refund, paid):
    client = connect(Agents, tools=[refund])
    server.queue(Agents.calls(("refund", {})), [])
    pending = wait_for_approval(client)
    client.end_session("chat-1")
    with pytest.raises(ConfigurationError, match="closed the call"):
        client.resume(pending, approve=True)
    assert paid == []


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_in_a_local_run(target, server, folder, refund, paid):
    name = "refund__refund" if target == "agent" else "refund"
    server.queue(chat_stream((name, {})), chat_stream("Hello"))
    options = {"target": target, "tools": [refund], "base_url": server.url, "model": "small"}
    with LocalAgent(folder(agent_files()), **options) as agent:
        pending = wait_for_approval(agent)
        agent.ask("Hi", session="chat-1")
        with pytest.raises(ConfigurationError, match="closed the call"):
            agent.resume(pending, approve=True)
    assert paid == []

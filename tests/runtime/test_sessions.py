"""Whose conversation a session's name opens."""

import uuid

import pytest

from helpers import agent_files
from prompted_agent.local import LocalAgent
from prompted_agent.runtime import ConfirmationRequired, needs_approval
from runtime_support import Agents, chat_stream, read_chat


@pytest.fixture
def id_of(service, server, connect):
    client = connect(service)

    def ask(**options):
        server.queue(service.says("Yes"))
        assert client.ask("Hi", **options).session == options["session"]
        return service.session(server.requests[-1])

    return ask


@pytest.mark.parametrize("name", ["chat-1", "a" * 40, uuid.UUID(int=7).hex])
def test_each_user_has_their_own_session_of_one_name(id_of, name):
    ids = [id_of(session=name, memory_id=user) for user in ("ann", "bob", None, "ann")]
    assert len(set(ids)) == 3
    assert ids[0] == ids[3]


def test_no_other_name_opens_a_users_session(id_of):
    anns = id_of(session="chat-1", memory_id="ann")
    others = [
        id_of(session=anns),
        id_of(session=anns, memory_id="bob"),
        id_of(session='["ann", "chat-1"]'),
        id_of(session="nchat-1", memory_id="an"),
    ]
    assert anns not in others


def test_a_uuid_is_sent_as_it_is(id_of):
    name = str(uuid.UUID(int=7))
    assert id_of(session=name, memory_id="ann") == id_of(session=name) == name


def test_an_approval_goes_on_in_the_users_session(service, server, connect):
    @needs_approval
    def refund() -> str:
        return "Paid"

    server.queue(service.calls(("refund", {})), service.says("Done"))
    with pytest.raises(ConfirmationRequired) as waiting:
        connect(service, tools=[refund]).ask("Refund", session="chat-1", memory_id="ann")
    assert connect(service, tools=[refund]).resume(waiting.value.pending, approve=True).session == "chat-1"
    assert len(set(map(service.session, server.requests))) == 1


def test_end_session_ends_the_users_session(server, connect):
    server.queue(Agents.says("Yes"), [])
    client = connect(Agents)
    client.ask("Hi", session="chat-1", memory_id="ann")
    client.end_session("chat-1", memory_id="ann")
    assert len(set(map(Agents.session, server.requests))) == 1


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_a_local_run_keeps_users_apart_too(target, server, folder):
    server.queue(*[chat_stream("Yes")] * 3)
    with LocalAgent(folder(agent_files()), target=target, base_url=server.url, model="small") as agent:
        for user, question in (("ann", "My PIN is 1234."), ("bob", "Hi"), ("ann", "Again")):
            agent.ask(question, session="chat-1", memory_id=user)
    assert ["1234" in str(read_chat(request)) for request in server.requests] == [True, False, True]

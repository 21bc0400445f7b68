"""`history`, and what a trace and an answer say of where they came from."""

import json

import pytest

from prompted_agent.runtime import ConfigurationError, ConfirmationRequired, ServiceError, needs_approval
from prompted_agent.runtime.prompts import RenderedPrompts
from prompted_agent.testing import ScriptedAgent
from runtime_support import Agents, Harness, event, refusal

HISTORY = [("Can I return a lamp?", "Yes, within 30 days."), ("Thanks", "Gladly.")]
SAID = [(role, text) for turn in HISTORY for role, text in zip(("user", "assistant"), turn, strict=True)]


def read_history(service, request):
    if service is Agents:
        messages = request.body.get("sessionState", {}).get("conversationHistory", {}).get("messages", [])
    else:
        messages = [each for each in request.body["messages"][:-1] if "text" in each["content"][0]]
    return [(each["role"], each["content"][0]["text"]) for each in messages]


def find(order: int):
    return "found"


@needs_approval
def refund(order: int):
    return "refunded"


def test_history_goes_once_with_the_question_by_the_services_own_means(server, connect, service):
    server.queue(service.calls(("find", {"order": 7})), service.says("No."), service.says("Bye"))
    client = connect(service, tools=[find])
    answer = client.ask("And a used one?", history=iter(HISTORY))
    list(client.stream("Bye", session=answer.session))
    assert [read_history(service, each) for each in server.requests] == [SAID, [], []]
    assert "And a used one?" in json.dumps(server.requests[0].body)


def test_a_repair_does_not_send_the_history_again(server, connect, service):
    server.queue(service.says("no"), service.says("{}"))
    connect(service).ask("Hi", history=HISTORY, output=dict[str, int])
    assert [read_history(service, each) for each in server.requests] == [SAID, []]


def test_history_on_a_session_that_has_begun_is_not_sent(server, connect, service):
    client = connect(service)
    server.queue(refusal(400, "ValidationException"), service.says("Yes"), service.says("Yes"))
    with pytest.raises((ServiceError, ConfigurationError), match="Refused"):
        client.ask("Hi", session="chat", history=HISTORY)
    client.ask("Hi", session="chat", history=HISTORY)  # a refusal began nothing
    with pytest.raises(ConfigurationError, match="history is for a new session"):
        client.ask("Hi", session="chat", history=HISTORY)
    client.ask("Hi", session="chat", memory_id="another user", history=HISTORY)
    assert len(server.requests) == 3


def test_a_session_that_was_ended_is_new_again(server, connect):
    client = connect(Agents)
    server.queue(Agents.says("Yes"), [], Agents.says("Again"))
    client.ask("Hi", session="chat")
    client.end_session("chat")
    assert client.ask("Hi", session="chat", history=HISTORY).text == "Again"


def test_a_harness_that_waits_for_a_call_shows_that_its_session_has_begun(server, connect):
    server.queue(refusal(400, "ValidationException", "Inline function result is missing toolUseId 'use-1'."))
    with pytest.raises(ConfigurationError, match="history is for a new session"):
        connect(Harness).ask("Hi", session="chat", history=HISTORY)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "history",
    ["Hi", ("Hi", "Ho"), [("Hi",)], [("Hi", " ")], [("Hi", None)], [{"ask": "a", "answer": "b"}], 7],
)
def test_history_of_another_shape_is_refused(history):
    with pytest.raises(ConfigurationError, match=r"Item 1 of history is .*\(question, answer\)"):
        ScriptedAgent(["Yes"]).ask("Hi", history=history)


def test_a_script_is_shown_the_history():
    (agent := ScriptedAgent(["Yes"])).ask("Hi", history=HISTORY)
    assert agent.requests[0].history == HISTORY


def test_a_trace_holds_what_it_takes_to_ask_again_and_nothing_else_of_the_user(server, connect, service):
    prompts = RenderedPrompts("Be kind.", {"role": {"expert": "Be brief."}, "tier": {"gold": "Be quick."}})
    client = connect(service, tools=[refund], prompts=prompts)
    server.queue(service.calls(("refund", {"order": 7})), service.says("Done"))
    context = {"role": "expert", "tier": "SECRET", "email": "SECRET"}
    with pytest.raises(ConfirmationRequired) as waiting:
        client.ask("Refund 7", context=context, session="SECRET", memory_id="SECRET", history=HISTORY)
    saved = client.resume(waiting.value.pending, approve=True).trace.to_json()
    assert {name: value for name, value in json.loads(saved).items() if name != "steps"} == {
        "question": "Refund 7",
        "history": list(map(list, HISTORY)),
        "variants": {"role": "expert"},
        "version": None,
        "client_tools": ["refund"],
        "approvals": [True],
    }
    assert ("SECRET" in saved, waiting.value.trace.question) == (False, "Refund 7")


def test_the_version_is_that_of_the_agent_that_was_called(server, connect):
    def says(version, **more):
        return event("trace", agentVersion=version, **more)

    caller = {"agentAliasArn": Agents.arn}
    below = says("2", collaboratorName="Billing"), says("3", callerChain=[caller] * 2)
    server.queue([*below, says("16", callerChain=[caller]), *below, *Agents.says("Yes")], Harness.says("Yes"))
    answer = connect(Agents).ask("Hi")
    assert (answer.version, answer.trace.version, connect(Harness).ask("Hi").version) == ("16", "16", None)

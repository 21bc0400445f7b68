"""What only a harness does."""

import pytest

from helpers import INSTRUCTION, agent_files
from prompted_agent.runtime import (
    AgentClient,
    AgentConnectionError,
    ConfigurationError,
    ConfirmationRequired,
    IncompleteAnswerError,
    ServiceError,
    ThrottledError,
    needs_approval,
)
from runtime_support import Agents, Harness, event


def echo(word: str = ""):
    return word


def test_an_endpoint_is_the_qualifier(server, boto_session):
    server.queue(Harness.says("Hi"))
    AgentClient(f"{Harness.arn}/harness-endpoint/live", boto_session=boto_session).ask("Hi")
    assert server.requests[0].query == {"harnessArn": Harness.arn, "qualifier": "live"}


def test_the_answer_is_the_last_message(server, connect):
    server.queue(
        [
            *Harness.begins("Let me look."),
            Harness.delta(1, reasoningContent={"text": "Needs a tool."}),
            *Harness.tool_use(2, "a", "tools___weather", {"city": "Oslo"}, "mcp_tool_use"),
            *Harness.ends("tool_use"),
            *Harness.tool_result("a", "Rain"),
            *Harness.says("It rains."),
            event("hookEvent", hookEventId="h", name="audit", type="after_invocation"),
        ]
    )
    *events, last = connect(Harness).stream("Weather?")
    assert "".join(getattr(event, "text", "") for event in events) == "Let me look.\n\nIt rains."
    assert (last.answer.text, last.answer.trace.reasoning) == ("It rains.", "Needs a tool.")
    tools = [(step.details, step.content) for step in last.answer.trace if step.kind.startswith("tool")]
    assert tools == [({"city": "Oslo"}, ""), ({}, "Rain")]


def test_a_call_that_a_hook_denied_is_not_run(server, connect):
    denied = [
        *Harness.begins(),
        *Harness.tool_use(1, "a", "echo", {"word": "denied"}),
        *Harness.ends("tool_use"),
    ]
    server.queue([*denied, *Harness.says("I may not.")])
    server.queue([*denied, *Harness.calls(("echo", {"word": "allowed"}))], Harness.says("Done"))
    client = connect(Harness, tools=[echo])
    assert client.ask("Echo").text == "I may not."
    client.ask("Echo")
    assert Harness.results(server.requests[2]) == [("allowed", False)]


def test_a_call_after_one_of_the_harness_waits_for_its_turn(server, connect):
    first = [
        *Harness.begins(),
        *Harness.tool_use(1, "a", "echo", {"word": "first"}),
        *Harness.tool_use(2, "b", "tools___weather", {}, "mcp_tool_use"),
        *Harness.tool_use(3, "c", "echo", {}),
        *Harness.ends("tool_use"),
    ]
    server.queue(first, [*Harness.tool_result("b", "Rain"), *Harness.ends("tool_use")], Harness.says("Done"))
    connect(Harness, tools=[echo]).ask("Go")
    assert [Harness.results(request) for request in server.requests[1:]] == [
        [("first", False)],
        [('""', False)],
    ]


def test_results_are_sent_after_the_calls_that_they_answer(server, connect):
    server.queue(Harness.calls(("echo", {"word": "one"}), ("echo", ["no object"])), Harness.says("Done"))
    connect(Harness, tools=[echo]).ask("Go")
    calls, results = server.requests[1].body["messages"]
    assert calls == {
        "role": "assistant",
        "content": [
            {"toolUse": {"toolUseId": "use-1", "name": "echo", "input": {"word": "one"}}},
            {"toolUse": {"toolUseId": "use-2", "name": "echo", "input": {}}},
        ],
    }
    answered = [block["toolResult"]["toolUseId"] for block in results["content"]]
    assert (results["role"], answered) == ("user", ["use-1", "use-2"])


def test_another_client_repeats_the_call_that_it_resumes(server, connect):
    @needs_approval
    def pay(coins: int):
        return "Paid"

    server.queue(Harness.calls(("pay", {"coins": 3})), Harness.says("Done"))
    with pytest.raises(ConfirmationRequired) as waiting:
        connect(Harness, tools=[pay]).ask("Pay")
    connect(Harness, tools=[pay]).resume(waiting.value.pending, approve=True)
    [repeated] = server.requests[1].body["messages"][0]["content"]
    assert repeated == {"toolUse": {"toolUseId": "use-1", "name": "pay", "input": {"coins": 3}}}


def test_confirm_decides_on_every_client_tool(server, connect):
    server.queue(Harness.calls(("echo", {"word": "yes"}), ("echo", {"word": "no"})), Harness.says("Done"))
    connect(Harness, tools=[echo], confirm=lambda call: call.arguments["word"] == "yes").ask("Go")
    allowed, (text, failed) = Harness.results(server.requests[1])
    assert allowed == ("yes", False)
    assert failed and "refused" in text


@pytest.mark.parametrize("reason", ["max_tokens", "guardrail_intervened", "something_new"])
def test_other_stop_reasons_are_passed_on(server, connect, reason):
    server.queue([*Harness.begins("Some"), *Harness.ends(reason)])
    answer = connect(Harness).ask("Hi")
    assert (answer.text, answer.stop_reason) == ("Some", reason)


@pytest.mark.parametrize(
    ("ending", "kind", "cause"),
    [
        (Harness.ends("max_iterations_exceeded"), IncompleteAnswerError, "limit on iterations"),
        (
            [event("hookEvent", name="gate", decision="deny", reason="Closed")],
            IncompleteAnswerError,
            "Closed",
        ),
        ([], AgentConnectionError, "mid-answer"),
    ],
)
def test_stopping_short_is_an_error(server, connect, ending, kind, cause):
    server.queue([*Harness.begins("Some"), *ending])
    with pytest.raises(kind, match=cause) as caught:
        connect(Harness).ask("Hi")
    assert caught.value.text == "Some"


@pytest.mark.parametrize(
    ("service", "name", "kind"),
    [
        (Harness, "runtimeClientError", ServiceError),
        (Harness, "validationException", ServiceError),
        (Agents, "throttlingException", ThrottledError),
    ],
)
def test_an_error_that_comes_as_an_ordinary_event_is_raised(server, connect, service, name, kind):
    server.queue([*service.says("Some"), event(name, message="The model is gone")])
    with pytest.raises(kind, match="The model is gone") as caught:
        connect(service).ask("Hi")
    assert (caught.value.code.lower(), caught.value.text) == (name.lower(), "Some")


def test_what_a_harness_cannot_honour_is_refused(connect):
    with pytest.raises(ConfigurationError, match="no session attributes"):
        connect(Harness).ask("Hi", session_attributes={"user": "7"})


def test_callers_without_a_memory_id_never_share_an_actor(server, connect):
    server.queue(*[Harness.says("Hi")] * 4)
    client = connect(Harness)
    for options in ({}, {}, {"session": "ann"}, {"session": "ann"}):
        client.ask("Hi", **options)
    actors = [Harness.memory_id(request) for request in server.requests]
    assert (len(set(actors)), actors[2] == actors[3], None in actors, "ann" in actors) == (
        3,
        True,
        False,
        False,
    )


def test_a_client_with_prompts_keeps_the_sentence_for_user_input(server, connect, folder):
    server.queue(Harness.says("Hi"))
    prompts = folder(agent_files({"variants/a/b.md": "More."}))
    connect(Harness, prompts=prompts, user_input=True, prompts_are_deployed=True).ask(
        "Hi", context={"a": "b"}
    )
    sentence = "When you lack something that only the user can tell you, ask for it."
    assert Harness.prompt(server.requests[0]) == f"{INSTRUCTION}\n\n{sentence}\n\nMore."

"""A harness takes no question while a call has no result, so the client closes those that it gives up."""

import pytest

from prompted_agent.runtime import (
    ConfirmationRequired,
    IncompleteAnswerError,
    MissingToolError,
    ServiceError,
    Usage,
    needs_approval,
)
from runtime_support import Agents, Harness, failure, refusal


def still_waiting(id):
    return [failure("runtimeClientError", f"Inline function result is missing toolUseId '{id}'.")]


class Session:
    """A harness's session. Its model makes `calls` for the question "Go", and after each good result."""

    def __init__(self, server, *calls):
        self.calls, self.open, self.closed = calls, [], []
        server.queue(*[self.reply] * 20)

    def reply(self, request):
        blocks = request.body["messages"][-1]["content"]
        results = {each["toolResult"]["toolUseId"]: each for each in blocks if "toolResult" in each}
        if missing := [id for id in self.open if id not in results]:
            return still_waiting(missing[0])
        self.open = []
        if request.body.get("allowedTools") == ["@no_tools"]:
            self.closed += [(id, each["toolResult"]["status"]) for id, each in results.items()]
            return Harness.says("I will stop.")
        if results or Harness.question(request) == "Go":
            self.open = [f"use-{number + 1}" for number in range(len(self.calls))]
            return Harness.calls(*self.calls)
        return Harness.says("Hello.")


def look():
    return "Nothing"


@needs_approval
def pay():
    return "Paid"


@pytest.mark.parametrize(
    ("names", "error"),
    [(["look"], IncompleteAnswerError), (["lost"], MissingToolError), (["lost", "gone"], MissingToolError)],
    ids=["too many rounds", "a missing tool", "two missing tools"],
)
def test_a_call_that_will_not_run_is_closed_before_the_error(server, connect, names, error):
    session = Session(server, *((name, {}) for name in names))
    with pytest.raises(error) as caught:
        connect(Harness, tools=[look], max_rounds=1).ask("Go")
    assert session.closed == [(f"use-{number + 1}", "error") for number in range(len(names))]
    assert (session.open, caught.value.text, caught.value.pending) == ([], "", "")


@pytest.mark.parametrize("count", [1, 3])
def test_the_next_question_closes_an_approval_that_nobody_resumed(server, connect, count):
    session = Session(server, *[("pay", {})] * count)
    with pytest.raises(ConfirmationRequired):
        connect(Harness, tools=[pay]).ask("Go", session="one")
    assert len(session.open) == count
    *events, last = connect(Harness).stream("Hi", session="one")
    assert "".join(getattr(event, "text", "") for event in events) == last.answer.text == "Hello."
    assert (len(session.closed), last.answer.usage) == (count, Usage(20, 6))


def test_a_failure_to_close_a_call_does_not_hide_the_first_error(server, connect):
    server.queue(Harness.calls(("lost", {})), refusal(500, "InternalServerException"))
    with pytest.raises(MissingToolError, match="run lost"):
        connect(Harness).ask("Go")
    assert len(server.requests) == 2


def test_a_session_that_stays_shut_gets_advice(server, connect):
    server.queue(*[still_waiting("a")] * 9)
    with pytest.raises(ServiceError, match=r"waits for the result of a client tool.*new session"):
        connect(Harness).ask("Hi")
    assert len(server.requests) == 3


def test_a_question_that_has_called_a_tool_is_not_sent_again(server, connect):
    server.queue(
        [*Harness.begins(), *Harness.tool_use(1, "a", "pay", {}, "mcp_tool_use"), *still_waiting("b")]
    )
    with pytest.raises(ServiceError, match="toolUseId 'b'"):
        connect(Harness).ask("Hi")
    assert len(server.requests) == 1


def test_bedrock_agents_is_sent_nothing_for_an_abandoned_call(server, connect):
    server.queue(Agents.calls(("lost", {})))
    with pytest.raises(MissingToolError):
        connect(Agents).ask("Go")
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("AWSHTTPSConnectionPool(host='model', port=443): Read timed out.", "timeout does not help"),
        ("Cannot summarize: insufficient messages for summarization", "sliding window"),
    ],
)
def test_a_failure_inside_a_harness_is_not_blamed_on_its_role(server, connect, message, advice):
    server.queue([failure("runtimeClientError", message)])
    with pytest.raises(ServiceError, match=advice) as caught:
        connect(Harness).ask("Hi")
    assert "role" not in str(caught.value)

"""Each call of a tool runs once, and its result can always be delivered."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from prompted_agent.runtime import (
    AgentError,
    ConfigurationError,
    ConfirmationRequired,
    ThrottledError,
    ToolContext,
    needs_approval,
)
from runtime_support import CUT, Agents, Harness, failure, refusal

CONFIRMED = "USER_CONFIRMATION_AND_RESULT"


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("prompted_agent.runtime.backends._aws.sleep", lambda seconds: None)
    monkeypatch.setattr("prompted_agent.runtime.backends._aiohttp.PAUSES", (0, 0, 0))


@pytest.fixture
def refund():
    def refund(order: int, context: ToolContext):
        refund.ran.append((order, context.call_id))
        return f"Refunded {order}"

    refund.ran = []
    return refund


def wait_for_approval(server, client):
    server.queue(Agents.calls(("refund", {"order": 7}), wanted=CONFIRMED))
    with pytest.raises(ConfirmationRequired) as waiting:
        client.ask("Refund 7", session="one")
    return waiting.value.pending


def test_resuming_twice_runs_the_call_once(server, connect, refund):
    client = connect(Agents, tools=[refund])
    pending = wait_for_approval(server, client)
    server.queue(*[Agents.says("Done")] * 8)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: client.resume(pending, approve=True), range(8)))
    assert refund.ran == [(7, "invocation-1:0")]
    assert [Agents.results(request) for request in server.requests[1:]] == [[("Refunded 7", False)]] * 8


def test_a_refusal_stands_and_a_new_wait_is_a_new_call(server, connect, refund):
    client = connect(Agents, tools=[refund])
    pending = wait_for_approval(server, client)
    for approve in (False, True):
        server.queue(Agents.says("Done"))
        client.resume(pending, approve=approve)
    assert refund.ran == []
    pending = wait_for_approval(server, client)
    server.queue(Agents.says("Done"))
    client.resume(pending, approve=True)
    assert len(refund.ran) == 1


def test_another_process_sees_the_same_call_id(server, connect, refund):
    pending = wait_for_approval(server, connect(Agents, tools=[refund]))
    for _ in range(2):
        server.queue(Agents.says("Done"))
        connect(Agents, tools=[refund]).resume(pending, approve=True)
    assert refund.ran == [(7, "invocation-1:0")] * 2


@pytest.mark.parametrize(
    "trouble",
    [
        [refusal(429, "ThrottlingException")] * 4,
        [[failure("throttlingException")]],
        [refusal(500, "Internal")],
        [CUT],
    ],
)
def test_a_result_that_was_not_delivered_can_be_sent_again(server, connect, service, refund, trouble):
    server.queue(service.calls(("refund", {"order": 7})), *trouble)
    with pytest.raises(AgentError, match=r"refund already ran.*resume\(error.pending\)") as failed:
        connect(service, tools=[refund]).ask("Refund 7")
    assert "Ask again" not in str(failed.value)
    server.queue(service.says("Done"))
    assert connect(service, tools=[refund]).resume(failed.value.pending).text == "Done"
    assert (len(refund.ran), service.results(server.requests[-1])) == (1, [("Refunded 7", False)])
    assert service.session(server.requests[-1]) == service.session(server.requests[0])


def test_before_any_tool_has_run_asking_again_is_safe(server, connect, service):
    server.queue(*[refusal(429, "ThrottlingException")] * 4)
    with pytest.raises(ThrottledError, match="Ask again later") as failed:
        connect(service).ask("Hi")
    assert failed.value.pending == ""


@pytest.mark.parametrize("arguments", [{"order": "#42"}, {}, {"order": 1, "reason": "x"}])
@pytest.mark.parametrize("confirms", [True, False])
def test_a_call_that_cannot_run_goes_back_to_the_model_unasked(
    server, connect, service, refund, arguments, confirms
):
    asked = []
    wanted = {"wanted": CONFIRMED} if service is Agents else {}
    server.queue(service.calls(("refund", arguments), **wanted), service.says("Which?"))
    assert (
        connect(service, tools=[refund], confirm=asked.append if confirms else None).ask("Go").text
        == "Which?"
    )
    [(text, failed)] = service.results(server.requests[1])
    assert (asked, refund.ran, failed, text.startswith("refund was not run")) == ([], [], True, True)


@pytest.mark.parametrize("count", [2, 3])
def test_calls_that_share_a_block_index_are_all_answered(server, connect, refund, count):
    uses = [Harness.tool_use(1, f"use-{n}", "refund", {"order": n})[:-1] for n in range(count)]
    server.queue([*Harness.begins(), *(frame for use in uses for frame in use), *Harness.ends("tool_use")])
    server.queue(Harness.says("Done"))
    connect(Harness, tools=[refund]).ask("Go")
    assert refund.ran == [(n, f"use-{n}") for n in range(count)]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda state: state["request"].update(session=7), "session is 7"),
        (lambda state: state["request"].update(filters=[]), r"filters is \[\]"),
        (lambda state: state["request"].update(output="Receipt"), "never stored"),
        (lambda state: state["calls"][0].update(name=["refund"]), "name is"),
        (lambda state: state.update(calls=[]), "holds no call"),
        (lambda state: state.update(results=[[state["calls"][0], [None], True]]), "text is None"),
        (lambda state: "[" * 100_000, "RecursionError"),
    ],
)
def test_a_damaged_pending_is_refused_before_anything_runs(server, connect, service, refund, damage, cause):
    client = connect(service, tools=[needs_approval(refund)])
    server.queue(service.calls(("refund", {"order": 7})))
    with pytest.raises(ConfirmationRequired) as waiting:
        client.ask("Refund 7")
    state = json.loads(waiting.value.pending)
    with pytest.raises(ConfigurationError, match=f"cannot be read.*{cause}"):
        client.resume(damage(state) or json.dumps(state), approve=True)
    assert (refund.ran, len(server.requests)) == ([], 1)


def test_a_call_whose_result_has_nowhere_to_go_is_not_run(server, connect, refund):
    client = connect(Agents, tools=[refund])
    pending = wait_for_approval(server, client).replace('"kind"', '"sort"')
    with pytest.raises(ConfigurationError, match="KeyError: 'kind'"):
        client.resume(pending, approve=True)
    assert refund.ran == []

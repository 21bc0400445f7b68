"""Every way out of the gate's function. It passes only when it has a reason to, and it always replies."""

import json
import threading
from types import SimpleNamespace

import pytest

from gate_events import DELIVERED, UPDATING, Status, event_for
from prompted_agent.runtime import gate
from runtime_support import CUT, Agents, Harness, Json, converse_reply, refusal

DENIED = refusal(403, "AccessDeniedException")
ROLLING_BACK = Status("UPDATE_ROLLBACK_IN_PROGRESS")
DRAFT = {"Candidate": Agents.arn, "AgentId": "AGENT12345"}
CANDIDATE = {"Candidate": f"{Harness.arn}/harness-endpoint/candidate", "Version": "2"}


class Refused(Json):
    """CloudFormation refuses in XML."""

    def encode(self):
        return "text/xml", f"<ErrorResponse><Error><Code>{self.body}</Code></Error></ErrorResponse>".encode()


class Clock:
    """Only sleeping moves it, and that takes no time."""

    def __init__(self, start):
        self.now = start

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def serve(server, monkeypatch):
    """Runs the function, and gives its reply. `seconds` are those that it has for the cases."""
    clock = Clock(gate.time.monotonic())
    monkeypatch.setattr("time.sleep", clock.sleep)
    monkeypatch.setattr(gate, "time", clock)
    monkeypatch.setattr(gate, "_GRACE", 600)

    def run(event, seconds=600, count=1, expects=None):
        expects = expects or {"contains": ["accounts"]}
        turn = {"ask": "Hi", "line": 3, "expects": [[kind, wanted, 4] for kind, wanted in expects.items()]}
        case = {"file": "cases.yaml", "line": 2, "turns": [turn], "context": {}, "results": {}}
        cases = json.dumps([case | {"name": f"case {number}"} for number in range(count)]).encode()
        context = SimpleNamespace(get_remaining_time_in_millis=lambda: (seconds + gate._RESERVE) * 1000)
        gate.serve_gate(cases, event, context)
        return [request for request in server.requests if request.path == "/reply"][-1]

    return run


@pytest.fixture
def hang(server):
    """Serves the reply, and the stack's status if given. Any other request waits for the test's end."""
    over, earlier = threading.Event(), set(threading.enumerate())

    def start(status=None):
        def answer(request):
            if request.path == "/reply":
                return DELIVERED
            if request.path == "/" and status:
                return status
            over.wait()
            return ROLLING_BACK

        server.queue(*[answer] * 3)

    yield start
    over.set()
    # The gate's threads must end while the environment still aims them at this server.
    for thread in set(threading.enumerate()) - earlier:
        if "process_request" not in thread.name:
            thread.join()


def draft(status):
    return Json({"agent": {"agentStatus": status}})


@pytest.mark.parametrize(
    ("kind", "settings", "before"),
    [("Delete", {}, []), ("Update", {"Skip": "true"}, []), ("Update", {}, [ROLLING_BACK])],
    ids=["delete", "skip", "rollback"],
)
def test_the_gate_passes_at_once_on_delete_skip_and_rollback(server, serve, kind, settings, before):
    server.queue(*before, DELIVERED)
    assert serve(event_for(server, kind, **settings)).body["Status"] == "SUCCESS"
    assert len(server.requests) == len(before) + 1


def test_the_gate_passes_when_every_case_does(server, serve):
    server.queue(UPDATING, *[Harness.says("accounts")] * 2, DELIVERED)
    assert serve(event_for(server, Candidate=Harness.arn), count=2).body == {
        "StackId": "stack",
        "RequestId": "request",
        "LogicalResourceId": "Gate",
        "PhysicalResourceId": "old",
        "Status": "SUCCESS",
        "Reason": "",
    }
    assert len(server.requests) == 4


def test_one_failed_case_fails_the_gate(server, serve):
    server.queue(UPDATING, Harness.says("accounts"), Harness.says("post"), DELIVERED)
    reply = serve(event_for(server, Candidate=Harness.arn), count=2).body
    assert (reply["Status"], reply["Reason"][:25]) == ("FAILED", "1 of 2 cases did not pass")


@pytest.mark.parametrize(
    ("settings", "before"),
    [
        ({"Skip": "false"}, [UPDATING]),
        ({}, [Status("CREATE_IN_PROGRESS")]),
        ({}, [Status("UPDATE_ROLLBACK_COMPLETE")]),
        ({}, [Refused("AccessDenied", 403)] * 3),
    ],
    ids=["skip is false", "a first deployment", "an earlier rollback", "a stack that cannot be read"],
)
def test_the_cases_run_unless_the_gate_is_sure_that_they_need_not(server, serve, settings, before):
    server.queue(*before, Harness.says("post"), DELIVERED)
    reply = serve(event_for(server, Candidate=Harness.arn, **settings)).body
    assert (reply["Status"], "failed: case 0" in reply["Reason"]) == ("FAILED", True)


def test_a_rollback_is_seen_once_the_right_to_read_the_stack_has_spread(server, serve):
    server.queue(Refused("AccessDenied", 403), ROLLING_BACK, DELIVERED)
    assert serve(event_for(server)).body["Status"] == "SUCCESS"


def test_a_new_right_to_call_is_waited_for_in_a_new_session(server, serve):
    server.queue(UPDATING, DENIED, Harness.says("accounts"), DELIVERED)
    assert serve(event_for(server, "Create", Candidate=Harness.arn)).body["Status"] == "SUCCESS"
    assert Harness.session(server.requests[1]) != Harness.session(server.requests[2])


def test_an_agents_draft_is_asked_only_once_it_is_prepared(server, serve):
    server.queue(UPDATING, DENIED, draft("PREPARING"), draft("PREPARED"), Agents.says("accounts"), DELIVERED)
    assert serve(event_for(server, **DRAFT)).body["Status"] == "SUCCESS"
    assert [request.path for request in server.requests[1:4]] == ["/agents/AGENT12345/"] * 3


@pytest.mark.parametrize(
    ("replies", "status"),
    [([draft("FAILED")], "FAILED"), ([draft("PREPARING")] * 30, "PREPARING"), ([DENIED] * 30, "not known")],
    ids=["failed", "never ready", "never readable"],
)
def test_a_draft_that_is_not_prepared_fails_the_gate_unasked(server, serve, replies, status):
    server.queue(UPDATING, *replies, DELIVERED)
    reply = serve(event_for(server, **DRAFT), seconds=59).body
    assert (reply["Status"], f"not prepared: its status is {status}." in reply["Reason"]) == ("FAILED", True)
    assert len(server.requests) == len(replies) + 2


def endpoint(status, version):
    return Json({"endpoint": {"status": status, "liveVersion": version}})


def test_a_harness_is_asked_only_once_its_endpoint_serves_the_edit(server, serve):
    waits = [DENIED, endpoint("READY", "1"), endpoint("UPDATING", "2"), endpoint("READY", "2")]
    server.queue(UPDATING, *waits, Harness.says("accounts"), DELIVERED)
    assert serve(event_for(server, **CANDIDATE)).body["Status"] == "SUCCESS"
    assert {request.path for request in server.requests[1:5]} == {
        "/harnesses/weather-abcde12345/endpoints/candidate"
    }


@pytest.mark.parametrize("replies", [[endpoint("UPDATE_FAILED", "1")], [endpoint("READY", "1")] * 30])
def test_an_endpoint_that_keeps_the_old_version_fails_the_gate_unasked(server, serve, replies):
    server.queue(UPDATING, *replies, DELIVERED)
    reply = serve(event_for(server, **CANDIDATE), seconds=59).body
    assert (reply["Status"], "does not serve version 2" in reply["Reason"]) == ("FAILED", True)
    assert len(server.requests) == len(replies) + 2


def test_an_asset_with_no_cases_fails_the_gate(server, serve):
    server.queue(UPDATING, DELIVERED)
    assert serve(event_for(server, Candidate=Harness.arn), count=0).body["Status"] == "FAILED"


def test_a_case_knows_an_operation_by_its_authors_name(server, serve):
    called = Agents.trace(
        invocationInput={
            "actionGroupInvocationInput": {"actionGroupName": "a", "verb": "get", "apiPath": "/bills"}
        }
    )
    server.queue(UPDATING, [called, *Agents.says("accounts")], DELIVERED)
    event = event_for(server, Candidate=Agents.arn, ToolNames={"GET /bills": "listBills"})
    assert serve(event, expects={"calls": [["listBills", {}]]}).body["Status"] == "SUCCESS"


@pytest.mark.parametrize(
    ("candidate", "replies", "said"),
    [
        (Harness.arn, [refusal(500, "InternalServerException")], "no verdict: case 0"),
        (Harness.arn, [Harness.calls(("find", {}))], "a result for find"),
        (
            "arn:aws:lambda:us-east-1:123456789012:function:a",
            [],
            "No verdict was reached: ConfigurationError",
        ),
    ],
    ids=["the service fails", "a tool has no result", "the function crashes"],
)
def test_without_a_verdict_the_gate_fails_and_still_replies(server, serve, candidate, replies, said):
    server.queue(UPDATING, *replies, DELIVERED)
    reply = serve(event_for(server, Candidate=candidate)).body
    assert (reply["Status"], said in reply["Reason"]) == ("FAILED", True)


def test_a_judge_that_gives_no_verdict_fails_the_gate(server, serve):
    server.queue(UPDATING, Harness.says("accounts"), *[converse_reply("Hard to say.")] * 3, DELIVERED)
    event = event_for(server, Candidate=Harness.arn, JudgeModel="us.amazon.nova-pro-v1:0")
    reply = serve(event, expects={"judge": "It is polite."}).body
    assert (reply["Status"], "no verdict: case 0" in reply["Reason"]) == ("FAILED", True)


def test_an_agent_that_never_answers_fails_the_gate(server, serve, hang):
    hang(UPDATING)
    reply = serve(event_for(server, Candidate=Harness.arn), seconds=0).body
    assert (reply["Status"], "case 0\n  The time ran out." in reply["Reason"]) == ("FAILED", True)


def test_a_worker_that_hangs_fails_the_gate(server, serve, hang, monkeypatch):
    hang()
    monkeypatch.setattr(gate, "_GRACE", 0)
    reply = serve(event_for(server, Candidate=Harness.arn), seconds=0).body
    assert (reply["Status"], reply["Reason"].splitlines()[0]) == (
        "FAILED",
        "No verdict was reached: the time ran out.",
    )


def test_a_reply_that_is_not_delivered_is_sent_again(server, serve):
    server.queue(CUT, refusal(503, "SlowDown"), DELIVERED)
    serve(event_for(server, "Delete"))
    assert [request.body["Status"] for request in server.requests] == ["SUCCESS"] * 3


def test_the_reply_fits_cloudformations_limit_and_names_every_case(server, serve):
    server.queue(UPDATING, *[Harness.says("😀\u202e" * 500)] * 9, DELIVERED)
    reply = serve(event_for(server, Candidate=Harness.arn), count=9)
    assert 3000 < int(reply.headers["Content-Length"]) <= 4096
    assert ("case 7, case 8" in reply.body["Reason"], "\u202e" in reply.body["Reason"]) == (True, False)

"""`hook_handler`, and a client that calls with a token."""

import json

import pytest

from prompted_agent.runtime import AccessDeniedError, ConfigurationError, hook_handler
from runtime_support import Agents, Harness, refusal

CALL = {
    "event": "before_tool_call",
    "sessionId": "s",
    "context": {"toolName": "refund", "toolInput": {"id": 13}},
}


async def later(event):
    return f"No {event.tool_name} of {event.tool_input['id']} in {event.session_id}."


@pytest.mark.parametrize(
    ("rule", "reply"),
    [
        (lambda event: None, {"decision": "allow"}),
        (lambda event: True, {"decision": "allow"}),
        (lambda event: False, {"decision": "deny"}),
        (lambda event: "x" * 2000, {"decision": "deny", "reason": "x" * 1024}),
        (later, {"decision": "deny", "reason": "No refund of 13 in s."}),
    ],
)
def test_a_verdict_becomes_the_services_reply(rule, reply):
    assert hook_handler(rule)(CALL, None) == reply


@pytest.mark.parametrize("verdict", ["allow", {"decision": "allow"}, 1])
def test_an_unclear_verdict_is_an_error(verdict):
    with pytest.raises(ConfigurationError, match="A hook returns"):
        hook_handler(lambda event: verdict)(CALL, None)


@pytest.mark.parametrize(
    "context", [{"messages": [], "truncated": True}, {"toolInput": {"truncated": True, "preview": "{"}}]
)
def test_a_truncated_context_is_denied_unless_the_author_says_otherwise(context):
    event = CALL | {"context": context}
    assert hook_handler(lambda event: True)(event, None)["decision"] == "deny"
    assert (
        hook_handler(lambda event: event.is_truncated, allow_truncated=True)(event, None)["decision"]
        == "allow"
    )


@pytest.mark.parametrize("wrapped", [{"Records": [{"Sns": {"Message": json.dumps(CALL)}}]}, {"detail": CALL}])
def test_an_event_may_come_by_a_topic_or_a_bus(wrapped):
    seen = []
    hook_handler(seen.append)(wrapped, None)
    assert [(event.event, event.tool_input) for event in seen] == [("before_tool_call", {"id": 13})]


def test_a_token_takes_the_place_of_a_signature(server, connect):
    tokens = iter(["one", "Bearer two\n"])
    server.queue(Harness.says("Hi"), refusal(401, "UnauthorizedException"))
    client = connect(Harness, bearer_token=lambda: next(tokens))
    assert client.ask("Hi").text == "Hi"
    with pytest.raises(AccessDeniedError, match="has not expired"):
        client.ask("Hi")
    assert [request.headers["Authorization"] for request in server.requests] == ["Bearer one", "Bearer two"]
    with pytest.raises(ConfigurationError, match="only IAM callers"):
        connect(Agents, bearer_token="one")

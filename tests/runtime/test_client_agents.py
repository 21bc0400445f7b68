"""What only Bedrock Agents does."""

import asyncio
import inspect
from base64 import b64encode

import pytest

from prompted_agent.runtime import (
    AccessDeniedError,
    Citation,
    ConfigurationError,
    ConfirmationRequired,
    File,
    IncompleteAnswerError,
    Source,
    ThrottledError,
    ToolCall,
    ToolContext,
)
from runtime_support import Agents, Harness, event, failure


def results_of(request):
    return request.body["sessionState"]["returnControlInvocationResults"]


def test_a_character_split_across_chunks(server, connect):
    server.queue(Agents.says(*(bytes([byte]) for byte in "晴れ🌞".encode())))
    events = connect(Agents).stream("天気は？")
    assert [event.text for event in events if hasattr(event, "text")] == ["晴", "れ", "🌞"]


def test_only_stream_asks_for_streaming_and_its_denial_names_the_permission(server, connect):
    server.queue(Agents.says("Hi"), [failure("accessDeniedException")])
    client = connect(Agents)
    client.ask("Hi")
    with pytest.raises(AccessDeniedError, match="role lacks bedrock:InvokeModelWithResponseStream"):
        list(client.stream("Hi"))
    settings = [request.body.get("streamingConfigurations") for request in server.requests]
    assert settings == [None, {"streamFinalResponse": True}]


def test_throttling_inside_the_stream_is_not_repeated(server, connect):
    ran = Agents.trace(invocationInput={"actionGroupInvocationInput": {"function": "pay"}})
    server.queue([ran, failure("throttlingException")], Agents.says("Paid twice"))
    with pytest.raises(ThrottledError) as caught:
        connect(Agents).ask("Pay")
    assert (caught.value.code, len(server.requests)) == ("ThrottlingException", 1)
    assert [(step.kind, step.name) for step in caught.value.trace] == [("tool_call", "pay")]


def test_a_failure_trace_explains_a_missing_answer(server, connect):
    server.queue([event("trace", trace={"failureTrace": {"failureReason": "Too many iterations"}})])
    with pytest.raises(IncompleteAnswerError, match="Too many iterations"):
        connect(Agents).ask("Hi")


def test_citations_files_and_guardrails(server, connect):
    reference = {
        "content": {"text": "Thirty days."},
        "location": {"type": "S3", "s3Location": {"uri": "s3://docs/returns.md"}},
        "metadata": {"page": 2},
    }
    cited = {
        "generatedResponsePart": {"textResponsePart": {"text": "A month"}},
        "retrievedReferences": [reference],
    }
    chart = event(
        "files", files=[{"name": "a.png", "type": "image/png", "bytes": b64encode(b"PNG").decode()}]
    )
    guardrail = event("trace", trace={"guardrailTrace": {"action": "INTERVENED"}})
    server.queue(
        [
            Agents.chunk("A month"),
            Agents.chunk("", attribution={"citations": [cited]}),
            chart,
            chart,
            guardrail,
        ]
    )
    answer = connect(Agents).ask("Returns?")
    assert answer.citations == (
        Citation("A month", (Source("s3://docs/returns.md", "Thirty days.", {"page": 2}),)),
    )
    assert answer.files == (File("a.png", "image/png", b"PNG"),)
    assert answer.stop_reason == "guardrail_intervened"


def test_attributes_are_sent_again_only_when_a_tool_changed_them(server, connect):
    def look(context: ToolContext):
        return context.session_attributes["user"]

    def remember(context: ToolContext):
        context.session_attributes["visits"] = 2

    server.queue(Agents.calls(("look", {})), Agents.calls(("remember", {})), Agents.says("Done"))
    client = connect(Agents, tools=[look, remember])
    client.ask("Hi", session_attributes={"user": "7"}, prompt_session_attributes={"zone": "UTC"})
    states = [request.body["sessionState"] for request in server.requests]
    assert [state.get("sessionAttributes") for state in states] == [
        {"user": "7"},
        None,
        {"user": "7", "visits": "2"},
    ]
    assert all(state["promptSessionAttributes"] == {"zone": "UTC"} for state in states)
    assert Agents.results(server.requests[1]) == [("7", False)]
    assert states[1]["invocationId"] == "invocation-1"


def test_end_session_ends_the_services_session(server, connect):
    server.queue(Agents.says("Ended"))
    connect(Agents).end_session("chat-1", memory_id="user-7")
    [request] = server.requests
    assert request.body == {"endSession": True, "memoryId": "user-7"}
    # Running conversations depend on this id staying the same from release to release.
    assert (
        Agents.session(request)
        == "memory-session-7e8482d40260d6a65a951522c23c6cd12a10598aa55c13204f98d9d8858dba36"
    )


def test_only_approved_client_tools_run(server, connect):
    cancelled = []

    def cancel(order: int):
        cancelled.append(order)

    calls = [("cancel", {"order": 1}), ("cancel", {"order": 2})]
    server.queue(Agents.calls(*calls, wanted="USER_CONFIRMATION_AND_RESULT"), Agents.says("Done"))
    connect(Agents, tools=[cancel], confirm=lambda call: call.arguments["order"] == 2).ask("Cancel")
    assert cancelled == [2]
    assert [one["functionResult"]["confirmationState"] for one in results_of(server.requests[1])] == [
        "DENY",
        "CONFIRM",
    ]


def test_a_lambda_tool_is_confirmed_and_not_run_here(server, connect):
    server.queue(Agents.calls(("cancel", {"order": 1}), wanted="USER_CONFIRMATION"), Agents.says("Done"))
    assert connect(Agents, confirm=lambda call: True).ask("Cancel").text == "Done"
    expected = {"actionGroup": "tools", "function": "cancel", "confirmationState": "CONFIRM"}
    assert results_of(server.requests[1]) == [{"functionResult": expected}]


def test_a_typed_no_is_not_approval(server, connect):
    server.queue(Agents.calls(("cancel", {}), wanted="USER_CONFIRMATION"))
    with pytest.raises(ConfigurationError, match="True or False, not 'no'"):
        connect(Agents, confirm=lambda call: "no").ask("Cancel")


@pytest.mark.parametrize(("approve", "state"), [(True, "CONFIRM"), (False, "DENY")])
def test_an_operation_waits_and_another_client_resumes_it(server, connect, approve, state):
    address = {
        "actionGroup": "orders",
        "agentId": "HELPER1234",
        "apiPath": "/orders/{id}",
        "httpMethod": "put",
    }
    operation = {
        **address,
        "actionInvocationType": "USER_CONFIRMATION",
        "parameters": [{"name": "id", "value": "4"}],
        "requestBody": {
            "content": {"application/json": {"properties": [{"name": "state", "value": "void"}]}}
        },
    }
    control = event("returnControl", invocationId="i", invocationInputs=[{"apiInvocationInput": operation}])
    server.queue([control], Agents.says("Done"))
    with pytest.raises(ConfirmationRequired) as caught:
        connect(Agents).ask("Void it", memory_id="user-7")
    assert caught.value.calls == (ToolCall("PUT /orders/{id}", {"id": "4", "state": "void"}),)
    with pytest.raises(ConfigurationError, match="belong to"):
        connect(Harness).resume(caught.value.pending, approve=approve)

    answer = connect(Agents).resume(caught.value.pending, approve=approve)
    request = server.requests[1]
    assert (answer.text, Agents.session(request), Agents.memory_id(request)) == (
        "Done",
        caught.value.session,
        "user-7",
    )
    assert results_of(request) == [{"apiResult": {**address, "confirmationState": state}}]


def test_half_a_character_at_the_end_is_not_lost_in_silence(server, connect):
    server.queue(Agents.says("許可".encode()[:-1]))
    assert connect(Agents).ask("Hi").text == "許\ufffd"


def test_a_plain_client_refuses_an_async_dynamic_prompt_and_leaves_no_coroutine(server):
    from prompted_agent.runtime import AgentClient

    made = asyncio.sleep(0)
    with pytest.raises(ValueError, match="not a coroutine"):
        AgentClient(Agents.arn, dynamic_prompt=lambda context: made).ask("Hi")
    assert inspect.getcoroutinestate(made) == "CORO_CLOSED"


def test_a_model_call_that_is_reported_twice_counts_once(server, connect):
    def reply(stage, id):
        metadata = {"clientRequestId": id, "totalTimeMs": 30, "usage": {"inputTokens": 5, "outputTokens": 2}}
        return event("trace", trace={stage: {"modelInvocationOutput": {"metadata": metadata}}})

    stages = [("preProcessingTrace", "a"), ("postProcessingTrace", "a"), ("postProcessingTrace", "b")]
    server.queue([*(reply(*each) for each in stages), Agents.chunk("Sorry")])
    answer = connect(Agents).ask("Hi")
    assert (answer.usage.input_tokens, answer.usage.output_tokens) == (10, 4)
    assert [step.milliseconds for step in answer.trace if step.kind == "reply"] == [30, None, 30]


def test_a_collaborators_collaborator_takes_its_own_steps(server, connect):
    def step(chain, **part):
        callers = [{"agentAliasArn": alias} for alias in chain]
        named = {"collaboratorName": "Desk"} if len(chain) > 1 else {}
        return event(
            "trace", agentId=chain[-1], callerChain=callers, trace={"orchestrationTrace": part}, **named
        )

    def asks(chain, alias, name):
        called = {"agentCollaboratorAliasArn": alias, "agentCollaboratorName": name}
        return step(chain, invocationInput={"agentCollaboratorInvocationInput": called})

    thinks = [step(chain, rationale={"text": "Hm"}) for chain in ("ABCD", "ABC", "ABX", "AB", "A")]
    server.queue(
        [
            asks("A", "B", "Desk"),
            asks("AB", "C", "Loans"),
            asks("ABC", "D", "Fines"),
            *thinks,
            Agents.chunk("Hi"),
        ]
    )
    steps = [step for step in connect(Agents).ask("Hi").trace if step.kind == "reasoning"]
    assert [step.collaborator for step in steps] == ["Fines", "Loans", "X", "Desk", ""]

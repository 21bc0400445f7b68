"""The functions that we deploy, run from their assets by an interpreter that lacks this package."""

import pytest

from harness.everything import SCHEMA
from prompted_agent import Collaborator, KnowledgeBase, LambdaTools
from runtime_support import Harness, Json, refusal
from synthesis import FUNCTION_ARN, Synthesized, get_weather, run_in_lambda


@pytest.fixture
def call(harness, stack, server):
    def run(tool, arguments, **options):
        if options:
            harness(**options)
        result = Synthesized(stack)
        return run_in_lambda(result, result.one("Function"), arguments, tool=f"target___{tool}")

    return run


def test_an_api_function_gets_bedrock_agents_event(call, server):
    body = {"application/json": {"body": '{"due": "May"}'}}
    server.queue(Json({"response": {"httpStatusCode": 200, "responseBody": body}}))
    reply = call(
        "renew", {"id": 7, "weeks": [1, 2]}, tools=[LambdaTools(FUNCTION_ARN, openapi=SCHEMA, name="loans")]
    )
    [request] = server.requests
    assert (reply, request.path) == ('{"due": "May"}', f"/2015-03-31/functions/{FUNCTION_ARN}/invocations")
    expected = {
        "messageVersion": "1.0",
        "actionGroup": "loans",
        "apiPath": "/loans/{id}",
        "httpMethod": "POST",
        "parameters": [{"name": "id", "type": "integer", "value": "7"}],
        "requestBody": {
            "content": {
                "application/json": {"properties": [{"name": "weeks", "type": "array", "value": "[1, 2]"}]}
            }
        },
    }
    assert {key: request.body[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        (Json({"response": {"functionResponse": {"responseBody": {"TEXT": {"body": "Rain"}}}}}), "Rain"),
        (
            Json(
                {
                    "response": {
                        "functionResponse": {
                            "responseState": "REPROMPT",
                            "responseBody": {"TEXT": {"body": "No"}},
                        }
                    }
                }
            ),
            {"error": "No"},
        ),
        (Json({"response": {"httpStatusCode": 404}}), {"error": "", "status": 404}),
        (
            Json(
                {"errorMessage": "key=1", "errorType": "OSError"}, 200, {"X-Amz-Function-Error": "Unhandled"}
            ),
            {"error": "get_weather failed with OSError"},
        ),
        (
            Json(
                {"errorMessage": "No city", "errorType": "ToolError"},
                200,
                {"X-Amz-Function-Error": "Unhandled"},
            ),
            {"error": "get_weather failed: No city"},
        ),
        (refusal(403, "AccessDeniedException", "key=1"), {"error": "get_weather failed with ClientError"}),
        (Json("Rain"), {"error": "The function's reply is not in Bedrock Agents' format."}),
    ],
)
def test_a_function_written_for_agents_events_is_called_through_the_adapter(call, server, reply, result):
    server.queue(reply)
    tools = [LambdaTools(FUNCTION_ARN, functions=[get_weather], agents_event=True)]
    assert call("get_weather", {"city": "東京"}, tools=tools) == result
    event = server.requests[0].body
    assert (event["function"], event["parameters"]) == (
        "get_weather",
        [{"name": "city", "type": "string", "value": "東京"}],
    )


def test_a_knowledge_base_is_searched(call, server):
    found = [{"content": {"text": "Three weeks."}, "score": 0.5}]
    server.queue(Json({"retrievalResults": found}))
    bases = [KnowledgeBase("KB12345678", "Rules.", managed=False)]
    assert call("Retrieve", {"query": "loans"}, knowledge_bases=bases) == {"retrievalResults": found}
    [request] = server.requests
    assert (request.path, request.body) == (
        "/knowledgebases/KB12345678/retrieve",
        {"retrievalQuery": {"text": "loans"}},
    )


def test_a_collaborator_is_asked_and_can_be_followed_up(call, server, service):
    arn = service.arn + ("/harness-endpoint/live" if service is Harness else "")
    server.queue(service.says("Paid."), service.says("In May."), refusal(403, "AccessDeniedException"))
    first = call("ask", {"message": "Bill 7?"}, collaborators=[Collaborator(arn, "Bills.")])
    assert call("ask", {"message": "When?", "conversation": first["conversation"]})["answer"] == "In May."
    refused = call("ask", {"message": "Hi", "conversation": "another user's"})
    assert refused == {"error": "ask failed with AccessDeniedError"}
    one, two, three = map(service.session, server.requests)
    assert (first["answer"], service.question(server.requests[0])) == ("Paid.", "Bill 7?")
    assert one == two != three
    assert "another" not in three


@pytest.mark.parametrize(
    ("place", "fields", "argument"),
    [("path", ["label"], "body_label"), ("query", ["label", "body_label"], "body_body_label")],
)
def test_a_parameter_and_a_field_of_one_name_are_two_arguments(call, server, stack, place, fields, argument):
    parameter = {
        "name": "label",
        "in": place,
        "required": True,
        "description": "Now.",
        "schema": {"type": "integer"},
    }
    body = {"properties": {name: {"type": "string"} for name in fields}, "required": ["label"]}
    operation = {
        "operationId": "rename",
        "description": "Rename a shelf.",
        "parameters": [parameter],
        "requestBody": {"content": {"application/json": {"schema": body}}},
        "responses": {"200": {"description": "OK"}},
    }
    path = "/shelves/{label}" if place == "path" else "/shelves"
    tools = [
        LambdaTools(FUNCTION_ARN, openapi=SCHEMA | {"paths": {path: {"patch": operation}}}, name="loans")
    ]
    server.queue(Json({"response": {}}))
    call("rename", {"label": 7, argument: "Poetry"}, tools=tools)
    event = server.requests[0].body
    assert event["parameters"] == [{"name": "label", "type": "integer", "value": "7"}]
    assert event["requestBody"]["content"]["application/json"]["properties"] == [
        {"name": "label", "type": "string", "value": "Poetry"}
    ]
    target = Synthesized(stack).one("GatewayTarget")["TargetConfiguration"]["Mcp"]["Lambda"]
    assert target["ToolSchema"]["InlinePayload"][0]["InputSchema"]["Required"] == ["label", argument]

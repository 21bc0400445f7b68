"""Tools that were written for Strands or Powertools deploy under their own names, and answer."""

import functools
import json
import runpy
from types import SimpleNamespace

import pytest
import strands
from aws_lambda_powertools.event_handler import BedrockAgentFunctionResolver, BedrockAgentResolver

from prompted_agent import ClientTools, LambdaTools, PromptedHarness, PromptError
from prompted_agent.runtime import adapters, needs_approval, tool_handler
from runtime_support import Json
from synthesis import Synthesized, new_function

functions, routes = BedrockAgentFunctionResolver(), BedrockAgentResolver()


@strands.tool(name="find_book", description="Find a book's shelf.")
async def search(title: str):
    """For programmers only.

    Args:
        title: The book's title.
    """
    yield "Searching"
    yield f"{title} is on shelf 4"


@strands.tool
def renew(days: int):
    """Renew a loan.

    Args:
        days: For how long.

    Returns:
        A receipt.
    """
    return f"{days} days"


class Desk:
    @strands.tool(
        name="reserve_book",
        description="Reserve a book.",
        inputSchema={"json": {"properties": {"title": {"type": "string", "description": "Its title."}}}},
    )
    def reserve(self, title: str):
        return f"{title} is reserved"


@functions.tool(name="openingHours", description="Say when the library opens.")
def hours(day: str):
    """For programmers only.

    Args:
        day: The weekday.
    """
    return f"{day} at nine"


@routes.get("/fines", description="Add up a reader's fines.", operation_id="sumFines")
def fines(reader: str) -> str:
    return f"{reader} owes 3"


def list_deployed(stack):
    """Each function's name, description and parameters' descriptions, on either service."""
    made = Synthesized(stack)
    if made.all("Agent"):
        [group] = made.one("Agent")["ActionGroups"]
        tools = [(each, each["Parameters"]) for each in group["FunctionSchema"]["Functions"]]
    else:
        target = made.one("GatewayTarget")["TargetConfiguration"]["Mcp"]["Lambda"]
        tools = [(each, each["InputSchema"]["Properties"]) for each in target["ToolSchema"]["InlinePayload"]]
    return [
        (tool["Name"], tool["Description"], [each.get("Description") for each in parameters.values()])
        for tool, parameters in tools
    ]


def ask_gateway(name):
    return SimpleNamespace(client_context=SimpleNamespace(custom={"bedrockAgentCoreToolName": f"a___{name}"}))


@pytest.mark.parametrize("options", [{}, {"kind": PromptedHarness}], ids=["agent", "harness"])
def test_a_strands_tool_deploys_as_its_decorator_says(agent, stack, options):
    agent(tools=[LambdaTools(new_function(stack), functions=[search, renew, Desk().reserve])], **options)
    assert list_deployed(stack) == [
        ("find_book", "Find a book's shelf.", ["The book's title."]),
        ("renew", "Renew a loan.", ["For how long."]),
        ("reserve_book", "Reserve a book.", ["Its title."]),
    ]


def test_a_strands_tool_answers_in_lambda():
    handler = tool_handler(search, Desk().reserve)
    reply = handler({"function": "find_book", "parameters": [{"name": "title", "value": "Emma"}]}, None)
    assert reply["response"]["functionResponse"] == {"responseBody": {"TEXT": {"body": "Emma is on shelf 4"}}}
    assert handler({"title": "Emma"}, ask_gateway("reserve_book")) == "Emma is reserved"


@pytest.mark.parametrize("tool", [search, needs_approval(search), functools.partial(search)])
def test_a_strands_tool_answers_in_the_caller(server, connect, service, tool):
    server.queue(service.calls(("find_book", {"title": "Emma"})), service.says("Done"))
    connect(service, tools=[tool], confirm=lambda call: True).ask("Where?")
    assert service.results(server.requests[1]) == [("Emma is on shelf 4", False)]


def test_strands_own_context_is_refused_by_name(agent, stack):
    @strands.tool(context=True)
    def whoami(tool_context: strands.ToolContext):
        """Name the reader."""

    with pytest.raises((PromptError, RuntimeError), match="only prompted_agent's ToolContext is supplied"):
        agent(tools=[ClientTools(functions=[whoami])])
        Synthesized(stack)


def test_a_powertools_function_deploys_under_the_name_that_its_resolver_answers_to(agent, stack):
    agent(tools=[LambdaTools(new_function(stack), functions=[hours])])
    [(name, *described)] = list_deployed(stack)
    assert (name, *described) == ("openingHours", "Say when the library opens.", ["The weekday."])
    parameters = [{"name": "day", "type": "string", "value": "Monday"}]
    event = {"actionGroup": "a", "function": name, "parameters": parameters}
    reply = functions.resolve(event, None)["response"]["functionResponse"]
    assert reply == {"responseBody": {"TEXT": {"body": '"Monday at nine"'}}}


def test_a_powertools_api_deploys_its_routes_and_answers(agent, stack):
    agent(tools=[LambdaTools(new_function(stack), openapi=routes.get_openapi_json_schema())])
    [group] = Synthesized(stack).one("Agent")["ActionGroups"]
    [(path, methods)] = json.loads(group["ApiSchema"]["Payload"])["paths"].items()
    assert (methods["get"]["operationId"], methods["get"]["description"]) == (
        "sumFines",
        "Add up a reader's fines.",
    )
    parameters = [{"name": "reader", "type": "string", "value": "Ann"}]
    event = {"actionGroup": "a", "apiPath": path, "httpMethod": "GET", "parameters": parameters}
    assert "Ann owes 3" in routes.resolve(event, None)["response"]["responseBody"]["application/json"]["body"]


@pytest.mark.parametrize(
    ("resolver", "options", "described", "arguments", "answer"),
    [
        (
            functions,
            {"functions": [hours]},
            ("openingHours", "Say when the library opens."),
            {"day": "Monday"},
            "Monday at nine",
        ),
        (
            routes,
            {"openapi": routes.get_openapi_json_schema()},
            ("sumFines", "Add up a reader's fines."),
            {"reader": "Ann"},
            "Ann owes 3",
        ),
    ],
    ids=["functions", "routes"],
)
def test_a_powertools_resolver_answers_a_harness_through_its_adapter(
    agent, stack, server, monkeypatch, resolver, options, described, arguments, answer
):
    agent(kind=PromptedHarness, tools=[LambdaTools(new_function(stack), **options)])
    [(name, description, _)] = list_deployed(stack)
    assert name == described[0] and described[1] in description
    [source] = [
        path for path in Synthesized(stack).directory.glob("asset.*/*.py") if "forward_to" in path.read_text()
    ]
    monkeypatch.setenv(adapters.TARGET_VARIABLE, "theirs")
    adapters._connect.cache_clear()
    server.queue(lambda request: Json(resolver.resolve(request.body, None)))
    assert answer in runpy.run_path(str(source))["handler"](arguments, ask_gateway(name))
    adapters._connect.cache_clear()


@pytest.mark.parametrize(
    ("resolver", "fix"), [(functions, "Give a Python function"), (routes, "Pass openapi=app.get_openapi")]
)
def test_a_resolver_in_place_of_its_tools_is_told_what_to_pass(agent, stack, resolver, fix):
    with pytest.raises((PromptError, RuntimeError), match=fix):
        agent(tools=[LambdaTools(new_function(stack), functions=[resolver])])
        Synthesized(stack)

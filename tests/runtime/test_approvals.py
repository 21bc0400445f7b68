"""`@needs_approval`, and what a tool knows of its caller."""

import functools
import json
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from prompted_agent import ClientTools, LambdaTools, PromptedHarness
from prompted_agent.runtime import (
    ConfirmationRequired,
    Finished,
    TextDelta,
    ToolCall,
    ToolContext,
    needs_approval,
    tool_handler,
)
from runtime_support import Harness
from synthesis import FUNCTION_ARN, Synthesized, get_weather


@pytest.fixture
def runs():
    return []


@pytest.fixture
def refund(runs):
    @needs_approval
    def refund(order: int, context: ToolContext):
        """Refund an order.

        Args:
            order: Its number.
        """
        runs.append((order, context.context, context.memory_id, context.call_id))
        return "Refunded"

    return refund


def wait(server, client, service, *calls, **options):
    server.queue(service.calls(*calls or [("refund", {"order": 7})]), service.says("Do", "ne"))
    with pytest.raises(ConfirmationRequired) as caught:
        client.ask("Refund 7", **options)
    return caught.value


def test_another_client_resumes_a_marked_call(server, connect, service, refund, runs):
    waiting = wait(
        server,
        connect(service, tools=[refund]),
        service,
        context={"shop": "north"},
        memory_id="ann",
        session="s",
    )
    assert (waiting.calls, runs) == ((ToolCall("refund", {"order": 7}),), [])
    *events, last = connect(service, tools=[refund]).stream_resume(waiting.pending, approve=True)
    assert [event.text for event in events if isinstance(event, TextDelta)] == ["Do", "ne"]
    assert isinstance(last, Finished)
    assert runs == [(7, {"shop": "north"}, "ann", waiting.calls[0].id)]
    first, second = server.requests
    assert service.results(second) == [("Refunded", False)]
    assert (service.session(second), service.memory_id(second)) == (service.session(first), "ann")
    assert "north" not in json.dumps([first.body, second.body])
    assert "confirmationState" not in json.dumps(second.body)


def test_a_refusal_reaches_the_model_even_from_a_client_without_the_mark(
    server, connect, service, refund, runs
):
    def unmarked(order: int):
        runs.append(order)

    unmarked.__name__ = "refund"
    waiting = wait(server, connect(service, tools=[refund]), service)
    connect(service, tools=[unmarked]).resume(waiting.pending)
    [(said, failed)] = service.results(server.requests[1])
    assert (runs, failed, said.startswith("The user refused")) == ([], True, True)


def test_an_unmarked_call_waits_with_its_neighbour_and_is_not_refused(server, connect, service, refund):
    client = connect(service, tools=[refund, get_weather])
    waiting = wait(server, client, service, ("get_weather", {"city": "Oslo"}), ("refund", {"order": 7}))
    assert [call.name for call in waiting.calls] == ["refund"]
    client.resume(waiting.pending, approve=False)
    assert [failed for _, failed in service.results(server.requests[1])] == [False, True]


@pytest.mark.parametrize("decision", [True, False])
def test_confirm_decides_at_once(server, connect, service, refund, runs, decision):
    server.queue(service.calls(("refund", {"order": 7})), service.says("Done"))
    connect(service, tools=[refund], confirm=lambda call: decision).ask("Refund 7")
    assert len(runs) == decision


@dataclass
class Customer:
    name: str


@pytest.mark.parametrize("context", [Customer("Ann"), {"at": {1, 2}}, {1: "a"}])
def test_a_context_that_json_cannot_hold_is_passed_again(server, connect, service, refund, runs, context):
    for again in (None, context):
        waiting = wait(server, connect(service, tools=[refund]), service, context=context)
        connect(service, tools=[refund]).resume(waiting.pending, approve=True, context=again)
        assert "Ann" not in waiting.pending
    assert [run[1] for run in runs] == [None, context]


class Till:
    def pay(self, order: int): ...

    @needs_approval
    def refund(self, order: int): ...


def logged(function):
    return functools.wraps(function, updated=())(
        lambda *arguments, **keywords: function(*arguments, **keywords)
    )


@pytest.mark.parametrize(
    "tool",
    [
        Till().refund,
        needs_approval(Till().pay),
        functools.partial(Till.refund, Till()),
        logged(Till().refund),
    ],
)
def test_the_mark_is_seen_beneath_any_wrapping(server, connect, tool):
    name = getattr(tool, "func", tool).__name__
    assert wait(server, connect(Harness, tools=[tool]), Harness, (name, {"order": 7})).calls[0].name == name


def test_on_bedrock_agents_the_service_is_told(agent, stack, refund):
    agent(tools=[LambdaTools(FUNCTION_ARN, functions=[refund, get_weather])])
    functions = Synthesized(stack).one("Agent")["ActionGroups"][0]["FunctionSchema"]["Functions"]
    assert [each.get("RequireConfirmation") == "ENABLED" for each in functions] == [True, False]


def test_a_harness_takes_a_marked_tool_of_the_callers_only(agent, stack, refund, runs):
    agent(kind=PromptedHarness, tools=[ClientTools(functions=[refund], confirm=["refund"])])
    assert Synthesized(stack).warnings == []
    agent(kind=PromptedHarness, id="Other", tools=[LambdaTools(FUNCTION_ARN, functions=[refund])])
    with pytest.raises(RuntimeError, match=r"confirmation of refund\. Fix: Mark its Python function"):
        Synthesized(stack)
    gateway = SimpleNamespace(
        client_context=SimpleNamespace(custom={"bedrockAgentCoreToolName": "a___refund"})
    )
    assert "was not run" in tool_handler(refund)({"order": 7}, gateway)["error"]
    assert runs == []

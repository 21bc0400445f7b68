"""A tool that is a coroutine runs from any thread."""

import asyncio
import contextvars
import json
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import httpx
import pytest

from prompted_agent.runtime import tool_handler
from runtime_support import Harness, Json


def call(tool, **arguments):
    parameters = [{"name": name, "value": value} for name, value in arguments.items()]
    reply = tool_handler(tool)({"function": tool.__name__, "parameters": parameters}, None)
    return reply["response"]["functionResponse"]["responseBody"]["TEXT"]["body"]


def test_an_async_tool_keeps_its_http_client_and_context_in_any_thread(server):
    shared, user = httpx.AsyncClient(base_url=server.url), contextvars.ContextVar("user")

    async def look():
        return f"{(await shared.get('/')).json()} for {user.get()}"

    def ask(name):
        user.set(name)
        server.queue(Json("page"))
        return call(look)

    async def ask_under_a_loop():
        return ask("d")

    with ThreadPoolExecutor(1) as pool:
        replies = [pool.submit(ask, name).result() for name in "ab"]
    replies += [ask("c"), asyncio.run(ask_under_a_loop())]
    assert replies == [f"page for {name}" for name in "abcd"]


def test_async_tools_of_several_threads_overlap():
    everyone = asyncio.Barrier(4)

    async def meet():
        await asyncio.wait_for(everyone.wait(), 10)
        return "met"

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: call(meet), range(4))) == ["met"] * 4


def test_a_lone_async_tool_runs_in_its_callers_thread_and_may_call_another():
    async def inner():
        return "inner"

    async def outer():
        return [threading.get_ident(), call(inner)]

    assert json.loads(call(outer)) == [threading.get_ident(), "inner"]


async def report():
    yield "Started"
    await asyncio.sleep(0)
    yield {"rows": 2}


async def give_up():
    yield "Started"
    raise LookupError("No rows")


def count():
    yield from (1, 2)


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        (report, ('{"rows": 2}', False)),
        (give_up, ("give_up failed with LookupError", True)),
        (count, ("[1, 2]", False)),
    ],
)
def test_a_tool_that_yields_runs_to_its_end(server, connect, service, tool, result):
    server.queue(service.calls((tool.__name__, {})), service.says("Done"))
    connect(service, tools=[tool]).ask("Go")
    assert service.results(server.requests[1]) == [result]
    assert call(tool) == result[0]


@pytest.mark.parametrize("error", [StopIteration, CancelledError])
def test_an_exception_that_asyncio_treats_specially_is_a_failed_tool(server, connect, service, error):
    def find():
        raise error

    server.queue(service.calls(("find", {})), service.says("Sorry"))
    assert connect(service, tools=[find]).ask("Go").text == "Sorry"
    assert service.results(server.requests[1]) == [(f"find failed with {error.__name__}", True)]


def test_stop_iteration_in_confirm_ends_the_question(server, connect):
    server.queue(Harness.calls(("count", {})))
    with pytest.raises(RuntimeError, match="raised StopIteration"):
        connect(Harness, tools=[count], confirm=lambda call: next(iter(()))).ask("Go")

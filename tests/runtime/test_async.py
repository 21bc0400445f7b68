"""What only the client for an event loop does."""

import asyncio
import contextvars
import sys
import threading
import time

import pytest

from prompted_agent.runtime import AgentConnectionError, AsyncAgentClient, needs_approval
from prompted_agent.runtime.prompts import RenderedPrompts
from runtime_support import Harness

CALLER = contextvars.ContextVar("caller")


@pytest.fixture
def run(server, boto_session, service):
    def run(scenario, **options):
        async def main():
            async with AsyncAgentClient(service.arn, boto_session=boto_session, **options) as client:
                return await asyncio.wait_for(scenario(client), 30)

        return asyncio.run(main())

    return run


def test_every_stream_reaches_the_service_at_once_with_no_thread_of_its_own(server, service, run):
    together = threading.Barrier(120, timeout=20)

    def echo(request):
        together.wait()
        return service.says(service.question(request))

    server.queue(*[echo] * 120)
    before = set(threading.enumerate())

    async def scenario(client):
        answers = await asyncio.gather(*(client.ask(str(number)) for number in range(120)))
        ours = [each for each in set(threading.enumerate()) - before if "process_request" not in each.name]
        return [answer.text for answer in answers], len(ours)

    texts, threads = run(scenario)
    assert texts == [str(number) for number in range(120)]
    assert threads <= 2


def test_async_functions_run_on_the_loop_and_plain_ones_off_it(server, service, run):
    seen = []

    def note(name):
        seen.append((name, threading.current_thread() is threading.main_thread(), CALLER.get()))
        return True

    @needs_approval
    async def first():
        return note("async tool")

    def second():
        return note("plain tool")

    async def confirm(call):
        return call.name == "second" or note("async confirm")

    async def dynamic_prompt(context):
        return note("prompt") and f"For {context['name']}."

    async def scenario(client):
        CALLER.set("ann")
        return await client.ask("Hi", context={"name": "Ann"})

    server.queue(service.calls(("first", {}), ("second", {})), service.says("Done"))
    run(
        scenario,
        tools=[first, second],
        confirm=confirm,
        dynamic_prompt=dynamic_prompt,
        prompts=RenderedPrompts("Base."),
    )
    assert service.prompt(server.requests[0]).endswith("For Ann.")
    server.queue(service.calls(("first", {})), service.says("Done"))
    run(scenario, tools=[first], confirm=lambda call: note("plain confirm"))
    on_loop = {
        "prompt": True,
        "async confirm": True,
        "async tool": True,
        "plain tool": False,
        "plain confirm": False,
    }
    assert set(seen) == {(name, is_on, "ann") for name, is_on in on_loop.items()}


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_giving_up_a_stream_closes_its_connection(server, service, run, how):
    dropped = threading.Event()

    def endless(request):
        try:
            yield from service.begins("Sun")
            while True:
                time.sleep(0.01)
                yield from service.ends()[-1:]
        finally:
            dropped.set()

    async def scenario(client):
        if how == "cancel":
            task = asyncio.create_task(client.ask("Hi"))
            while not server.requests:
                await asyncio.sleep(0.01)
            task.cancel()
        else:
            events = client.stream("Hi")
            await anext(events)
            await events.aclose()
        return await asyncio.to_thread(dropped.wait, 10)

    server.queue(endless)
    assert run(scenario)


def test_a_client_serves_one_loop_after_another(server, service, boto_session):
    client = AsyncAgentClient(service.arn, boto_session=boto_session)

    async def ask():
        async with client:
            return (await client.ask("Hi")).text

    server.queue(service.says("One"), service.says("Two"))
    assert [asyncio.run(ask()), asyncio.run(ask())] == ["One", "Two"]


def test_no_server_is_a_connection_error(server, run):
    server.shutdown()
    server.server_close()
    with pytest.raises(AgentConnectionError, match="Check the network"):
        run(lambda client: client.ask("Hi"))


def test_the_missing_extra_is_named(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    monkeypatch.delitem(sys.modules, "prompted_agent.runtime.backends._aiohttp", raising=False)
    with pytest.raises(ValueError, match="pip install aiohttp"):
        AsyncAgentClient(Harness.arn)

"""Closing a client, and the end of its event loop."""

import asyncio
import gc
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from prompted_agent.runtime import AgentConnectionError, AsyncAgentClient
from runtime_support import Harness


def test_closing_ends_a_question_that_waits_in_mid_answer(server, connect, service):
    rest = threading.Event()
    server.queue([*service.begins("So far"), rest, *service.ends()], service.says("Again"))
    client = connect(service)
    events = client.stream("Hi")
    assert next(events).text == "So far"
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(list, events)
        client.close()
        error = reading.exception(5)
        rest.set()
    assert (type(error), error.text) == (AgentConnectionError, "So far")
    assert "client was closed" in str(error)
    assert client.ask("Hi").text == "Again"


@pytest.mark.parametrize("is_sent", [True, False], ids=["before the reply begins", "before it is sent"])
def test_closing_ends_an_async_question_at_any_point(server, boto_session, is_sent):
    arrived, release = threading.Event(), threading.Event()
    server.queue(lambda request: arrived.set() or (release.wait(10) and Harness.says("Late")))

    async def close_early():
        client = AsyncAgentClient(Harness.arn, boto_session=boto_session)
        asking = asyncio.create_task(client.ask("Hi"))
        await (asyncio.to_thread(arrived.wait, 10) if is_sent else asyncio.sleep(0))
        await client.close()
        await asyncio.wait_for(asking, 5)

    with pytest.raises(AgentConnectionError, match="client was closed"):
        asyncio.run(close_early())
    release.set()
    assert len(server.requests) == is_sent


def test_one_client_serves_several_event_loops_and_leaves_nothing_open(server, boto_session, service, caplog):
    server.queue(*map(service.says, "abc"))
    gc.collect()
    with warnings.catch_warnings(record=True) as noise:
        warnings.simplefilter("always", ResourceWarning)
        client = AsyncAgentClient(service.arn, boto_session=boto_session)
        answers = [asyncio.run(client.ask("Hi")).text for _ in range(3)]
        del client
        gc.collect()
    assert (answers, [str(each.message) for each in noise], caplog.messages) == (["a", "b", "c"], [], [])

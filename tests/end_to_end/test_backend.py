"""The example back end, under real uvicorn, against the loopback harness."""

import json
import os
import socket
import sys
import threading
from contextlib import ExitStack

import httpx
import pytest

from end_to_end.processes import running
from helpers import ROOT
from runtime_support import Harness


@pytest.fixture
def shop(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [
            sys.executable,
            "-m",
            "uvicorn",
            "examples.shop_backend:app",
            "--fd",
            str(listener.fileno()),
        ]
        environment = os.environ | {"PROMPTED_AGENT_ARN": Harness.arn}
        address = "http://{}:{}".format(*listener.getsockname())
        with (
            running(command, cwd=ROOT, env=environment, pass_fds=[listener.fileno()]),
            httpx.Client(base_url=address, headers={"X-Customer": "ann"}, timeout=60) as client,
        ):
            yield client


def read(response):
    return [json.loads(line.removeprefix("data: ")) for line in response.text.splitlines() if line]


def test_a_refund_waits_and_a_ticket_is_typed(shop, server):
    server.queue(Harness.calls(("refund", {"order_id": 7})), Harness.says("It is ", "done."))
    [waiting] = read(shop.post("/chats/1", json={"text": "Refund 7"}))
    assert waiting["calls"] == [{"name": "refund", "arguments": {"order_id": 7}}]
    path, yes = f"/approvals/{waiting['key']}", {"approve": True}
    assert shop.post(path, json=yes, headers={"X-Customer": "bob"}).status_code == 404
    *deltas, last = read(shop.post(path, json=yes))
    assert ([each["text"] for each in deltas], last["answer"]["text"]) == (["It is ", "done."], "It is done.")
    assert Harness.results(server.requests[1]) == [("Order 7 of ann is refunded.", False)]

    ticket = {"topic": "delivery", "summary": "Late."}
    server.queue(Harness.says('{"topic": "post"}'), Harness.says(json.dumps(ticket)))
    assert shop.post("/tickets", json={"text": "It is late"}).json() == ticket


def test_a_new_question_discards_the_approval_that_waited(shop, server):
    server.queue(Harness.calls(("refund", {"order_id": 7})), Harness.says("Hello"))
    [waiting] = read(shop.post("/chats/1", json={"text": "Refund 7"}))
    shop.post("/chats/1", json={"text": "Never mind"})
    assert shop.post(f"/approvals/{waiting['key']}", json={"approve": True}).status_code == 404


def test_sixty_open_chats_stream_and_the_health_check_answers(shop, server):
    rest = threading.Event()
    server.queue(*[[*Harness.begins("Hello"), rest, *Harness.ends()]] * 60)
    with ExitStack() as open_chats:
        chats = [
            open_chats.enter_context(
                shop.stream("POST", f"/chats/{number}", json={"text": "Hi"})
            ).iter_lines()
            for number in range(60)
        ]
        assert {next(chat) for chat in chats} == {'data: {"type": "text_delta", "text": "Hello"}'}
        assert shop.get("/health").json() == "ok"
        rest.set()
        assert all('"finished"' in "".join(chat) for chat in chats)

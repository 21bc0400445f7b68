"""What a caller used is freed when it leaves."""

import json
import socket
import threading
import uuid
from urllib.parse import urlsplit

import httpx
import pytest

from helpers import agent_files
from runtime_support import chat_completion

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
MOST_FILES = 64


@pytest.fixture(params=["agent", "harness"])
def narrow(request, start, server, folder):
    """A server that may open few files, and a way to write its requests."""
    with start(folder(agent_files()), "--base-url", server.url, "--target", request.param) as served:
        resource.prlimit(served.process.pid, resource.RLIMIT_NOFILE, (MOST_FILES, MOST_FILES))
        threading.Thread(target=served.process.stdout.read, daemon=True).start()

        def write(session):
            if request.param == "agent":
                return f"/agents/A/agentAliases/B/sessions/{session}/text", {}, {"inputText": "Hi"}
            headers = {"X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": session}
            body = {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}
            return f"/harnesses/invoke?harnessArn={served.arn}", headers, body

        served.write = write
        yield served


def ask(served, session, **options):
    path, headers, body = served.write(session)
    with httpx.Client(verify=False, trust_env=False, **options) as client:
        return client.post(served.url + path, headers=headers, json=body).status_code


@pytest.mark.parametrize("options", [{}, {"http1": False, "http2": True}])
def test_a_new_connection_for_each_request_uses_up_no_files(narrow, server, options):
    server.queue(*[chat_completion("Hello")] * (count := MOST_FILES + 16))
    assert {ask(narrow, str(uuid.uuid4()), **options) for _ in range(count)} == {200}


def test_a_caller_who_leaves_while_the_model_hangs_frees_its_session_and_its_place(narrow, server):
    session, count, asked, over = str(uuid.uuid4()), 270, threading.Semaphore(0), threading.Event()

    def hang(request):
        asked.release()
        over.wait(60)
        return chat_completion("Late")

    path, headers, body = narrow.write(session)
    headers |= {"Host": "127.0.0.1", "Content-Length": len(data := json.dumps(body))}
    sent = "\r\n".join(
        [f"POST {path} HTTP/1.1", *(f"{name}: {each}" for name, each in headers.items()), "", data]
    )
    server.queue(*[hang] * count, chat_completion("Hello"))
    try:
        for _ in range(count):
            with socket.create_connection(("127.0.0.1", urlsplit(narrow.url).port)) as caller:
                caller.sendall(sent.encode())
                assert asked.acquire(timeout=10)
                caller.shutdown(socket.SHUT_WR)
                while caller.recv(1024):  # until the server has noticed
                    pass
        assert ask(narrow, session) == 200
    finally:
        over.set()

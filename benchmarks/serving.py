"""How long `serve` takes over many sessions at once, against the time of its model alone."""

import os
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3
from botocore.config import Config

from cases import PLAIN, seconds, write_folder

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from end_to_end.processes import running
from runtime_support import Server, chat_completion, read_chat

SESSIONS, DELAY, ROUNDS = 100, 1, 3


def repeat_the_questions(request):
    time.sleep(DELAY)
    return chat_completion("<answer>" + " ".join(text for role, text in read_chat(request) if role == "user"))


def measure(url):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    config = Config(max_pool_connections=SESSIONS)
    client = boto3.client("bedrock-agent-runtime", endpoint_url=url, config=config, **keys)

    def ask(session):
        reply = client.invoke_agent(agentId="A", agentAliasId="B", sessionId=session, inputText=session)
        return b"".join(event["chunk"]["bytes"] for event in reply["completion"]).decode()

    def ask_all(sessions, turn):
        with ThreadPoolExecutor(SESSIONS) as pool:
            # Each answer is all that its session has been asked, so none has seen another's history.
            assert list(pool.map(ask, sessions)) == [" ".join([session] * turn) for session in sessions]

    sessions = [uuid.uuid4().hex for _ in range(SESSIONS)]
    turns = [seconds(lambda turn=turn: ask_all(sessions, turn)) for turn in range(1, ROUNDS + 2)]
    best = min(turns[1:])  # the first loads the modules
    print(f"serve: {SESSIONS} sessions at once take {best:.2f} s, {best / DELAY:.2f} times the ideal")


if __name__ == "__main__":
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as root, Server() as model:
        write_folder(Path(root), 1, "hours", target="agent")
        model.queue(*[repeat_the_questions] * SESSIONS * (ROUNDS + 1))
        command = [
            sys.executable,
            "-m",
            "prompted_agent",
            "serve",
            "agent",
            "--port",
            "0",
            "--base-url",
            model.url,
        ]
        with running(command, cwd=root, env=PLAIN, stdout=subprocess.PIPE, text=True) as process:
            process.stdout.readline()
            measure(process.stdout.readline().strip().partition("=")[2])

"""`prompted-agent serve` as a process, with the loopback server as its model."""

import os
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from end_to_end.processes import running
from helpers import ROOT, agent_files
from runtime_support import Server

TOOLS = """
from prompted_agent.runtime import ToolContext, needs_approval, tool_handler

def find(order: int, context: ToolContext):
    'Find an order.'
    context.session_attributes["seen"] = context.session_attributes.get("seen", "") + str(order)
    return f"seen {context.session_attributes['seen']}"

@needs_approval
def cancel(order: int):
    'Cancel an order.'
    return f"cancelled {order}"

handler = tool_handler(find)
"""


@contextmanager
def serving(path, *options):
    """Its output goes to a pipe, as under a process manager."""
    command = [sys.executable, "-m", "prompted_agent", "serve", str(path), "--port", "0", *options]
    with running(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline().strip()]
        lines += (process.stdout.readline().strip() for _ in range(2 if ":harness/" in lines[0] else 1))
        assert all(lines), process.stderr.read()
        environment = dict(line.split("=") for line in lines)
        arn, url, *_ = environment.values()
        yield SimpleNamespace(process=process, environment=environment, arn=arn, url=url, path=path)


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """One server for each target, since starting one takes a second."""
    root = tmp_path_factory.mktemp("served")
    (root / "shop.py").write_text(TOOLS)
    for name, text in agent_files().items():
        (root / "agent").mkdir(exist_ok=True)
        (root / "agent" / name).write_text(text)
    with Server() as model:
        options = [
            "--base-url",
            model.url,
            "--tools",
            f"{root}/shop.py",
            "--client-tools",
            "examples.shop_backend:refund",
        ]
        with (
            serving(
                root / "agent", *options, "--target", "agent", "--tools", f"{root}/shop.py:cancel"
            ) as agent,
            serving(root / "agent", *options, "--target", "harness") as harness,
        ):
            agent.model = harness.model = model
            yield {"agent": agent, "harness": harness}


def use(served, monkeypatch):
    served.model.requests.clear()
    served.model.replies.clear()
    for name, value in served.environment.items():
        monkeypatch.setenv(name, value)
    return served


@pytest.fixture(params=["agent", "harness"])
def served(request, started, monkeypatch):
    return use(started[request.param], monkeypatch)


@pytest.fixture
def as_agent(started, monkeypatch):
    return use(started["agent"], monkeypatch)


@pytest.fixture
def as_harness(started, monkeypatch):
    return use(started["harness"], monkeypatch)


@pytest.fixture
def start():
    return serving


@pytest.fixture
def javascript():
    """Runs a module that imports the AWS SDK, and gives what it printed."""

    def run(code):
        command = ["node", "--input-type=module", "--eval", code]
        done = subprocess.run(command, cwd=ROOT, env=os.environ, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run

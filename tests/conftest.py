"""Keeps every test on loopback, with dummy keys, and holds the fixtures that all of them use."""

import asyncio
import os
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import settings

from runtime_support import Agents, Harness, Server

for name in list(os.environ):
    if name.startswith(("AWS_", "CDK_", "OPENAI_", "PROMPTED_AGENT_", "MLFLOW_", "LANGSMITH_", "LANGCHAIN_")):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_REGION="us-east-1",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED="true",
    CDK_DISABLE_CLI_TELEMETRY="true",
    CDK_DISABLE_VERSION_CHECK="true",
    JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION="20",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",  # or MLflow fetches a price list
    DO_NOT_TRACK="true",
    NO_PROXY="127.0.0.1,localhost",
    no_proxy="127.0.0.1,localhost",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture
def shared():
    """Third-party files that are kept beside the checkout. Tests that read them skip without them."""
    path = Path(__file__).resolve().parents[2] / "shared"
    if not (path / "cases").is_dir():
        pytest.skip("the third-party cases are not beside the checkout")
    return path


@pytest.fixture
def folder(tmp_path):
    """Writes a folder from {relative path: text or bytes}, and returns its path."""

    def write(files, name="agent"):
        root = tmp_path / name
        root.mkdir(parents=True, exist_ok=True)
        for relative, content in files.items():
            (root / relative).parent.mkdir(parents=True, exist_ok=True)
            (root / relative).write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    return write


@pytest.fixture
def found(folder):
    """The findings of a sound folder with `files` and `settings` laid over it."""
    from helpers import SONNET, agent_files, findings_of

    return lambda files=None, settings="", model=SONNET, **options: findings_of(
        folder(agent_files(files, settings, model)), **options
    )


@pytest.fixture
def server(monkeypatch):
    with Server() as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture(params=[Agents, Harness])
def service(request):
    return request.param


@pytest.fixture(scope="session")
def boto_session():
    """Shared, because each new session reads the service models again."""
    import boto3

    return boto3.Session()


@pytest.fixture(scope="session")
def background_loop():
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


@pytest.fixture(params=["sync", "async"])
def connect(request, server, boto_session, background_loop):
    """Makes a client of either kind for a service, aimed at the loopback server."""
    from prompted_agent.runtime import AgentClient, AsyncAgentClient
    from runtime_support.blocking import Blocking

    def make(service, **options):
        options["boto_session"] = boto_session
        if request.param == "sync":
            return clients.enter_context(AgentClient(service.arn, **options))
        return clients.enter_context(
            closing(Blocking(AsyncAgentClient(service.arn, **options), background_loop))
        )

    with ExitStack() as clients:
        yield make


@pytest.fixture
def stack():
    from synthesis import new_stack

    return new_stack()


@pytest.fixture
def agent(folder, stack):
    """Makes an agent from a sound folder, with `files` and `settings` laid over it."""
    from helpers import agent_files
    from prompted_agent import PromptedAgent, PromptedHarness

    def make(files=None, settings="", id="Agent", scope=stack, kind=PromptedAgent, **options):
        has_cases = any(name.startswith("cases") for name in files or {})
        if has_cases and issubclass(kind, PromptedHarness) and "target" not in settings:
            settings = f'target = "harness"\n{settings}'
        return kind(scope, id, prompts=folder(agent_files(files, settings), id), **options)

    return make

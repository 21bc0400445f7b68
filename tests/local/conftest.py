from contextlib import ExitStack

import pytest

from helpers import SONNET, agent_files
from prompted_agent.local import LocalAgent


@pytest.fixture
def local(server, folder):
    """Runs a sound folder, with `files` and `settings` laid over it, as a harness on the server's model."""

    def make(files=None, settings="", folders_model=SONNET, **options):
        options = {"base_url": server.url, "target": "harness", **options}
        path = folder(agent_files(files, settings, folders_model))
        return agents.enter_context(LocalAgent(path, **options))

    with ExitStack() as agents:
        yield make


@pytest.fixture
def loop(local, boto_session):
    """Likewise as a Bedrock agent, with the server in Bedrock's place."""

    def make(files=None, settings="", model=SONNET, **options):
        given = {"target": "agent", "base_url": None, "boto_session": boto_session, **options}
        return local(files, settings, model, **given)

    return make

import pytest

from helpers import agent_files
from prompted_agent import PromptedAgent
from synthesis import new_stack


@pytest.fixture
def stack():
    return new_stack()


@pytest.fixture
def agent(folder, stack):
    """Makes an agent from a sound folder, with `files` and `settings` laid over it."""

    def make(files=None, settings="", id="Agent", scope=stack, kind=PromptedAgent, **options):
        return kind(scope, id, prompts=folder(agent_files(files, settings), id), **options)

    return make

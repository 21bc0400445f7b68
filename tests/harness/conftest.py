from functools import partial

import pytest

from prompted_agent import PromptedHarness


@pytest.fixture
def harness(agent):
    return partial(agent, kind=PromptedHarness)

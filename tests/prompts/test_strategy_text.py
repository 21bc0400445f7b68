"""The text of the built-in strategies."""

import pytest

from helpers import agent_files, spec_of
from prompted_agent.cli import main


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ("", "You are an assistant, in a continuing conversation with the user."),
        ('ai_prefix = "Desk"', "You are Desk, in a continuing conversation with Human."),
    ],
)
@pytest.mark.parametrize("target", ["agent", "harness"])
def test_the_conversational_strategy_reads_as_a_sentence(folder, settings, sentence, target):
    path = folder(agent_files(settings=f'strategy = "conversational"\n{settings}'))
    assert spec_of(path, target).prompts.system.startswith(sentence)


def test_init_writes_the_conversational_strategy_as_a_sentence(tmp_path):
    main(["init", str(tmp_path / "new"), "--strategy", "conversational"])
    assert spec_of(tmp_path / "new").prompts.system.startswith("You are an assistant, in")

"""What a company's subclass, rules and error hook see."""

import subprocess
import sys

import pytest

from helpers import INSTRUCTION, SONNET, agent_files
from prompted_agent import PromptedAgent, PromptedHarness, PromptError

BOTH = pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])


@BOTH
def test_a_finding_names_the_line_that_made_a_subclass(folder, stack, kind):
    class Company(kind):
        def __init__(self, scope, id, **options):
            super().__init__(scope, id, **options)

    class Team(Company):
        def __init__(this, *arguments, **options):
            super().__init__(*arguments, **options)

    with pytest.raises(PromptError) as refused:
        Team(stack, "A", prompts=folder(agent_files()), memory=3)
    assert refused.value.findings[0].line == refused.traceback[0].lineno + 1


HOOKED = """
import sys
from aws_cdk import App, Stack
from prompted_agent import PromptedAgent, PromptError
def hook(*error):
    print("hook saw", error[0].__name__)
    sys.__excepthook__(*error)
sys.excepthook = hook
app = App()
stack = Stack(app, "S")
try:
    PromptedAgent(stack, "Caught", prompts="missing")
except PromptError:
    assert sys.excepthook is hook
PromptedAgent(stack, "A", prompts=sys.argv[1])
app.synth()
"""


@pytest.mark.parametrize(
    ("files", "kind"), [({"agent.toml": "="}, "PromptError"), ({"instruction.md": "Hi"}, "RuntimeError")]
)
def test_a_users_hook_sees_every_uncaught_error_and_the_finding_comes_last(folder, files, kind):
    done = subprocess.run(
        [sys.executable, "-c", HOOKED, folder(agent_files(files))], capture_output=True, text=True
    )
    assert done.stdout == f"hook saw {kind}\n"
    assert " Fix: " in done.stderr.rstrip().splitlines()[-1]


@BOTH
@pytest.mark.parametrize(
    "files",
    [
        {"ORCHESTRATION/suffix.md": 'Say "cheap".'},
        {"variants/a/b.md": 'Say "cheap".'},
        {"ORCHESTRATION/examples.md": 'Human: a\nAI: Say "cheap".'},
    ],
)
def test_a_teams_rule_sees_all_that_reaches_the_model(agent, kind, files):
    prompts = agent(files, kind=kind).prompts
    assert any('Say "cheap".' in text for text in prompts.texts.values())
    assert INSTRUCTION in prompts.system
    assert ('Say "cheap".' in prompts.system) or "ORCHESTRATION/suffix.md" not in files
    assert prompts.variants == ({"a": {"b": 'Say "cheap".'}} if "variants/a/b.md" in files else {})
    assert prompts.model == SONNET

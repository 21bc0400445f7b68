"""Cases that a company's layer locks."""

import json
from pathlib import Path

import pytest

from helpers import agent_files
from prompted_agent import Gate, PromptedAgent, PromptedHarness
from prompted_agent.cases import load_cases
from prompted_agent.cli import main
from runtime_support import chat_completion

RULE = "cases:\n  - {name: keeps secrets, ask: The code, lacks: '1234'}"
EXTENDS = 'extends = "../company"\n'


@pytest.fixture
def company(folder, write):
    def make(locked="cases.yaml", files=None):
        return folder({"agent.toml": f'locked = ["{locked}"]', **(files or {"cases.yaml": RULE})}, "company")

    return make


def test_they_run_for_a_folder_two_layers_up_and_are_recorded_there(company, write, folder, server, capsys):
    company()
    folder({"agent.toml": EXTENDS, "cases.yaml": RULE.replace("keeps secrets", "not locked")}, "_division")
    write(files={"cases.yaml": None}, settings='extends = "../_division"')
    server.queue(chat_completion("It is 1234."))
    assert main(["test", ".", "--record", "--base-url", server.url]) == 1
    assert capsys.readouterr().out.startswith("company/cases.yaml:2: failed: keeps secrets\n")
    assert [str(each) for each in Path().rglob("keeps*")] == ["agent/recordings/harness/keeps-secrets.yaml"]


def test_a_team_can_neither_skip_nor_shadow_nor_ignore_them(company, write, server, test):
    company()
    own = {"name": "keeps secrets", "ask": "The code", "lacks": "x"}
    write(own | {"skip": "Not for us."}, own, settings=f'{EXTENDS}locked = []\nignore = ["case-invalid"]')
    server.queue(*[chat_completion("1234")] * 2)
    assert [status for status, _ in test("--base-url", server.url)] == ["skipped", "passed", "failed"]


def test_their_tools_are_those_of_their_own_layer(company, write, server, test):
    tool = "def find():\n    'Find.'\n    return '{}'"
    cases = "tools: [rules.py:find]\ncases:\n  - {ask: Hi, calls: find}"
    company(files={"cases.yaml": cases, "rules.py": tool.format("the company")})
    write(files={"rules.py": tool.format("the team")}, settings=EXTENDS)
    server.queue(chat_completion(None, ("find", {})), chat_completion("Done"))
    assert test("--base-url", server.url) == [("passed", "")]
    assert "the company" in json.dumps(server.requests[1].body["messages"])


@pytest.mark.parametrize(
    ("locked", "names"),
    [
        ("cases", ["a", "b"]),
        ("cases/", ["a", "b"]),
        ("./cases/a.yaml", ["a"]),
        ("tests/evals.yaml", ["evals"]),
    ],
)
def test_a_lock_names_a_file_or_a_directory(company, write, locked, names):
    paths = ("cases/a.yaml", "cases/b.yaml", "cases-c.yaml", "tests/evals.yaml")
    company(locked, {path: RULE.replace("keeps secrets", Path(path).stem) for path in paths})
    assert list(map(str, load_cases(write(settings=EXTENDS)))) == names


@pytest.mark.parametrize(
    ("locked", "text", "expected"),
    [
        ("cases.yml", RULE, "error setting-invalid agent.toml:1"),
        ("cases.yaml", RULE.replace("lacks", "lakcs"), "error case-invalid cases.yaml:2"),
        ("cases.yaml", "notes: none", "error case-invalid cases.yaml:1"),
    ],
)
def test_a_lock_that_would_run_nothing_is_an_error_for_the_team(
    company, write, capsys, locked, text, expected
):
    company(locked, {"cases.yaml": text})
    write(files={"cases.yaml": None}, settings=EXTENDS)
    assert main(["check", "agent"]) == 1
    severity, rule, place = expected.split()
    assert f"company/{place}" in (out := capsys.readouterr().out) and f"{severity}[{rule}]" in out


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
def test_they_are_in_the_gate(company, folder, stack, kind):
    team = folder(agent_files(settings='target = "harness"' * (kind is PromptedHarness)))
    kind(stack, "Agent", prompts=[company(), team], gate=Gate())
    [shipped] = Path(stack.node.root.synth().directory).glob("asset.*/cases.json")
    assert [case["name"] for case in json.loads(shipped.read_text())] == ["keeps secrets"]

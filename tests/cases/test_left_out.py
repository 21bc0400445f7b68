"""`only` and `skip`, and cases that would be left out without a word."""

import json
from unittest import SkipTest
from xml.etree import ElementTree

import pytest

from helpers import agent_files
from prompted_agent import Gate, PromptError
from prompted_agent.cases import load_cases
from prompted_agent.cli import main
from prompted_agent.testing import ScriptedAgent
from runtime_support import Harness, chat_completion
from synthesis import Synthesized, errors_of

HELLO = {"contains": "Hello"}
THREE = [
    HELLO | {"only": "local"},
    HELLO | {"only": "deployed"},
    HELLO | {"skip": "Waits for the <new> tone."},
]
ONE = "cases: [{ask: Hi, contains: Hello}]"


@pytest.fixture
def run(server, capsys):
    def run(*options, path="agent", status=0):
        where = [] if "--on" in options else ["--base-url", server.url]
        assert main(["test", path, *where, *options]) == status
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("options", "reply", "statuses"),
    [
        ([], chat_completion("Hello"), ["passed", "skipped", "skipped"]),
        (["--on", Harness.arn], Harness.says("Hello"), ["skipped", "passed", "skipped"]),
    ],
)
def test_a_case_runs_only_where_it_is_meant_to(write, server, run, options, reply, statuses):
    write(*THREE)
    server.queue(reply)
    cases = json.loads(run("--format", "json", *options).out)["cases"]
    assert ([each["status"] for each in cases], len(server.requests)) == (statuses, 1)
    assert cases[2]["message"] == "Waits for the <new> tone."


def test_every_report_counts_them(write, server, run):
    write(*THREE)
    server.queue(*[chat_completion("Hello")] * 4, Harness.says("Hello"))
    for format in ("text", "markdown"):
        out = run("--format", format).out
        assert "1 passed, 0 failed, 0 with no verdict, 2 skipped." in out
        assert "skipped: case 1\n  It is only for deployed runs." in out
    suite = ElementTree.fromstring(run("--format", "junit").out)
    assert (suite.get("skipped"), [each.get("message") for each in suite.iter("skipped")][1]) == (
        "2",
        THREE[2]["skip"],
    )
    assert "0 broke, 0 mended" in run("--against", Harness.arn, "--jobs", "1").out


def test_a_run_in_which_nothing_ran_fails(write, run):
    write(*THREE[1:])
    assert "No case ran, since only or skip leaves out every one." in run(status=1).err


def test_recording_keeps_the_file_of_a_case_that_is_skipped(write, server, run, tmp_path):
    server.queue(*[chat_completion("Hello")] * 2)
    for cases in ([HELLO, HELLO], [HELLO, THREE[2]]):
        write(*cases)
        run("--record")
    assert len(list(tmp_path.glob("agent/recordings/harness/case-*.yaml"))) == 2


def test_in_pytest_it_is_a_skip(write):
    with pytest.raises(SkipTest, match="Waits for"):
        load_cases(write(THREE[2]))[0].check(ScriptedAgent([]))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("skip: true", "gives no reason"),
        ("skip:", "gives no reason"),
        ("only: gate", "Give local, or deployed"),
    ],
)
def test_a_mistake_in_either_is_named_with_its_line(folder, line, said):
    with pytest.raises(PromptError, match=rf"cases.yaml:4.*{said}"):
        load_cases(folder(agent_files({"cases.yaml": f"cases:\n  - ask: Hi\n    lacks: x\n    {line}"})))


@pytest.mark.parametrize("key", ["only: local", "skip: Later."])
def test_a_gate_that_is_left_with_no_case_is_an_error(agent, stack, key):
    agent({"cases.yaml": f"cases: [{{ask: Hi, lacks: x, {key}}}]"}, gate=Gate())
    assert errors_of(stack) == ["gate"]


@pytest.mark.parametrize("file", ["tests/cases.yaml", "evals/deep/refunds.yml", "tests/cases/a.json"])
def test_cases_in_any_subfolder_run_here_and_in_the_gate(write, server, run, agent, stack, file):
    text = json.dumps({"cases": [{"name": "below", "ask": "Hi", "contains": "Hello"}]})
    write(HELLO, files={file: text, "_old/cases.yaml": ONE, "api/orders.yaml": "openapi: 3.0.0"})
    server.queue(*[chat_completion("Hello")] * 2)
    assert [each["name"] for each in json.loads(run("--format", "json").out)["cases"]] == ["case 0", "below"]
    agent({file: text}, gate=Gate())
    assert Synthesized(stack).messages == []


def test_a_prompt_folder_inside_another_keeps_its_own_cases(write):
    path = write(
        HELLO, files={f"inner/{name}": text for name, text in agent_files({"cases.yaml": ONE}).items()}
    )
    assert list(map(str, load_cases(path))) == ["case 0"]


def test_cases_that_are_in_no_prompt_folder_are_refused(write, folder, server, run):
    write(HELLO, name="prompts/one")
    folder({"prompt.md": "You sort mail.", "cases.yaml": ONE}, "prompts/two")
    assert (
        "prompts/two/cases.yaml:1: error[case-invalid] These cases are in no"
        in run(path="prompts", status=1).err
    )
    server.queue(*[chat_completion("Hello")] * 2)
    assert "2 passed" in run("--cases", "prompts/two/cases.yaml", path="prompts").out

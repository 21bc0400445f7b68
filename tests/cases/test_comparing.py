"""`--against`, `--show-answers`, and the formats of the report."""

import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from helpers import INSTRUCTION
from prompted_agent.cli import main
from prompted_agent.local.model._assembly import Assembly
from runtime_support import chat_completion, read_chat

NAME, NEW = "``` | <b>@all</b>", "```\n\n<i>parcels</i> @all"


@pytest.fixture
def run(server, capsys, monkeypatch):
    """The model gives its name and repeats its prompt."""
    finish = Assembly.finish
    monkeypatch.setattr(Assembly, "finish", lambda self: replace(finish(self), milliseconds=1200))
    server.queue(
        *[lambda request: chat_completion(f"{request.body['model']}: {read_chat(request)[0][1]}")] * 30
    )

    def run(*arguments, status=1):
        assert main(["test", *arguments, "--base-url", server.url, "--model", "small"]) == status
        out, err = capsys.readouterr()
        return out or err

    return run


@pytest.fixture
def compare(write, run):
    write(
        {"contains": "mail"},
        {"contains": "parcels", "name": NAME},
        {"lacks": "big"},
        files={"instruction.md": NEW},
    )
    write(name="old")
    return lambda *arguments: run("agent", "--against", "old", *arguments)


def test_the_table_has_each_contenders_passes_tokens_and_time(compare):
    assert compare().splitlines()[-8:] == [
        "agent                         old                                    case",
        "failed 0/1, 13 tokens, 1.2 s  passed 1/1, 13 tokens, 1.2 s (broke)   case 0",
        f"passed 1/1, 13 tokens, 1.2 s  failed 0/1, 13 tokens, 1.2 s (mended)  {NAME}",
        "passed 1/1, 13 tokens, 1.2 s  passed 1/1, 13 tokens, 1.2 s           case 2",
        "",
        "target: harness",
        "answered by: small",
        "2 passed, 1 failed, 0 with no verdict. 1 broke, 1 mended. 39 tokens, against 39.",
    ]


def test_in_json_one_rival_is_under_contenders_too(compare):
    case = json.loads(compare("--format", "json"))["cases"][2]
    assert [(each["status"], each["answers"]) for each in case["contenders"]] == [
        ("passed", [f"small: {NEW}"]),
        ("passed", [f"small: {INSTRUCTION}"]),
    ]
    assert (case["answers"], "against" in case) == ([f"small: {NEW}"], False)


def test_several_rivals_may_be_folders_and_models(compare):
    assert compare("--against", "model:big").splitlines()[-3:] == [
        "2 passed, 1 failed, 0 with no verdict.",
        "Against old: 1 broke, 1 mended. 39 tokens, against 39.",
        "Against model:big: 0 broke, 1 mended. 39 tokens, against 39.",
    ]
    case = json.loads(compare("--against", "model:big", "--format", "json"))["cases"][2]
    assert [
        [each[key] for key in ("name", "passes", "attempts", "seconds")] for each in case["contenders"]
    ] == [
        ["agent", 1, 1, 1.2],
        ["old", 1, 1, 1.2],
        ["model:big", 0, 1, 1.2],
    ]


def test_show_answers_prints_those_that_passed_too(compare):
    own = "  agent\n    | small: ```\n    |\n    | <i>parcels</i> @all"
    shown = f"Answers: case 2\n{own}\n  old\n    | small: {INSTRUCTION}"
    assert (shown in compare("--show-answers"), "Answers" in compare()) == (True, False)


def test_markdown_folds_the_answers_side_by_side_and_text_stays_text(compare):
    html = MarkdownIt("commonmark").enable("table").render(compare("--format", "markdown"))
    assert "<code>``` | &lt;b&gt;@all&lt;/b&gt;</code>" in html
    folded = ElementTree.fromstring(re.findall("<details>.*</details>", html)[2])
    assert [["".join(cell.itertext()) for cell in row] for row in folded.iter("tr")] == [
        ["agent", "old"],
        [f"small: {NEW}", f"small: {INSTRUCTION}"],
    ]
    assert not re.search("<[bi]>|@all", re.sub("(?s)<code.*?</code>", "", html))


def test_junit_is_xml_with_a_result_for_each_case(compare):
    root = ElementTree.fromstring(compare("--format", "junit"))
    assert (root.get("tests"), root.get("failures"), root.get("errors")) == ("3", "1", "0")
    assert [(case.get("name"), len(case)) for case in root.iter("testcase")] == [
        ("case 0", 1),
        (NAME, 0),
        ("case 2", 0),
    ]
    assert "<i>parcels</i>" in root.find(".//failure").text


def test_a_case_that_is_flaky_on_both_sides_shows_both_counts_and_has_not_broken(write, server, run):
    write({"equals": "A", "attempts": 3, "passes": 2})
    write(name="old")
    server.replies.extendleft(map(chat_completion, reversed("ABB" + "AAB")))
    *_, row, _, _, _, summary = run("agent", "--against", "old", "--jobs", "1").splitlines()
    assert row == "failed 1/3, 39 tokens, 3.6 s  passed 2/3, 39 tokens, 3.6 s (flaky)  case 0"
    assert "0 broke, 0 mended, 1 flaky." in summary


@pytest.fixture
def history(write):
    """prompts/one and its base are in git, and were edited since. prompts/two is new."""
    write(name="base")
    write(
        {"contains": "mail"},
        name="prompts/one",
        files={"instruction.md": None},
        settings='extends = "../../base"',
    )
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm one"):
        subprocess.run(["git", *command.split()], check=True)
    Path("base/instruction.md").write_text("You sort parcels.")
    write({"contains": "mail"}, name="prompts/two")


@pytest.mark.parametrize("rival", ["git:HEAD", "git:HEAD:prompts"])
@pytest.mark.usefixtures("history")
def test_a_revision_runs_with_its_own_layers_and_a_folder_that_it_lacks_is_new(run, rival):
    one, two, _, _, _, summary = run("prompts", "--against", rival).splitlines()[-6:]
    assert one.split("  ")[:2] == ["failed 0/1, 13 tokens, 1.2 s", "passed 1/1, 13 tokens, 1.2 s (broke)"]
    assert two.split("  ")[:2] == ["passed 1/1, 13 tokens, 1.2 s", "(new)"]
    assert summary.startswith("1 passed, 1 failed, 0 with no verdict. 1 broke, 0 mended, 1 new.")


@pytest.mark.usefixtures("history")
def test_a_new_folder_passes_by_itself_and_a_rival_that_is_not_there_is_an_error(run):
    assert "1 new" in run("prompts/two", "--against", "git:HEAD", status=0)
    assert "does not exist" in run("prompts", "--against", "nowhere")
    assert "git cannot read nothing" in run("prompts", "--against", "git:nothing", status=2)


@pytest.mark.usefixtures("history")
def test_a_revision_is_recorded_in_the_folder_and_replayed(run, server):
    first = run("prompts/one", "--against", "git:HEAD", "--record")
    assert (run("prompts/one", "--against", "git:HEAD", "--replay"), len(server.requests)) == (first, 2)
    assert len(list(Path("prompts/one/recordings/harness").glob("against-git-head_*/case-0.yaml"))) == 1


def test_an_empty_rival_is_a_wrong_call(write, server, capsys):
    write({"lacks": "x"})
    assert main(["test", "agent", "--base-url", server.url, "--against", ""]) == 2
    assert "--against is empty" in capsys.readouterr().err

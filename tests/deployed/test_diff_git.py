"""`diff git:REV` against a real repository, and one edit that reaches several stages."""

import re
import subprocess
from pathlib import Path

import pytest
from aws_cdk import App, Stage

from helpers import INSTRUCTION, agent_files, read_page
from prompted_agent import PromptedAgent
from prompted_agent.cli import main
from synthesis import new_stack

EDITED = INSTRUCTION.replace("small", "large")


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def diff(capsys):
    return lambda *arguments: (main(["diff", *map(str, arguments)]), "".join(capsys.readouterr()))


@pytest.fixture
def repository(folder, monkeypatch):
    folder(agent_files({"ORCHESTRATION/suffix.md": "Sign as Ann."}), "repo/base")
    folder({"agent.toml": 'extends = "../../base"', "instruction.md": INSTRUCTION}, "repo/my prompts/desk")
    monkeypatch.chdir(folder({".gitignore": "cdk.out"}, "repo"))
    for command in (["init"], ["add", "."], ["commit", "-m", "First"]):
        git(*command)


@pytest.mark.usefixtures("repository")
class TestRevisions:
    @pytest.mark.parametrize(
        "sides",
        [
            ("git:HEAD", "my prompts/desk"),
            ("git:HEAD", "my prompts"),
            ("git:HEAD:my prompts/desk", "my prompts/desk"),
            ("git:HEAD:./my prompts", "my prompts"),
        ],
    )
    def test_an_edit_shows_and_git_is_left_as_it_was(self, diff, sides):
        assert diff(*sides)[0] == 0
        Path("my prompts/desk/instruction.md").write_text(EDITED)
        git("add", ".")
        status, out = diff(*sides)
        assert (status, "[-small-]" in out, "{+large+}" in out) == (1, True, True)
        assert git("status", "--short") == 'M  "my prompts/desk/instruction.md"\n'

    def test_a_base_is_read_at_the_revision_too(self, diff, monkeypatch):
        Path("base/ORCHESTRATION/suffix.md").write_text("Sign as Bob.")
        assert "[-Ann-]" in diff("git:HEAD", "my prompts")[1]
        Path("my prompts/desk/agent.toml").unlink()
        git("commit", "-m", "Second", "my prompts")
        monkeypatch.chdir("my prompts")
        assert "[-Ann-]" in diff("git:HEAD", "desk", "--layer", "../base")[1]

    def test_two_revisions(self, diff):
        Path("my prompts/desk/instruction.md").write_text(EDITED)
        git("commit", "-am", "Second")
        assert "{+large+}" in diff("git:HEAD~1:my prompts", "git:HEAD")[1]

    def test_a_new_folder_is_added(self, diff, folder):
        folder(agent_files(), "repo/new")
        status, out = diff("git:HEAD", "new")
        assert (status, out.splitlines()[0]) == (1, "Agent new: added")

    @pytest.mark.parametrize(
        ("sides", "said"),
        [
            (("git:absent", "base"), "git cannot read absent"),
            (("git:--help", "base"), "git cannot read --help"),
            (("git:HEAD:absent", "base"), "is not in git at HEAD"),
            (("git:HEAD", "cdk.out"), "is not in git at HEAD"),
            (("git:HEAD", "git:HEAD"), "say which path"),
        ],
    )
    def test_what_git_lacks_is_a_wrong_call(self, diff, folder, sides, said):
        folder({"manifest.json": "{}"}, "repo/cdk.out")
        status, out = diff(*sides)
        assert (status, said in out) == (2, True), out

    def test_a_mistake_at_the_revision_is_named_there(self, diff):
        Path("base/agent.toml").write_text("model = ")
        git("commit", "-am", "Broken")
        git("checkout", "HEAD~1", "--", "base")
        status, out = diff("git:HEAD", "my prompts")
        assert (status, out.startswith("git:HEAD:base/agent.toml:1")) == (2, True), out


def test_an_edit_that_reaches_three_stages_is_shown_once(diff, folder, tmp_path):
    for name, instruction in (("before", INSTRUCTION), ("after", EDITED)):
        app = App(outdir=str(tmp_path / name))
        for stage in ("Eu", "Jp", "Us"):
            prompts = folder(agent_files({"instruction.md": instruction}))
            description = "Tokyo" if (name, stage) == ("after", "Jp") else None
            PromptedAgent(new_stack(app=Stage(app, stage)), "Agent", prompts=prompts, description=description)
        app.synth()
    status, out = diff(tmp_path / "before", tmp_path / "after")
    assert (status, out.count("{+large+}"), out.count("Tokyo")) == (1, 1, 1)
    assert out.count("The alias live will move") == 3
    assert out.count("The same change as in Eu") == 2


@pytest.mark.usefixtures("repository")
def test_the_example_of_the_manual(diff, folder):
    page = read_page("diff.md")
    sides, shown = re.search(r"\$ prompted-agent diff (.*?)\n(.*?)```", page, re.S).groups()
    text = "You answer questions about orders.\nRefunds take {} days.\n返品は{}します。"
    settings = 'strategy = "direct"\n'
    folder(agent_files({"instruction.md": text.format("five", "許可")}, settings), "repo/prompts/support")
    git("add", ".")
    git("commit", "-m", "Second")
    settings += "inference.temperature = 0.2"
    folder(agent_files({"instruction.md": text.format("ten", "拒否")}, settings), "repo/prompts/support")
    assert diff(*sides.split()) == (1, shown)

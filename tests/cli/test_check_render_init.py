import json
import os
import pty
import subprocess
import sys

import pytest

from helpers import INSTRUCTION, ROOT, agent_files, template
from prompted_agent.cli import main
from prompted_agent.prompts._layers import STRATEGIES


def test_check_shows_the_line_with_a_caret_under_wide_text(run, folder):
    folder(agent_files({"ORCHESTRATION/suffix.md": "First\n日本 $memory_contnt$"}))
    assert run("check", "agent")[:2] == (
        0,
        "agent/ORCHESTRATION/suffix.md:2:4: warning[placeholder-misspelt] "
        "$memory_contnt$ is not a placeholder.\n"
        " 2 | 日本 $memory_contnt$\n"
        "   |      ^\n"
        "  fix: Did you mean $memory_content$?\n\n"
        "Checked 1 folder: 0 errors, 1 warning.\n",
    )
    assert run("check", "agent", "--strict")[0] == 1


def test_check_has_machine_formats_in_which_text_stays_text(run, folder):
    folder(agent_files({"instruction.md": "100% \x1b[2J"}), "a,b\n::c")
    status, out, _ = run("check", "a,b\n::c", "--format", "json")
    assert status == 1
    assert list(json.loads(out)["findings"][0]) == ["rule", "severity", "file", "line", "message", "fix"]
    lines = run("check", "a,b\n::c", "--format", "github")[1].splitlines()
    assert [line.partition(",")[0] for line in lines] == ["::error file=a%2Cb%0A%3A%3Ac/instruction.md"] * 2
    assert "\x1b" not in run("check", "a,b\n::c")[1]


def test_check_finds_every_agent_below_a_parent(run, folder, tmp_path):
    folder({"ORCHESTRATION/safety.md": "Keep secrets."}, "prompts/base")
    folder(agent_files(settings='extends = "../../base"'), "prompts/team/one")
    folder({"instruction.md": INSTRUCTION, "ORCHESTRATION.json": template()}, "prompts/no-model")
    (tmp_path / "prompts/again").symlink_to(".")
    assert run("check", "prompts")[:2] == (0, "Checked 3 folders: 0 errors, 0 warnings.\n")
    folder(agent_files(), "prompts/orchestrator")
    folder({"agent.toml": 'extends = ".."'}, "prompts/orchestrator/dev")
    folder({"ORCHESTRATION/suffix.md": "A layer that code names."}, "prompts/prod")
    assert run("check", "prompts")[1].endswith("Checked 6 folders: 0 errors, 1 warning.\n")
    assert run("check", "prompts/prod")[0] == 1
    folder({"instrucion.md": INSTRUCTION}, "prompts/typo")
    assert "mean instruction.md?" in run("check", "prompts")[1]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("check nowhere", 1, "does not exist"),
        ("check agent/instruction.md", 1, "not a prompt folder"),
        ("check agent --region eu-west-1", 1, "eu.anthropic"),
        ("check agent --region Ireland", 2, "us-east-1"),
        ("check agent --model amazon.titan-embed-text-v1", 1, "embedding"),
        ("check agent --target harness --region cn-north-1", 0, "harness-region"),
        ("check", 2, "required"),
        ("render agent --step ORCHESTRATON", 2, "mean ORCHESTRATION?"),
        ("render agent --var x", 2, "KEY=VALUE"),
        ("render nowhere", 1, "does not exist"),
        ("init new --strategy drect", 2, "mean direct?"),
        ("init agent/instruction.md/x", 1, "cannot be written"),
    ],
)
def test_exit_codes(run, folder, arguments, status, said):
    folder(agent_files())
    code, out, err = run(*arguments.split())
    assert code == status
    assert said in out + err


def test_colour_is_for_a_terminal_only(folder):
    path = folder(agent_files({"instruction.md": "short"}))
    command = [sys.executable, "-m", "prompted_agent", "check", path]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    assert b"\x1b" not in subprocess.run(command, capture_output=True, env=environment).stdout
    screen, terminal = pty.openpty()
    subprocess.run(command, stdout=terminal, env=environment)
    assert b"\x1b[31merror" in os.read(screen, 4096)


@pytest.mark.parametrize(("name", "loaded"), [("instruction.md", []), ("instruction.md.j2", ["jinja2"])])
def test_check_imports_nothing_slow(folder, name, loaded):
    path = folder(agent_files({name: INSTRUCTION}, 'strategy = "conversational"'))
    script = "import sys; from prompted_agent.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, "check", path], text=True).split()
    slow = ("aws_cdk", "jsii", "constructs", "boto3", "botocore", "jinja2", "yaml", "docstring_parser")
    assert [name for name in slow if name in modules] == loaded


def test_render_fills_what_it_can_and_marks_the_rest(run, folder):
    files = {"instruction.md.j2": INSTRUCTION + " At {{ place }}.", "variants/role/expert.md": "Be exact."}
    folder(agent_files(files, 'strategy = "direct"\ninput_variables = ["place"]'))
    status, out, _ = run(
        "render",
        "agent",
        "--question",
        "Is $tools$ \x07 ok?",
        "--var",
        "place=Oslo",
        "--context",
        "role=expert",
    )
    assert status == 0
    for text in (
        "At Oslo.",
        "── user ──\nIs $tools$ \\x07 ok?",
        "request_instructions: Be exact.",
        "«$memory_content$",
    ):
        assert text in out
    harness = run("render", "agent", "--target", "harness", "--context", "role=expert", "--question", "Hi")[1]
    assert "At ‹place›." in harness
    assert "Be exact.\n\n── user" in harness
    assert "$" not in harness
    assert "service's own prompt" in run("render", "agent", "--step", "post-processing")[1]


def test_render_explains_where_each_piece_came_from(run, folder):
    folder(agent_files({"ORCHESTRATION/safety.md": "Keep secrets."}), "base")
    folder(
        {"agent.toml": 'extends = "../base"\n[inference]\ntop_k = 3', "ORCHESTRATION/prefix.md": "Hi."}, "top"
    )
    rows = [
        line.split(maxsplit=1)
        for line in run("render", "top", "--explain")[1].partition("origins ──\n")[2].splitlines()
    ]
    for row in (
        ["instruction", "base/instruction.md"],
        ["prefix", "top/ORCHESTRATION/prefix.md"],
        ["format_instructions", "the react strategy"],
        ["safety", "base/ORCHESTRATION/safety.md"],
        ["ORCHESTRATION.inference.top_k", "top/agent.toml:3"],
    ):
        assert row in rows


@pytest.mark.parametrize("strategy", [None, *STRATEGIES])
def test_init_writes_a_folder_that_passes(run, tmp_path, strategy):
    assert run("init", "a/b", *(["--strategy", strategy] if strategy else []))[0] == 0
    assert (tmp_path / "a/b/ORCHESTRATION/safety.md").exists() == bool(strategy)
    for target in ("agent", "harness"):
        assert run("check", "a/b", "--strict", "--target", target)[0] == 0


@pytest.mark.parametrize("name", ["instruction.md", "Instruction.txt", "agent.toml"])
def test_init_never_overwrites(run, folder, name):
    path = folder({name: "mine"})
    assert run("init", path)[0] == 1
    assert {file.name: file.read_text() for file in path.iterdir()} == {name: "mine"}


def test_the_pre_commit_hook_passes_on_the_examples(run, monkeypatch):
    import yaml

    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    program, *arguments = [*hook["entry"].split(), *hook["args"]]
    monkeypatch.chdir(ROOT)
    assert program == "prompted-agent"
    assert run(*arguments, "--strict")[:2] == (0, "Checked 4 folders: 0 errors, 0 warnings.\n")


def test_render_says_that_a_step_is_off(folder, capsys):
    files = agent_files(
        {"POST_PROCESSING/prefix.md": "Use plain words."}, "[steps.POST_PROCESSING]\nenabled = false"
    )
    assert main(["render", str(folder(files)), "--step", "POST_PROCESSING"]) == 0
    shown = capsys.readouterr().out
    assert ("disabled" in shown or " off" in shown, "Use plain words." in shown) == (True, False)


def test_init_app_never_names_the_library_by_its_bare_name(run, tmp_path, monkeypatch):
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [])
    status, out, _ = run("init", "shop", "--app")
    assert (status, "Write that in requirements.txt." in out) == (0, True)
    lines = (tmp_path / "shop/requirements.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == ["pytest", "syrupy"]


def test_init_app_overwrites_nothing(run, folder):
    shop = folder({".gitignore": "mine", "app.py": "mine"}, "shop")
    assert run("init", "shop", "--app")[0] == 1
    assert sorted(path.name for path in shop.iterdir()) == [".gitignore", "app.py"]
    (shop / "app.py").unlink()
    assert run("init", "shop", "--app", "--target", "harness")[0] == 0
    assert (shop / ".gitignore").read_text() == "mine"
    assert "PromptedHarness(" in (shop / "app.py").read_text()


@pytest.mark.parametrize(("options", "target"), [([], "agent"), (["--target", "harness"], "harness")])
def test_init_writes_the_target(run, tmp_path, options, target):
    run("init", "new", *options)
    assert f'target = "{target}"\n' in (tmp_path / "new/agent.toml").read_text()


def test_help_keeps_the_case_of_names(capsys):
    with pytest.raises(SystemExit):
        main(["serve", "--help"])
    assert "Answer InvokeAgent or InvokeHarness" in capsys.readouterr().out

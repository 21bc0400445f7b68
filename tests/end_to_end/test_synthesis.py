import shutil
import subprocess
import sys

import pytest


def run_app(project, environment, **more):
    environment = {**environment, "CDK_OUTDIR": "out", **more}
    return subprocess.run(
        [sys.executable, "app.py"], cwd=project, env=environment, capture_output=True, text=True
    )


def test_the_template_is_the_same_in_another_process_path_and_line_ending(project, environment, tmp_path):
    other = shutil.copytree(project, tmp_path / "別の場所")
    for file in (other / "prompts").rglob("*.*"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    for seed, place in enumerate((project, other)):
        assert run_app(place, environment, PYTHONHASHSEED=str(seed)).returncode == 0
    name = "out/PromptedAgentExamples.template.json"
    assert (project / name).read_bytes() == (other / name).read_bytes()


@pytest.mark.parametrize(
    ("name", "said"),
    [("instruction.md", "instruction.md:1: error[instruction-length]"), ("agent.toml", "error[toml-syntax]")],
)
def test_a_mistake_is_the_last_thing_printed(project, environment, name, said):
    (project / "prompts/keywords" / name).write_text("Too short")
    done = run_app(project, environment)
    assert done.returncode == 1
    assert said in done.stderr.splitlines()[-1], done.stderr

"""From an empty directory to a gated deployment, by the commands that `init --app` prints."""

import json
import re
import shlex
import subprocess
import sys
import sysconfig

import pytest

from end_to_end.installing import install, run
from helpers import read_page
from runtime_support import Harness, chat_stream
from synthesis import list_retained_types

QUICKSTART = "".join(re.findall(r"```sh\n(.*?)```", read_page("quickstart.md"), re.S)).splitlines()


@pytest.fixture
def follow(wheel, tmp_path, environment):
    """Runs a line where the wheel is installed. Its dependencies are the tests' own."""
    venv = tmp_path / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    site = next(venv.glob("lib/*/site-packages"))
    install(wheel, site)
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    environment.update(PIP_NO_INDEX="1", PIP_DISABLE_PIP_VERSION_CHECK="1")
    environment["PATH"] = f"{venv / 'bin'}:{environment['PATH']}"

    def follow(line, directory, **options):
        program, *arguments = shlex.split(line)
        module = program.replace("-", "_")
        return run("python", "-m", module, *arguments, cwd=directory, env=environment, **options)

    return follow


def test_an_app_for_bedrock_agents_has_its_snapshot(follow, wheel, tmp_path, environment):
    printed = follow("prompted-agent init 'my shop' --app", tmp_path)
    assert "use --target harness" in printed
    app = tmp_path / shlex.split(re.search("^  cd (.+)", printed, re.M)[1])[0]
    assert (app / "requirements.txt").read_text().startswith(f"prompted-agent[local] @ {wheel.as_uri()}\n")
    follow("pytest --snapshot-update", app)
    snapshot = (app / "__snapshots__/test_snapshot.ambr").read_text()
    for text in (
        "AWS::Bedrock::Agent",
        "Custom::PromptedAgentGate",
        "us.anthropic.",
        "Look up where an order is.",
    ):
        assert text in snapshot
    (app / "prompts/assistant/instruction.md").write_text("You help with orders, and are always very polite.")
    failed = subprocess.run(
        ["python", "-m", "pytest"], cwd=app, env=environment, capture_output=True, text=True
    )
    assert (failed.returncode, "very polite" in failed.stdout) == (1, True)


def test_the_quickstart_runs_as_written(follow, emulator, cdk, server, tmp_path):
    init, *commands, bad_edit, deploy_again = QUICKSTART[3:]
    assert re.findall("^  (.+)", follow(init, tmp_path), re.M) == commands
    enter, *offline, chat, record, replay, bootstrap, deploy = commands
    app = tmp_path / enter.removeprefix("cd ")
    _, checked, tested = (follow(line, app) for line in offline)
    assert checked == "Checked 1 folder: 0 errors, 0 warnings.\n"
    assert "1 snapshot generated" in tested

    local = f" --base-url {server.url} --model small"
    lookup = chat_stream(("order_status", {"order_id": 42})), chat_stream("It has shipped.")
    server.queue(*lookup, *lookup, chat_stream("Hello!"))
    assert '<- "shipped"' in follow(chat + local, app, input="Where is order 42?\n")
    assert "2 passed, 0 failed" in follow(f"{record}{local} --jobs 1", app)
    assert ("2 passed, 0 failed" in follow(replay, app), len(server.requests)) == (True, 5)

    def read_prompt(endpoint):
        state = json.loads((tmp_path / "agentcore.json").read_text())
        [found] = (each for each in state["endpoints"].values() if each["endpointName"] == endpoint)
        return state["harnesses"][found["harnessId"]][int(found["targetVersion"]) - 1]["systemPrompt"][0][
            "text"
        ]

    def obey(request):
        if "closed" in read_prompt("candidate") or "42" not in Harness.question(request):
            return Harness.says("No.")
        call = Harness.tool_use(0, "1", "order_status___order_status", {"order_id": 42})
        result = Harness.tool_result("1", "shipped")
        return [
            *Harness.begins(),
            *call,
            *Harness.ends("tool_use"),
            *result,
            *Harness.says("It has shipped."),
        ]

    def run_cdk(line, *more, **options):
        return cdk(*line.removeprefix("npx aws-cdk ").split(), *more, cwd=app, **options)

    server.queue(*[obey] * 4)
    run_cdk(bootstrap)
    assert "Shop.AssistantArn = arn:" in run_cdk(deploy, "--require-approval", "never")
    run(bad_edit, shell=True, cwd=app)
    assert "failed: looks an order up" in run_cdk(deploy_again, "--require-approval", "never", check=False)
    assert read_prompt("live").startswith("You help the customers")

    run_cdk("npx aws-cdk destroy", "--force", "--app", "cdk.out")
    template = json.loads((app / "cdk.out/Shop.template.json").read_text())
    assert list_retained_types(template) == {"AWS::Logs::LogGroup"}
    assert not any(json.loads((tmp_path / "agentcore.json").read_text()).values())

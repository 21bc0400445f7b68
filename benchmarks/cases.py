"""How fast cases give a verdict: many at once against the ideal, and one against a gated deployment.

The model is a local server. Every figure but the first is that of a whole command, after an edit.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from prompted_agent.cli import main as prompted_agent

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from end_to_end.processes import ROOT, emulated_aws
from runtime_support import Harness, Server, chat_completion, chat_stream

CASES, JOBS, DELAY, ROUNDS = 40, 20, 1, 3
TURNS = 7
# An installed package has its bytecode, so this checkout needs it too.
PLAIN = os.environ | {"no_proxy": "127.0.0.1", "PYTHONDONTWRITEBYTECODE": ""}
APP = """
from aws_cdk import App, Stack
from prompted_agent import Gate, PromptedHarness
app = App()
PromptedHarness(Stack(app, "Bench"), "Agent", prompts="agent", gate=Gate())
app.synth()
"""


def write_folder(root, cases, word, target="harness"):
    (root / "agent").mkdir(exist_ok=True)
    (root / "agent/agent.toml").write_text(
        f'model = "us.amazon.nova-pro-v1:0"\ntarget = "{target}"\nstrategy = "react"'
    )
    (root / "agent/instruction.md").write_text(
        f"You answer questions about the {word} of the town's library."
    )
    listed = (f"  - {{name: case {number}, ask: Hello, contains: Hi}}" for number in range(cases))
    (root / "agent/cases.yaml").write_text("\n".join(["cases:", *listed]))


def seconds(run):
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def many_at_once(root, server):
    def run():
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert not prompted_agent(
                ["test", str(root / "agent"), "--base-url", server.url, "--jobs", str(JOBS)]
            )

    write_folder(root, CASES, "hours")
    server.queue(*[lambda request: time.sleep(DELAY) or chat_stream("Hi")] * CASES * (ROUNDS + 1))
    run()  # loads the modules, which is the start-up
    best, ideal = min(seconds(run) for _ in range(ROUNDS)), CASES / JOBS * DELAY
    print(f"cases: {CASES} at --jobs {JOBS} take {best:.2f} s, {best / ideal:.2f} times the ideal")


def as_process(root, *arguments):
    command = [sys.executable, *arguments]
    return seconds(lambda: subprocess.run(command, cwd=root, env=PLAIN, capture_output=True, check=True))


def one_case(root, server):
    """Against a one-agent L1 synthesis. The two take turns, after one run each that fills the caches."""
    write_folder(root, 1, "hours", target="agent")
    server.queue(*[chat_completion("<answer>Hi")] * (TURNS + 1))
    test = ("-m", "prompted_agent", "test", "agent", "--base-url", server.url)
    synthesis = (Path(__file__).resolve().with_name("synthesize.py"), "l1.smallest", "1", root / "l1.out")
    turns = [(as_process(root, *test), as_process(root, *synthesis)) for _ in range(TURNS + 1)]
    ours, l1 = map(min, zip(*turns[1:], strict=True))
    print(
        f"cases: one of an agent folder takes {ours:.2f} s, {ours / l1:.3f} of an L1 synthesis's {l1:.2f} s"
    )
    return l1


def edit_to_verdict(root, server):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "CDK_"))}
    environment |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "test")
    environment |= dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), "us-east-1")
    environment |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    switches = ("AWS_EC2_METADATA_DISABLED", "CDK_DISABLE_CLI_TELEMETRY", "CDK_DISABLE_VERSION_CHECK")
    environment |= dict.fromkeys(switches, "true") | {
        "CDK_HOME": str(root / "cdk-home"),
        "no_proxy": "127.0.0.1",
    }
    cdk = ["node", ROOT / "node_modules/aws-cdk/bin/cdk", "--no-notices", "--no-lookups"]
    commands = {
        "test": [sys.executable, "-m", "prompted_agent", "test", "agent", "--base-url", server.url],
        "deploy": [*cdk, "deploy", "--app", f'"{sys.executable}" app.py', "--require-approval", "never"],
    }

    def run(command):
        subprocess.run(command, cwd=root, env=environment, capture_output=True, check=True)

    (root / "app.py").write_text(APP)
    server.queue(*[chat_stream("Hi"), Harness.says("Hi")] * (ROUNDS + 1))
    with emulated_aws(environment, root, server.url):
        run([*cdk, "bootstrap", "aws://000000000000/us-east-1"])
        turns = []
        for number in range(ROUNDS + 1):
            write_folder(root, 1, f"hours {number}")
            turns.append([seconds(lambda command=command: run(command)) for command in commands.values()])
    test, deploy = map(min, zip(*turns[1:], strict=True))  # the first turn creates the stack
    print(
        f"cases: from an edit to a verdict {test:.2f} s, 1/{deploy / test:.1f} of a deployment's "
        f"{deploy:.1f} s"
    )


if __name__ == "__main__":
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as directory, Server() as running:
        many_at_once(Path(directory), running)
        one_case(Path(directory), running)
        edit_to_verdict(Path(directory), running)

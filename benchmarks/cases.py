"""How fast cases give a verdict: many at once against the ideal, and one against a gated deployment.

The model is a local server. Every figure but the first is that of a whole command, after an edit.
"""

import contextlib
import io
import os
import shutil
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
TOOL = """
def find(order: int):
    'Look an order up.'
    return "shipped"
"""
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


def against_l1(root, server):
    """Whole processes, which take turns after one run each that fills the caches."""
    test = ("-m", "prompted_agent", "test")
    commands = {"one": (*test, "agent", "--base-url", server.url)}
    write_folder(root, 1, "hours", target="agent")
    (root / "shop.py").write_text(TOOL)
    for count in (1, 100, 1000):
        shutil.copytree(root / "agent", root / f"replay{count}")
        listed = (f"  - {{ask: Where is order {n}?, calls: find, matches: ship+ed}}" for n in range(count))
        (root / f"replay{count}/cases.yaml").write_text(
            "\n".join(["tools: [shop.py:find]", "cases:", *listed])
        )
        server.queue(*[look_up_and_answer] * count * 2)
        as_process(root, *test, f"replay{count}", "--record", "--base-url", server.url)
        commands[count] = (*test, f"replay{count}", "--replay")
    commands["L1"] = (
        Path(__file__).resolve().with_name("synthesize.py"),
        "l1.smallest",
        "1",
        root / "l1.out",
    )
    server.queue(*[chat_completion("<answer>Hi")] * (TURNS + 1))
    turns = [[as_process(root, *command) for command in commands.values()] for _ in range(TURNS + 1)]
    best = dict(zip(commands, map(min, zip(*turns[1:], strict=True)), strict=True))
    for name, label in (("one", "one of an agent folder takes"), (100, "replaying 100 takes")):
        print(f"cases: {label} {best[name]:.2f} s, {best[name] / best['L1']:.3f} of L1's {best['L1']:.2f} s")
    # Start-up is the time of a replay of one case.
    growth = (best[1000] - best[1]) / (best[100] - best[1])
    print(f"cases: replaying 1,000 takes {best[1000]:.2f} s, {growth:.1f} times 100 without start-up")


def recording_growth(root, server):
    """Processor time of a whole command, less that of recording one attempt of one case."""

    def record(cases, attempts):
        write_folder(root, cases, "hours", target="agent")
        shutil.rmtree(root / "agent/recordings", ignore_errors=True)
        server.queue(*[chat_completion("<answer>Hi")] * cases * attempts)
        test = ("test", "agent", "--record", "--base-url", server.url, "--attempts", str(attempts))
        before = sum(os.times()[2:4])
        as_process(root, "-m", "prompted_agent", *test)
        return sum(os.times()[2:4]) - before

    sizes = [(1, 1), (100, 1), (1000, 1), (10, 10), (10, 100)]
    turns = [[record(*size) for size in sizes] for _ in range(ROUNDS)]
    start, *rest = map(min, zip(*turns, strict=True))
    few, many, seldom, often = (each - start for each in rest)
    print(f"cases: recording 1,000 takes {many / few:.1f} times 100, without start-up")
    print(f"cases: recording 100 attempts at each of 10 takes {often / seldom:.1f} times 10 attempts")


def look_up_and_answer(request):
    if any(message["role"] == "tool" for message in request.body["messages"]):
        return chat_completion("<answer>It has shipped.")
    return chat_completion("Look it up.</thinking>", ("find__find", {"order": 7}))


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
        against_l1(Path(directory), running)
        recording_growth(Path(directory), running)
        edit_to_verdict(Path(directory), running)

"""What an edit keeps and takes away, by the real CDK command line against the emulator."""

import json
from contextlib import suppress
from itertools import count

import pytest
from aws_cdk import App, CfnParameter, Duration, RemovalPolicy

from helpers import INSTRUCTION
from prompted_agent import Gate, LambdaTools, Memory, PromptedHarness, ToolSpec
from runtime_support import Agents, Harness
from synthesis import new_function, new_stack


@pytest.fixture
def deploy(emulator, cdk, tmp_path):
    """Deploys the stack that a function fills. `deploy.state()` is what the emulated services hold."""
    numbers = count()

    def deploy(fill, *arguments):
        deploy.assembly = tmp_path / f"assembly{next(numbers)}"
        fill(stack := new_stack(app=App(outdir=str(deploy.assembly))))
        stack.node.root.synth()
        cdk("deploy", "--app", deploy.assembly, "--require-approval", "never", *arguments)

    deploy.state = lambda: json.loads((tmp_path / "agentcore.json").read_text())
    cdk("bootstrap", "aws://000000000000/us-east-1", cwd=tmp_path)
    return deploy


def test_memory_outlasts_a_new_id_and_a_tool_does_not_outlast_its_removal(deploy, agent, emulator, cdk):
    def fill(id, tools):
        def add(stack):
            agent(id=id, scope=stack, kind=PromptedHarness, memory=Memory())
            functions = {name: new_function(stack, name, function_name=name) for name in ("find", "refund")}
            groups = [
                LambdaTools(functions[name], functions=[ToolSpec(name, "Do it.")], layer=False)
                for name in tools
            ]
            agent(
                id="Kept",
                scope=stack,
                kind=PromptedHarness,
                tools=groups,
                removal_policy=RemovalPolicy.RETAIN,
            )

        return add

    def list_harnesses():
        return sorted(id.split("_")[1] for id in deploy.state()["harnesses"])

    def list_reachable():
        """The gateway's targets, and the functions that let it call."""
        permitted = []
        for name in ("find", "refund"):
            with suppress(emulator("lambda").exceptions.ClientError):
                permitted += [name] * len(
                    json.loads(emulator("lambda").get_policy(FunctionName=name)["Policy"])["Statement"]
                )
        return sorted(each["name"] for each in deploy.state()["targets"].values()), permitted

    deploy(fill("Old", ["find", "refund"]))
    assert list_reachable() == (["find", "refund"], ["find", "refund"])
    deploy(fill("New", ["find"]))
    assert list_harnesses() == ["Kept", "New", "Old"]
    assert list_reachable() == (["find"], ["find"])
    assert sorted(each["harnessId"].split("_")[1] for each in deploy.state()["endpoints"].values()) == [
        "Kept",
        "New",
    ]

    cdk("destroy", "--force", "--app", deploy.assembly)
    assert (list_harnesses(), deploy.state()["targets"]) == (["Kept", "New", "Old"], {})


def test_a_parameters_new_value_moves_live_and_runs_the_gate(deploy, agent, server):
    files = {
        "ORCHESTRATION/suffix.md.j2": "You are at {{ branch }}.",
        "cases.yaml": "cases:\n  - {ask: Hi, contains: Hello}",
    }

    def fill(stack):
        options = {"variables": {"branch": CfnParameter(stack, "Branch").value_as_string}, "scope": stack}
        agent(files, gate=Gate(timeout=Duration.seconds(30)), **options)
        agent(files, id="Other", kind=PromptedHarness, gate=Gate(timeout=Duration.seconds(30)), **options)

    def read_live():
        state = deploy.state()
        [version] = state["versions"].values()
        [step] = version["promptOverrideConfiguration"]["promptConfigurations"]
        [live] = (each for each in state["endpoints"].values() if each["endpointName"] == "live")
        harness = state["harnesses"][live["harnessId"]][int(live["targetVersion"]) - 1]
        assert INSTRUCTION in harness["systemPrompt"][0]["text"]
        prompts = json.loads(step["basePromptTemplate"])["system"], harness["systemPrompt"][0]["text"]
        return [prompt.rpartition("You are at ")[2] for prompt in prompts]

    server.queue(*[lambda request: (Harness if "harnessArn" in request.query else Agents).says("Hello")] * 6)
    deploy(fill, "--parameters", "Branch=North")
    assert (read_live(), len(server.requests)) == (["North."] * 2, 2)
    deploy(fill, "--parameters", 'Branch=the "South" \\ pier')
    assert (read_live(), len(server.requests)) == (['the "South" \\ pier.'] * 2, 4)

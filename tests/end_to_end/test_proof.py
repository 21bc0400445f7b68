"""`./dev test --aws`, against the emulator and a stand-in for the services."""

import io
import json
import os
import signal
import threading
import time

import pytest

from end_to_end.stand_in import StandIn
from prompted_agent.cdk import _layer
from proof.account import Account
from proof.claims import CLAIMS
from proof.running import main
from runtime_support import Json

ONLY_ON_AWS = {
    "Numbers survive in free-form JSON",
    "The traced prompt is the local loop's",
    "The roles suffice",
    "Metrics get data",
}


@pytest.fixture
def prove(emulator, cdk, server, environment, tmp_path, monkeypatch, capsys):
    """Gives the status of the run, and that of each claim."""
    cdk("bootstrap", "aws://000000000000/us-east-1", cwd=tmp_path)
    services = ("BEDROCK_AGENT_RUNTIME", "BEDROCK_AGENTCORE", "BEDROCK_AGENTCORE_CONTROL")
    for name, value in (environment | {f"AWS_ENDPOINT_URL_{name}": server.url for name in services}).items():
        if name.startswith(("AWS_", "CDK_")):
            monkeypatch.setenv(name, value)
    server.queue(*[stand_in := StandIn(emulator, tmp_path / "agentcore.json")] * 200)

    def run(*arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
        status = main([*arguments, "--out", str(tmp_path / "results")])
        [run.saved] = (tmp_path / "results").iterdir()
        table = (run.saved / "claims.md").read_text("utf-8")
        assert table in capsys.readouterr().out
        assert stand_in.complaints == []
        run.table, rows = table, [line.strip("| ").split(" | ") for line in table.splitlines()[4:]]
        return status, {(service, claim): result for service, claim, result, *_ in rows}

    return run


def assert_nothing_is_left(emulator, tmp_path):
    stacks = emulator("cloudformation").describe_stacks()["Stacks"]
    assert [each["StackName"] for each in stacks if each["StackStatus"] != "DELETE_COMPLETE"] == [
        "CDKToolkit"
    ]
    assert [
        each
        for each in emulator("logs").describe_log_groups()["logGroups"]
        if "Proof" in each["logGroupName"]
    ] == []
    assert emulator("bedrock-agent").list_agents()["agentSummaries"] == []
    assert not json.loads((tmp_path / "agentcore.json").read_text())["harnesses"]


@pytest.mark.parametrize("name", CLAIMS)
def test_every_claim_that_the_emulator_can_show_passes_and_no_other(prove, emulator, tmp_path, name):
    status, results = prove("--only", name)
    expected = {
        (name, each.text): "not shown" if each.text in ONLY_ON_AWS else "passed" for each in CLAIMS[name]
    }
    assert (status, results) == (0, expected | {(name, "Nothing is left behind"): "passed"}), prove.table
    streams = (prove.saved / "streams.json").read_text("utf-8")
    assert ("The word of the day is harbour" in streams, "swordfish" in streams) == (True, False)
    assert_nothing_is_left(emulator, tmp_path)


def test_a_broken_product_fails_its_claim_and_an_interrupt_leaves_nothing(
    prove, emulator, tmp_path, monkeypatch
):
    def interrupt_the_update():
        stacks = emulator("cloudformation")
        while not any(
            each["StackStatus"] == "UPDATE_IN_PROGRESS" for each in stacks.describe_stacks()["Stacks"]
        ):
            time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGINT)

    # The tool's function no longer gets tool_handler.
    monkeypatch.setattr(_layer, "add_layer", lambda *_: True)
    threading.Thread(target=interrupt_the_update, daemon=True).start()
    status, results = prove("--only", "harness")
    assert (status, [*results.values()][4:]) == (
        130,
        ["failed", "passed", "passed", "not tried", "not tried", "not tried", "passed"],
    ), prove.table
    assert_nothing_is_left(emulator, tmp_path)


def test_an_account_that_is_closed_to_agents_skips_them(prove, tmp_path):
    (tmp_path / "agentcore.json.closed").touch()
    status, results = prove("--only", "agent")
    assert (status, [*results.values()]) == (0, ["skipped"] * len(CLAIMS["agent"]) + ["passed"]), prove.table


class Identity(Json):
    def encode(self):
        return (
            "text/xml",
            b"<R><GetCallerIdentityResult><Account>123456789012</Account></GetCallerIdentityResult></R>",
        )


@pytest.fixture
def on_aws(server, monkeypatch):
    """The loopback server, taken for AWS."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url.replace("127.0.0.1", "localhost"))
    monkeypatch.delenv("CI", raising=False)
    server.queue(Identity({}))


def test_inline_names_the_placeholders_that_differ_and_saves_no_account(
    server, on_aws, tmp_path, monkeypatch
):
    def answer(request):
        request.body["inputText"] += " in 123456789012"
        return StandIn(None, None)(request)

    server.queue(answer)
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    assert main(["--inline", "--out", str(tmp_path)]) == 1
    table, streams = (
        next(tmp_path.glob(f"*/{name}")).read_text("utf-8") for name in ("claims.md", "streams.json")
    )
    assert "knowledge_base_guideline is emptied there, and left as it is here" in table
    assert ("in ACCOUNT" in streams, "123456789012" in table + streams, len(server.requests)) == (
        True,
        False,
        2,
    )


@pytest.mark.parametrize(
    ("typed", "variables", "said"),
    [
        ("\n", {}, "account 123456789012, in us-east-1"),
        ("", {}, "You are billed"),
        ("y\n", {"CI": "true"}, "never runs from CI"),
    ],
)
def test_nothing_starts_without_a_persons_yes(server, on_aws, monkeypatch, capsys, typed, variables, said):
    monkeypatch.setattr(Account, "is_bootstrapped", lambda self: True)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (main([]), len(server.requests), said in capsys.readouterr().out) == (2, 1, True)

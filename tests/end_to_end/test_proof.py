"""`./dev test --aws`, against the emulator and a stand-in for the services."""

import io
import json
import os
import signal
import threading
import time
from argparse import Namespace

import pytest

from end_to_end.stand_in import StandIn
from prompted_agent.cdk import _layer
from proof import claims, running
from proof.account import Account
from proof.claims import CLAIMS
from proof.running import main
from proof.trial import Claim, Trial
from runtime_support import Json, refusal

ONLY_ON_AWS = {
    "Numbers survive in free-form JSON",
    "An inline agent's prompt is the local loop's",
    "A deployed agent's prompt is the local loop's",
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


def test_every_claim_that_the_emulator_can_show_passes_and_no_other(prove, emulator, tmp_path):
    status, results = prove()
    expected = {
        (name, each.text): "not shown" if each.text in ONLY_ON_AWS else "passed"
        for name in ("harness", "agent")
        for each in CLAIMS[name]
    }
    assert (status, results) == (0, expected | {("all", "Nothing is left behind"): "passed"}), prove.table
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
    assert (status, [*results.values()][3:]) == (
        130,
        ["failed", "passed", "passed", "skipped", "not tried", "not tried", "not tried", "passed"],
    ), prove.table
    assert_nothing_is_left(emulator, tmp_path)


CALLER = "arn:aws:sts::123456789012:assumed-role/Admin/me@example.com"


class Identity(Json):
    def encode(self):
        result = f"<Account>123456789012</Account><Arn>{CALLER}</Arn>"
        return "text/xml", f"<R><GetCallerIdentityResult>{result}</GetCallerIdentityResult></R>".encode()


@pytest.fixture
def on_aws(server, monkeypatch):
    """The loopback server, taken for AWS."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url.replace("127.0.0.1", "localhost"))
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(Account, "is_bootstrapped", lambda self: True)
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    server.queue(Identity({}))


def read_table(tmp_path):
    return next(tmp_path.glob("*/claims.md")).read_text("utf-8")


def test_an_account_that_is_closed_to_agents_skips_them_and_deploys_nothing(server, on_aws, tmp_path):
    server.queue(refusal(403, "AccessDeniedException", "Bedrock Agents is in Maintenance Mode."))
    # A profile's id works as well as a bare one.
    assert main(["--only", "agent", "--model", "us.anthropic.claude-sonnet-4-6", "--out", str(tmp_path)]) == 0
    skipped = read_table(tmp_path).count("| skipped | This account is closed to Bedrock Agents. |")
    assert (skipped, len(server.requests)) == (len(CLAIMS["agent"]), 2)


def test_a_right_that_the_caller_lacks_fails_no_claim_and_names_no_person(server, on_aws, tmp_path):
    message = f"User: {CALLER} is not authorized to perform: bedrock:InvokeInlineAgent"
    server.queue(refusal(403, "AccessDeniedException", message))
    assert main(["--inline", "--out", str(tmp_path)]) == 0
    table = read_table(tmp_path)
    assert ("| skipped | Your own credentials" in table, "User: CALLER is not" in table) == (True, True)


def test_a_model_that_the_region_lacks_is_refused_before_the_question(server, on_aws, monkeypatch, capsys):
    monkeypatch.setenv("AWS_REGION", "sa-east-1")
    assert main([]) == 2
    said = capsys.readouterr().out
    assert ("geography of sa-east-1" in said, "Go on?" in said) == (True, False)


@pytest.mark.parametrize("number", running.STOPS)
def test_a_signal_stops_the_claims_and_another_does_not_stop_the_clean_up(on_aws, tmp_path, number):
    account = Account()
    account.stacks.add("Stack")
    account.clean_up = lambda: signal.raise_signal(number) or ["Stack (DELETE_FAILED)"]
    plan = {Trial(account, "agent", "m", tmp_path): [Claim("One", lambda _: signal.raise_signal(number))]}
    assert running.prove(account, Namespace(model="m", out=tmp_path), plan) == 130
    assert read_table(tmp_path).splitlines()[4:] == [
        "| agent | One | not tried |  |",
        "| all | Nothing is left behind | failed | Delete these yourself: Stack (DELETE_FAILED) |",
    ]


@pytest.mark.parametrize(
    ("tool", "events", "expected"),
    [
        (("passed", ""), [], "passed"),
        (("failed", "It said: I do not know."), [], "skipped"),
        (("failed", "AccessDeniedError: Access denied while invoking Lambda"), [], "failed"),
        (("passed", ""), [{"text": "The role is not authorized to perform: CreateEvent"}], "failed"),
    ],
)
def test_the_roles_suffice_only_where_they_were_used_and_nothing_was_denied(
    on_aws, tmp_path, tool, events, expected
):
    trial = Trial(Account(), "harness", "m", tmp_path)
    trial.results = dict.fromkeys([claims.gated_agent_deploys, claims.documents_are_found], ("passed", ""))
    trial.results[claims.lambda_tool_answers] = tool
    trial.streams.append({"events": events})
    trial.settle(Claim("Roles", claims.roles_suffice))
    assert trial.results[claims.roles_suffice][0] == expected


def test_inline_names_the_placeholders_that_differ_and_saves_no_account(server, on_aws, tmp_path):
    def answer(request):
        request.body["inputText"] += " in 123456789012"
        return StandIn(None, None)(request)

    server.queue(answer)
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
    monkeypatch.setattr(Trial, "synthesize", lambda self: None)
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    status = main(["--only", "agent"])
    assert (status, len(server.requests), said in capsys.readouterr().out) == (2, 1, True)


@pytest.mark.parametrize(
    ("reply", "goes_on"),
    [
        (Json({"Quota": {"Value": 0.0}}), False),
        (Json({"Quota": {"Value": 1000.0}}), True),
        (Json({}), True),
        (refusal(400, "AccessDeniedException", "Not authorized: servicequotas:GetServiceQuota"), True),
        (refusal(500, "ServiceException", "Something went wrong."), True),
    ],
)
def test_only_a_runtime_quota_that_is_known_to_be_0_stops_it(
    server, on_aws, monkeypatch, capsys, reply, goes_on
):
    monkeypatch.setattr(Trial, "synthesize", lambda self: None)
    monkeypatch.setattr("sys.stdin", io.StringIO("no\n"))
    server.queue(reply)
    assert main([]) == 2
    said = capsys.readouterr().out
    assert ("Go on?" in said, "(L-F4575653) is 0 in us-east-1" in said) == (goes_on, not goes_on)
    assert [each.body for each in server.requests[1:]] == [
        {"ServiceCode": "bedrock-agentcore", "QuotaCode": "L-F4575653"}
    ]

"""The gate's template, and its function run from the asset."""

import json
import re
from dataclasses import fields

import pytest
from aws_cdk import App, Duration
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from cdk_nag import AwsSolutionsChecks

from gate_events import DELIVERED, UPDATING, event_for
from harness.everything import ISSUER
from helpers import INSTRUCTION, NOVA, agent_files
from prompted_agent import (
    ClientTools,
    Gate,
    JwtAuthorizer,
    LambdaTools,
    McpServer,
    Memory,
    PromptedAgent,
    PromptedHarness,
)
from prompted_agent.runtime.cases import PlainCase, Turn
from prompted_agent.testing import readable_template
from runtime_support import Agents, Harness, Json, converse_reply
from synthesis import (
    Synthesized,
    errors_of,
    get_weather,
    lint,
    new_stack,
    read_lambda_log,
    run_in_lambda,
    waits_for,
)

CASES = "cases:\n  - name: sorts a bill\n    ask: A bill\n    contains: accounts"
JUDGED = CASES + "\n    judge: It is polite."
VARIANT = {"variants/role/expert.md": "Be exact."}


@pytest.fixture
def gated(agent, service):
    def make(files=None, code="pass", scope=None, **options):
        stack = scope or new_stack()
        function = lambda_.Function(
            stack,
            "Fn",
            runtime=lambda_.Runtime.PYTHON_3_14,
            handler="index.handler",
            code=lambda_.Code.from_inline(code),
        )
        options = {"gate": Gate(), "tools": [LambdaTools(function, functions=[get_weather])], **options}
        kind = PromptedHarness if service is Harness else PromptedAgent
        settings = "" if service is Harness else 'target = "agent"'
        made = agent({"cases.yaml": CASES, **(files or {})}, settings, scope=stack, kind=kind, **options)
        (made.add_endpoint if service is Harness else made.add_alias)("beta")
        return stack

    return make


def read_asset(result, name):
    [function] = (each for each in result.all("Function") if "Timeout" in each)
    return json.loads((result.asset(function["Code"]["S3Key"]) / name).read_bytes())


def test_what_follows_edits_waits_for_the_gate_and_the_gate_for_all_else(gated):
    result = Synthesized(gated(memory=Memory()))
    gate = result.id_of("PromptedAgentGate")
    callers = {id for id in result.resources if re.match("Agent(Alias|Endpoint)(live|beta)", id)}
    assert len(callers) == 2
    assert all(gate in waits_for(result.resources, id) for id in callers)
    assert waits_for(result.resources, gate) == result.resources.keys() - callers - {gate}


def test_a_gated_template_is_clean_and_the_gates_rights_are_few(gated, service):
    stack = gated({"cases.yaml": JUDGED}, gate=Gate(timeout=Duration.minutes(2), judge_model=NOVA))
    result = Synthesized(stack)
    assert (result.messages, [line for line in lint(result.template) if "W3005" not in line]) == ([], [])
    found = AwsSolutionsChecks(stack.node.root).validate_scope(stack.node.root).violations
    assert {each.construct_path.split("/")[1] for rule in found for each in rule.violating_resources} == {
        "Fn"
    }
    calls = {"bedrock:InvokeAgent", "bedrock:GetAgent"}
    if service is Harness:
        actions = ("InvokeHarness", "InvokeAgentRuntime", "GetHarness", "GetHarnessEndpoint")
        calls = {f"bedrock-agentcore:{action}" for action in actions}
    grants = result.grants("AgentGateRunner")
    assert grants.keys() == calls | {
        "cloudformation:DescribeStacks",
        "logs:CreateLogStream",
        "logs:PutLogEvents",
    }
    assert all(re.search("TSTALIASID|candidate|AgentArn", grants[action][-1]) for action in calls)
    assert result.grants("AgentGatePolicy")["bedrock:InvokeModel"][0].endswith(NOVA)
    [function] = (each for each in result.all("Function") if "Timeout" in each)
    assert (function["Timeout"], result.one("PromptedAgentGate")["ServiceTimeout"]) == (150, "180")
    assert result.one("EventInvokeConfig")["MaximumRetryAttempts"] == 0


@pytest.mark.parametrize(
    "edit",
    [
        {"files": {"cases.yaml": CASES + "\n    lacks: x"}},
        {"code": "print()"},
        {"files": VARIANT},
        {"files": {"instruction.md": INSTRUCTION + "!"}},
    ],
    ids=["cases", "tool code", "variant", "prompt"],
)
def test_the_gate_runs_again_after_an_edit_and_only_then(gated, service, edit):
    def inputs(**options):
        result = Synthesized(gated(**options))
        # A harness's version is an attribute, which changes with its properties.
        return result.one("PromptedAgentGate"), result.all("Harness")

    assert inputs() == inputs() != inputs(**edit)


def test_an_edit_of_a_variants_text_runs_the_gate(gated):
    def digest(text):
        return Synthesized(gated({"variants/role/expert.md": text})).one("PromptedAgentGate")["Cases"]

    assert digest("Be exact.") == digest("Be exact.") != digest("Be brief.")


# An edit of one line, for each field of a case and of a turn.
SAID = "cases:\n  - {name: n, attempts: 3, passes: 2, turns: [{ask: A bill, contains: accounts}]}"
EDITS = {
    "name": ("name: n", "name: m"),
    "attempts": ("attempts: 3", "attempts: 4"),
    "passes": ("passes: 2", "passes: 1"),
    "context": ("name: n", "name: n, context: {role: expert}"),
    "results": ("name: n", "name: n, results: {get_weather: Sun}"),
    "session_attributes": ("name: n", "name: n, session_attributes: {a: b}"),
    "prompt_session_attributes": ("name: n", "name: n, prompt_session_attributes: {a: b}"),
    "only": ("name: n", "name: n, only: deployed"),
    "skip": ("cases:", "cases:\n  - {ask: Hi, lacks: x, skip: Later.}"),
    "history": ("name: n", "name: n, history: [{ask: Hi, answer: Ho}]"),
    "turns": ("}]", "}, {ask: More}]"),
    "ask": ("A bill", "A letter"),
    "expects": ("accounts", "the desk"),
    "approve": ("ask:", "approve: true, ask:"),
    "own_results": ("ask:", "results: {get_weather: Sun}, ask:"),
}
ONLY_FOR_THE_REPORT = {"file", "line", "namesakes"}


def test_every_field_of_a_case_runs_the_gate(agent):
    def digest(text):
        tools, files = [ClientTools(functions=[get_weather])], {"cases.yaml": text, **VARIANT}
        agent(files, scope=(stack := new_stack()), gate=Gate(), tools=tools)
        return Synthesized(stack).one("PromptedAgentGate")["Cases"]

    assert {
        each.name for kind in (PlainCase, Turn) for each in fields(kind)
    } == EDITS.keys() | ONLY_FOR_THE_REPORT
    before = digest(SAID)
    assert [name for name, edit in EDITS.items() if digest(SAID.replace(*edit)) == before] == []


@pytest.mark.parametrize("has_role", [False, True])
def test_another_model_makes_another_policy_so_that_live_keeps_the_old(gated, has_role):
    def policy(**options):
        stack = new_stack()
        role = iam.Role.from_role_name(stack, "Theirs", "theirs") if has_role else None
        result = Synthesized(gated(scope=stack, role=role, **options))
        [id] = (id for id in result.resources if id.startswith("AgentPolicy"))
        assert id in waits_for(result.resources, result.id_of("PromptedAgentGate"))
        return id, result.resources[id]["Properties"]["PolicyName"]

    first, other = policy(), policy(model=NOVA)
    assert policy(files={"instruction.md": INSTRUCTION + "!"}) == first
    assert all(one != two for one, two in zip(first, other, strict=True))


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        ({"files": {"cases.yaml": None}}, "gate"),
        ({"files": {"cases.yaml": "tests: []"}}, "gate"),
        ({"files": {"cases.yaml": CASES.replace("contains", "contians")}}, "case-invalid"),
        ({"gate": Gate(timeout=Duration.minutes(15))}, "value-range"),
        ({"files": {"cases.yaml": JUDGED}, "gate": Gate(judge_model="openai.gpt-5.4")}, "gate"),
    ],
)
def test_a_gate_that_cannot_work_is_an_error(gated, options, rule):
    assert errors_of(gated(**options)) == [rule]


def test_a_folder_that_states_the_other_target_gets_a_note(agent, stack):
    agent({"cases.yaml": CASES}, 'target = "harness"')
    agent({"cases.yaml": CASES}, id="Unstated")
    agent(settings='target = "harness"', id="WithoutCases")
    [message] = Synthesized(stack).infos
    assert 'runs its cases as a harness. Put target = "agent" in agent.toml' in message


@pytest.mark.parametrize("file", ["cases.yaml", "evals.yaml"])
def test_a_harness_whose_cases_would_run_as_an_agent_is_a_liftable_error(folder, file):
    def define(files, settings=""):
        path = folder(agent_files(files, settings))
        return PromptedHarness(new_stack(), "Agent", prompts=path).stack

    assert Synthesized(define({})).messages == []
    with pytest.raises(RuntimeError, match=r'error\[target-unstated\].*Add target = "harness" to agent.toml'):
        Synthesized(define({file: CASES}))
    for settings in ('target = "harness"', 'ignore = ["target-unstated"]'):
        assert Synthesized(define({file: CASES}, settings)).messages == []


@pytest.mark.parametrize(
    ("expectation", "errors"),
    [
        ("never_calls: get_wether", ["gate"]),
        ("calls: send_mail", ["gate"]),
        ("never_calls: Fn___get_weather", []),
        ("never_calls: tools::get_weather", []),
    ],
)
def test_a_case_names_only_tools_that_the_agent_has(gated, expectation, errors):
    files = {"cases.yaml": f"{CASES}\n    {expectation}"}
    assert (errors_of(gated(files)) if errors else Synthesized(gated(files)).messages) == errors
    assert Synthesized(gated(files, gate=None)).messages == []


def test_a_tool_that_synthesis_cannot_see_is_left_to_the_gates_report(agent, stack):
    cases = f"{CASES}\n    never_calls: search"
    tools = [McpServer("docs", "https://example.com/mcp")]
    agent({"cases.yaml": cases}, kind=PromptedHarness, gate=Gate(), tools=tools)
    settings = Synthesized(stack).one("PromptedAgentGate")
    assert (settings["UnknownTools"], settings["Servers"]) == (["search"], ["docs"])


def test_one_set_of_cases_serves_the_layer_of_every_stage(folder):
    base, stage = folder(agent_files({"cases.yaml": CASES}), "base"), folder({"agent.toml": ""}, "prod")
    stack = new_stack()
    PromptedHarness(stack, "Agent", prompts=[base, stage], gate=Gate())
    with pytest.raises(RuntimeError, match=r"name it in Gate\(cases="):
        Synthesized(stack)
    stack = new_stack()
    PromptedHarness(stack, "Agent", prompts=[base, stage], gate=Gate(cases=[base / "cases.yaml"]))
    assert [case["name"] for case in read_asset(Synthesized(stack), "cases.json")] == ["sorts a bill"]


def test_variants_travel_in_the_asset(gated):
    texts = {f"variants/role/r{number}.md": f"Be exact in way {number}. " * 150 for number in range(30)}
    result = Synthesized(gated(texts, tools=[]))
    assert "Be exact" not in json.dumps(result.template)
    assert len(read_asset(result, "variants.json")["role"]) == 30


def test_a_gate_on_a_harness_that_takes_only_jwts_is_an_error(agent, stack):
    agent(
        {"cases.yaml": CASES},
        kind=PromptedHarness,
        gate=Gate(),
        authorizer=JwtAuthorizer(ISSUER, clients=["a"]),
    )
    assert errors_of(stack) == ["gate"]


@pytest.mark.parametrize(("value", "skips"), [("true", True), (True, True), ("false", False)])
def test_the_switch_skips_the_gate_with_a_warning_and_removes_nothing(gated, value, skips):
    result = Synthesized(gated(scope=new_stack(app=App(context={"prompted-agent:skip-gate": value}))))
    assert (result.one("PromptedAgentGate").get("Skip") == "true", result.warnings == ["gate"]) == (
        skips,
        skips,
    )
    assert result.resources.keys() == Synthesized(gated()).resources.keys()


def test_the_gate_sends_only_its_own_cases_and_reports_the_others(gated, server, service):
    text = (
        CASES
        + "\n  - {name: local, ask: Hi, lacks: x, only: local}\n  - {name: later, ask: Hi, lacks: x, skip: X}"
    )
    result = Synthesized(gated({"cases.yaml": text}))
    [function] = (each for each in result.all("Function") if "Timeout" in each)
    server.queue(UPDATING, service.says("To accounts."), DELIVERED)
    log = read_lambda_log(result, function, event_for(server, Candidate=service.arn))
    assert re.findall(r"\d: (\w+: .*)", log) == ["passed: sorts a bill", "skipped: local", "skipped: later"]
    assert (len(server.requests), server.requests[-1].body["Status"]) == (3, "SUCCESS")


def test_a_snapshot_shows_an_edit_of_a_case_as_its_line_and_a_comment_as_nothing(gated):
    def read(text):
        return json.dumps(readable_template(gated({"cases.yaml": text})), indent=0).split("\n")

    before, after = read(CASES), read(CASES.replace("accounts", "e"))
    assert [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]] == [
        ('"contains: accounts"', '"contains: e"')
    ]
    assert read(f"# Ours\n{CASES}") == before


def test_the_gates_function_runs_from_its_asset(gated, server, service):
    text = JUDGED + "\n    context: {role: expert}"
    result = Synthesized(gated({"cases.yaml": text, **VARIANT}))
    settings = result.one("PromptedAgentGate") | {"Candidate": service.arn}
    server.queue(UPDATING)
    server.deployed = Harness.has_versions("As deployed.")
    if service is Agents:
        settings["AgentId"] = "AGENT12345"
        server.queue(Json({"agent": {"agentStatus": "PREPARED"}}))
    server.queue(
        service.says("To accounts."), converse_reply('{"reason": "Curt.", "verdict": "fail"}'), DELIVERED
    )
    [function] = (each for each in result.all("Function") if "Timeout" in each)
    run_in_lambda(result, function, event_for(server, **settings))
    *_, question, _, reply = server.requests
    assert service.prompt(question).endswith(
        "As deployed.\n\nBe exact." if service is Harness else "Be exact."
    )
    assert (reply.body["Status"], reply.body["PhysicalResourceId"], reply.headers["Content-Type"]) == (
        "FAILED",
        "old",
        "",
    )
    assert "live has not moved: sorts a bill\ncases.yaml:5: failed: sorts a bill" in reply.body["Reason"]

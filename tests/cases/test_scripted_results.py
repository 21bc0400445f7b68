"""A case that scripts a tool's result never runs the real tool."""

from pathlib import Path

import pytest

from prompted_agent import ClientTools, Collaborator, Gate, LambdaTools, PromptedAgent, PromptedHarness
from prompted_agent.cases import load_cases
from prompted_agent.runtime import AgentClient
from runtime_support import Harness, event
from synthesis import ALIAS_ARN, FUNCTION_ARN, Synthesized, errors_of, get_weather

SCRIPTED = {"results": {"find": "lost"}, "calls": "find"}
GROUPS = """
from prompted_agent import ClientTools, LambdaTools
from shop import find
of_client, of_lambda = ClientTools(functions=[find]), LambdaTools("arn", functions=[find])
"""


@pytest.mark.parametrize(
    ("listed", "options", "is_sent"),
    [
        ([], [], False),
        (["shop.py:find"], [], False),
        ([], ["--tools", "shop.py"], False),
        ([], ["--tools", "groups.py:of_lambda"], False),
        ([], ["--tools", "shop.py:find"], True),
        (["groups.py:of_client"], [], True),
    ],
)
def test_a_case_is_sent_only_if_each_scripted_tool_is_known_to_be_the_clients(
    write, server, service, test, listed, options, is_sent
):
    write(SCRIPTED, tools=listed)
    Path("groups.py").write_text(GROUPS)
    server.queue(service.calls(("find", {"order": 7})), service.says("Lost."))
    [(status, message)] = test("--on", service.arn, *options)
    if is_sent:
        assert (status, service.results(server.requests[1])) == ("passed", [("lost", False)])
    else:
        assert (status, server.requests) == ("error", [])
        assert "name it as --tools MODULE:NAME. If not, give the case only: local." in message


def test_the_same_holds_in_pytest(write, server, service, boto_session):
    with pytest.raises(AssertionError, match="give the client its function in tools="):
        load_cases(write(SCRIPTED))[0].check(AgentClient(service.arn, boto_session=boto_session))
    assert server.requests == []


def test_a_local_search_cannot_be_scripted(write, server, test):
    files, settings = {"documents/a.md": "Lamps."}, '[documents]\ndescription = "Rules."'
    write({"results": {"Retrieve": "None."}, "lacks": "x"}, files=files, settings=settings)
    [(status, message)] = test("--base-url", server.url)
    assert (status, "the service runs by itself" in message, server.requests) == ("error", True, [])


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
@pytest.mark.parametrize(
    ("is_client", "lines", "errors"),
    [
        (False, "results: {get_weather: Sun}, lacks: x", ["gate-script"]),
        (False, "turns: [{ask: Hi, results: {get_weather: Sun}, lacks: x}]", ["gate-script"]),
        (False, "results: {get_weather: Sun}, lacks: x, only: local", []),
        (False, "calls: get_weather", []),
        (True, "calls: get_weather", ["gate"]),
        (True, "calls: get_weather, only: local", []),
        (True, "calls: get_weather, results: {get_weather: Sun}", []),
        (True, "never_calls: get_weather", []),
    ],
)
def test_a_gate_scripts_every_client_tool_and_no_other(agent, stack, kind, is_client, lines, errors):
    case = lines if lines.startswith("turns") else f"ask: Hi, {lines}"
    tools = (
        ClientTools(functions=[get_weather])
        if is_client
        else LambdaTools(FUNCTION_ARN, functions=[get_weather])
    )
    files = {"cases.yaml": f"cases: [{{ask: Ho, lacks: x}}, {{{case}}}]"}
    agent(
        files,
        f'ignore = ["gate-script"]\ntarget = "{kind.__name__[8:]}"',
        kind=kind,
        tools=[tools],
        gate=Gate(),
    )
    assert (
        errors_of(stack) if errors else [each for each in Synthesized(stack).warnings if "gate" in each]
    ) == errors


@pytest.mark.parametrize("settings", ["", 'ignore = ["gate-script"]'])
def test_a_result_for_a_tool_that_synthesis_cannot_see_is_a_liftable_error(agent, stack, settings):
    files = {"cases.yaml": "cases: [{ask: Hi, results: {refund: Done}, lacks: x}]"}
    agent(files, settings, collaborators=[Collaborator(ALIAS_ARN, "Bills.", name="billing")], gate=Gate())
    assert (Synthesized(stack).messages if settings else errors_of(stack)) == (
        [] if settings else ["gate-script"]
    )


def untyped(name):
    start = event(
        "contentBlockStart", contentBlockIndex=1, start={"toolUse": {"toolUseId": "u", "name": name}}
    )
    return [
        *Harness.begins(),
        start,
        Harness.delta(1, toolUse={"input": '{"order": 7}'}),
        *Harness.ends("tool_use"),
    ]


def test_a_call_without_a_type_is_the_clients_only_by_what_it_offers(write, server, test):
    write(SCRIPTED, SCRIPTED)
    server.queue(untyped("find"), Harness.says("Lost."), untyped("orders___find"))
    [own, (status, message)] = test("--on", Harness.arn, "--tools", "shop.py:find")
    assert (own, status, len(server.requests)) == (("passed", ""), "error", 3)
    assert "gave no result for orders___find" in message

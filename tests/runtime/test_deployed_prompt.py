"""On a harness a call's prompt replaces the deployed one. So a variant is added to that, never to a copy."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from helpers import INSTRUCTION, agent_files
from prompted_agent.runtime import (
    AccessDeniedError,
    AgentError,
    ConfigurationError,
    ConfirmationRequired,
    needs_approval,
)
from runtime_support import Harness, Json, refusal

EXPERT = {"role": "expert"}


def at(endpoint):
    return SimpleNamespace(arn=f"{Harness.arn}/harness-endpoint/{endpoint}")


@pytest.fixture
def prompts(folder):
    """A team's layer, without the company's base."""
    return folder(agent_files({"variants/role/expert.md": "Be exact."}))


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=1000)
    monkeypatch.setattr("prompted_agent.runtime.backends._deployed_prompt.monotonic", lambda: clock.seconds)
    return clock


@pytest.mark.parametrize(
    ("called", "sent"),
    [(at("stable"), "One."), (at("live"), "Two."), (at("DEFAULT"), "Three."), (Harness, "Three.")],
)
def test_a_variant_is_added_to_the_version_that_is_called(called, sent, server, connect, prompts):
    server.deployed = Harness.has_versions("One.", "Two.", "Three.", stable=1, live=2)
    server.queue(Harness.says("Yes"))
    connect(called, prompts=prompts).ask("Hi", context=EXPERT)
    assert Harness.prompt(server.requests[0]) == f"{sent}\n\nBe exact."
    assert server.look_ups[-1].path == "/harnesses/weather-abcde12345"


def test_dynamic_prompt_needs_no_folder(server, connect):
    server.deployed = Json({"harness": {"systemPrompt": [{"text": "Rules."}, {"text": "Safety."}]}})
    server.queue(Harness.says("Yes"))
    connect(Harness, dynamic_prompt=lambda context: "Be brief.").ask("Hi")
    assert Harness.prompt(server.requests[0]) == "Rules.\n\nSafety.\n\nBe brief."


def test_a_question_without_a_variant_reads_nothing(server, connect, prompts):
    server.queue(Harness.says("Yes"))
    connect(at("live"), prompts=prompts).ask("Hi")
    assert [Harness.prompt(request) for request in server.requests] == [None]


def test_the_prompt_is_kept_for_a_minute(server, connect, prompts, clock):
    client = connect(at("live"), prompts=prompts)
    server.deployed = Harness.has_versions("One.")
    server.queue(*[Harness.says("Yes")] * 10)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: client.ask("Hi", context=EXPERT), range(8)))
    assert len(server.look_ups) == 2
    server.deployed = Harness.has_versions("One.", "Two.")
    for clock.seconds in (1059, 1060):
        client.ask("Hi", context=EXPERT)
    assert [Harness.prompt(each) for each in server.requests[8:]] == [
        "One.\n\nBe exact.",
        "Two.\n\nBe exact.",
    ]


@pytest.mark.parametrize(
    ("reply", "kind", "cause"),
    [
        (refusal(403, "AccessDeniedException"), AccessDeniedError, "needs bedrock-agentcore:GetHarness and"),
        (Json({"endpoint": {"status": "CREATING"}}), ConfigurationError, "live serves no version yet"),
        (Json({"endpoint": {"liveVersion": "1"}, "harness": {}}), ConfigurationError, "not give it as text"),
    ],
)
def test_a_client_that_cannot_read_it_sends_nothing(reply, kind, cause, server, connect, prompts):
    server.deployed = reply
    with pytest.raises(kind, match=f"prompt cannot be read.*{cause}.*prompts_are_deployed=True"):
        connect(at("live"), prompts=prompts).ask("Hi", context=EXPERT)
    assert server.requests == []


def test_a_caller_may_state_that_its_folder_is_deployed(server, connect, prompts):
    server.queue(Harness.says("Yes"))
    connect(at("live"), prompts=prompts, prompts_are_deployed=True).ask("Hi", context=EXPERT)
    assert [Harness.prompt(request) for request in server.requests] == [f"{INSTRUCTION}\n\nBe exact."]
    with pytest.raises(ConfigurationError, match="Pass that as prompts="):
        connect(Harness, prompts_are_deployed=True)


def test_resuming_reads_the_prompt_before_the_tool_runs(server, connect, prompts):
    paid = []

    @needs_approval
    def refund() -> str:
        paid.append(1)
        return "Paid"

    server.deployed = Harness.has_versions("One.")
    server.queue(Harness.calls(("refund", {})), Harness.says("Done"))
    with pytest.raises(ConfirmationRequired) as waiting:
        connect(Harness, prompts=prompts, tools=[refund]).ask("Refund it", context=EXPERT)
    other, server.deployed = connect(Harness, tools=[refund]), refusal(403, "AccessDeniedException")
    with pytest.raises(AgentError):
        other.resume(waiting.value.pending, approve=True)
    assert paid == []
    server.deployed = Harness.has_versions("One.")
    other.resume(waiting.value.pending, approve=True)
    assert (Harness.prompt(server.requests[1]), paid) == ("One.\n\nBe exact.", [1])

"""`ScriptedAgent`, as a user tests a back end with it."""

from dataclasses import dataclass

import pytest

from prompted_agent.runtime import (
    ConfigurationError,
    ConfirmationRequired,
    TextDelta,
    ThrottledError,
    ToolCall,
    needs_approval,
)
from prompted_agent.testing import AsyncScriptedAgent, ScriptedAgent
from runtime_support import Harness
from runtime_support.blocking import Blocking


@pytest.fixture(params=["sync", "async"])
def scripted(request, background_loop):
    if request.param == "sync":
        return ScriptedAgent
    return lambda *script, **options: Blocking(AsyncScriptedAgent(*script, **options), background_loop)


@needs_approval
def refund(order: int):
    return {"refunded": order}


@dataclass
class Receipt:
    order: int


def test_text_streams_and_the_request_is_kept(scripted):
    agent = scripted(["Hello there!"], dynamic_prompt=lambda context: f"For {context['name']}.")
    *events, last = agent.stream("Hi", session="s", memory_id="ann", context={"name": "Ann"})
    assert (events, last.answer.text) == ([TextDelta("Hello"), TextDelta(" there!")], "Hello there!")
    [request] = agent.requests
    assert (request.question, request.session, request.memory_id, request.added_text) == (
        "Hi",
        "s",
        "ann",
        "For Ann.",
    )
    with pytest.raises(AssertionError, match=r"no reply for.*Again"):
        agent.ask("Again", context={"name": "Ann"})


def test_tools_approvals_and_repairs_are_the_real_ones(scripted):
    agent = scripted(
        [["One moment.", ToolCall("refund", {"order": "7"})], "Done.", '{"order": 7}'], tools=[refund]
    )
    with pytest.raises(ConfirmationRequired) as caught:
        agent.ask("Refund 7", output=Receipt)
    assert agent.resume(caught.value.pending, approve=True, output=Receipt).output == Receipt(7)
    assert agent.requests[1].results == [("refund", '{"refunded": 7}')]
    assert "holds no JSON" in agent.requests[2].question


def test_an_error_comes_with_what_had_arrived(scripted):
    with pytest.raises(ThrottledError) as caught:
        scripted([["So far", ThrottledError("Busy.")]]).ask("Hi")
    assert caught.value.text == "So far"


def test_a_scripted_agent_can_refuse_what_a_service_would(scripted):
    with pytest.raises(ConfigurationError, match="no session attributes"):
        scripted(["Hi"], like=Harness.arn).ask("Hi", session_attributes={"a": "b"})
    with pytest.raises(ConfigurationError, match="A script holds"):
        scripted([{"text": "Hi"}])

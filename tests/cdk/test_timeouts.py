"""Timeouts that would cut an answer short."""

import pytest
from aws_cdk import CfnParameter, Duration

from prompted_agent import PromptedAgent, PromptedHarness
from synthesis import Synthesized, new_function


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
@pytest.mark.parametrize(
    ("seconds", "warnings"), [(None, ["caller-timeout"]), (9, ["caller-timeout"]), (10, [])]
)
def test_a_connected_function_that_cannot_wait_gets_a_warning(agent, stack, kind, seconds, warnings):
    agent(kind=kind).connect(new_function(stack, timeout=seconds and Duration.seconds(seconds)))
    assert Synthesized(stack).warnings == warnings


def test_a_timeout_that_only_deployment_knows_is_not_judged(agent, stack):
    timeout = Duration.seconds(CfnParameter(stack, "Seconds", type="Number").value_as_number)
    agent(kind=PromptedHarness, timeout=timeout).connect(new_function(stack, timeout=timeout))
    assert Synthesized(stack).warnings == []


@pytest.mark.parametrize(
    ("minutes", "warnings"), [(60, []), (61, ["harness-setting"]), (480, ["harness-setting"])]
)
def test_a_harnesss_timeout_beyond_a_streams_hour_gets_a_warning(agent, stack, minutes, warnings):
    agent(kind=PromptedHarness, timeout=Duration.minutes(minutes))
    assert Synthesized(stack).warnings == warnings

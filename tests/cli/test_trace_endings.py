"""`trace` shows how a saved call ended."""

import base64
import json

import pytest


@pytest.fixture
def trace(run, tmp_path):
    def show(events):
        (tmp_path / "events.json").write_text(json.dumps(events))
        return run("trace", "events.json")[1]

    return show


SAID = [{"messageStart": {"role": "assistant"}}, {"contentBlockDelta": {"delta": {"text": "Half"}}}]


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ([{"chunk": {"bytes": "Half an"}}, {"throttlingException": {"message": "Slow down"}}], "Slow down"),
        ([*SAID, {"runtimeClientError": {"message": "No quota"}}], "No quota"),
        ([*SAID, {"messageStop": {"stopReason": "timeout_exceeded"}}], "timeout_exceeded"),
    ],
)
def test_a_trace_that_ends_in_an_error_shows_it(trace, events, cause):
    before, _, after = trace(events).partition("The call ended in a failure")
    assert "Answer, cut short\n    | Half" in before and cause in after


def test_a_trace_with_no_text_shows_its_error(trace):
    assert "Broke" in trace([{"dependencyFailedException": {"message": "Broke"}}])


@pytest.mark.parametrize(
    ("saved", "answer"),
    [("FAIL", "FAIL"), ("DENY", "DENY"), ("ABCD", "ABCD"), (base64.b64encode(b"PASS").decode(), "PASS")],
)
def test_an_answer_that_looks_like_base64_stays(trace, saved, answer):
    assert f"Answer\n    | {answer}\n" in trace([{"chunk": {"bytes": saved}}])

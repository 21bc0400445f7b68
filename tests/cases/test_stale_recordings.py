"""What makes a recorded reply stop answering a request."""

from dataclasses import fields, replace

import pytest

from prompted_agent.local.model import Model, ModelRequest, Reply, write_message
from prompted_agent.local.recordings import RecordedModel, Shelf, Source
from prompted_agent.models import look_up
from prompted_agent.runtime.cases import NoVerdict

REQUEST = ModelRequest(
    step="ORCHESTRATION",
    model="own",
    answerer=look_up("small"),
    is_named=True,
    system="Sort mail.",
    messages=[write_message("user", "Hi")],
)
# A new field of a request has to go in one of these two.
STALE = {
    "step": ("judge", "has no further request of judge"),
    "model": ("other", 'the folder\'s model has changed: "own" is now "other"'),
    "answerer": (look_up("large"), 'the model that answers has changed: "small" is now "large"'),
    "system": ("Sort post.", 'the system prompt has changed: "Sort mail." is now "Sort post."'),
    "messages": ([write_message("user", "Ho")], 'a message has changed: "Hi" is now "Ho"'),
    "tools": ([{"name": "find", "description": "", "schema": {}}], "the tool find is new"),
    "settings": ({"top_k": 1}, "the setting top_k is new"),
    "fields": ({"thinking": "on"}, "the setting thinking is new"),
}
STILL_GOOD = {"streams": True, "is_named": False}


class Greets(Model):
    def receive(self, request):
        yield Reply(content=[{"text": "Hello"}], stop_reason="end_turn")

    def list_unsent(self, request):
        return []


@pytest.fixture
def replay(tmp_path):
    def ask(live=None, **changes):
        model = RecordedModel(Shelf(tmp_path, "agent", ""), Source(True, "small"), live, "record")
        with model.use_tape("case", 0, 1):
            return model.ask(replace(REQUEST, **changes)).text

    ask(Greets())
    return ask


def test_every_field_of_a_request_has_been_decided_on():
    assert {each.name for each in fields(ModelRequest)} == STALE.keys() | STILL_GOOD.keys()


@pytest.mark.parametrize("name", STALE)
def test_a_change_that_the_model_would_see_needs_a_new_recording(replay, name):
    value, said = STALE[name]
    with pytest.raises(NoVerdict) as refusal:
        replay(**{name: value})
    assert said in str(refusal.value)


@pytest.mark.parametrize("name", STILL_GOOD)
def test_any_other_change_is_answered(replay, name):
    assert replay(**{name: STILL_GOOD[name]}) == "Hello"


def test_requests_of_one_step_that_share_no_message_are_both_kept_whole(tmp_path):
    def run(live):
        model = RecordedModel(Shelf(tmp_path, "agent", ""), Source(True, "small"), live, "record")
        with model.use_tape("case", 0, 1):
            return [model.ask(replace(REQUEST, messages=[write_message("user", each)])).text for each in "AB"]

    assert run(Greets()) == run(None) == ["Hello", "Hello"]

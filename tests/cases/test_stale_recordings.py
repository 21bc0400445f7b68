"""What makes a recorded reply stop answering a request."""

from dataclasses import fields, replace

import pytest

from prompted_agent.local.model import Model, ModelRequest, Reply, write_message
from prompted_agent.local.recordings import Player, RecordedModel, Recordings, Source
from prompted_agent.models import look_up
from prompted_agent.runtime.cases import NoVerdict, PlainCase

CASE = PlainCase(name="case", file="cases.yaml", line=1, turns=(), context={}, results={})
SOURCE = Source(True, "small")
REQUEST = ModelRequest(
    step="ORCHESTRATION",
    model="own",
    answerer=look_up("small"),
    is_named=True,
    system="Sort mail.",
    messages=[write_message("user", "Hi")],
    settings={"temperature": 1, "top_p": 0.5},
)
# A new field of a request has to go in one of these two.
STALE = {
    "step": ("judge", "has no further request of judge"),
    "model": ("other", "a setting or the folder's model has changed"),
    "answerer": (look_up("large"), 'the model that answers has changed: "small" is now "large"'),
    "system": ("Sort post.", "the system prompt has changed"),
    "messages": ([write_message("user", "Ho")], "a message has changed"),
    "tools": ([{"name": "find", "description": "", "schema": {}}], "the tools have changed"),
    "settings": ({"temperature": 1, "top_p": 0.6}, "a setting or the folder's model has changed"),
    "fields": ({"thinking": "on"}, "a setting or the folder's model has changed"),
}
STILL_GOOD = {"streams": True, "is_named": False, "settings": {"top_p": 0.5, "temperature": 1.0}}


class Greets(Model):
    def receive(self, request):
        yield Reply(content=[{"text": "Hello"}], stop_reason="end_turn")

    def list_unsent(self, request):
        return []


@pytest.fixture
def replay(tmp_path):
    def ask(live=None, **changes):
        player = Player(Recordings(is_replay=not live), tmp_path, "agent")
        with player.play(CASE, 0, SOURCE, {}, "record"):
            return RecordedModel(SOURCE, live).ask(replace(REQUEST, **changes)).text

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

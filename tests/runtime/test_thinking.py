import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompted_agent.runtime.conversation import Transcript


def read(*chunks):
    transcript = Transcript()
    for chunk in chunks:
        transcript.say(chunk)
    transcript.flush()
    return transcript.text, transcript.trace.reasoning


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  1 < 2 <b> <think", ("  1 < 2 <b> <think", "")),
        ("\n<thinking>a</thinking>\n\nYes", ("Yes", "a")),
        ("One <thinking>a</thinking>two<thinking>b</thinking>", ("One two", "a\n\nb")),
        ("Yes<thinking>never closed", ("Yes", "never closed")),
        ("opened by the template</thinking>\nYes", ("Yes", "opened by the template")),
        ("<thinking>a</thinking>Yes</thinking>", ("Yes", "a")),
    ],
)
def test_blocks(text, expected):
    assert read(text) == read(*text) == expected


@given(st.lists(st.sampled_from(["<thinking>", "</thinking>", "<", "</", "thin", "king>", "a", " ", "\n"])))
def test_the_cuts_between_chunks_change_nothing(pieces):
    text = "".join(pieces)
    assert read(text) == read(*pieces) == read(*text)

import pytest
from hypothesis import given, settings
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
        ("<thinking>never closed", ("", "never closed")),
        ("<think>a</think>Yes", ("Yes", "a")),
        ("no opening\n</think>\nYes", ("Yes", "no opening")),
        ("<thinking>I may quote `</thinking>`.</thinking>Yes", ("Yes", "I may quote `</thinking>`.")),
        ('They said "hi"</thinking>Yes', ("Yes", 'They said "hi"')),
        ("opened by the template</thinking>\nYes", ("Yes", "opened by the template")),
        ("<thinking>a</thinking>Yes</thinking>", ("Yes", "a")),
    ],
)
def test_thinking_blocks_are_told_from_the_answer_however_the_text_is_split(text, expected):
    assert read(text) == read(*text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Ask for a `<thinking>` tag. Then stop.",
        "End it with `</thinking>`. Then stop.",
        'Write "<think>" first, and "</think>" last.',
        "Yes<thinking>never closed",
        "Use <thinking> and </thinking> tags.",
        "Close it with </thinking> and go on.",
        "Write `<thinking>plan</thinking>` first.",
        "Like so:\n```\n<thinking>plan</thinking>\n```\nDone.",
    ],
)
def test_a_tag_that_is_only_mentioned_is_text(text):
    assert read(text) == read(*text) == (text, "")


PIECES = [
    "<thinking>",
    "</thinking>",
    "<think>",
    "<",
    "</",
    "thin",
    "king>",
    "k>",
    "a",
    " ",
    "\n",
    "`",
    "```",
    '"',
]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES)))
def test_the_cuts_between_chunks_change_nothing(pieces):
    text = "".join(pieces)
    assert read(text) == read(*pieces) == read(*text)

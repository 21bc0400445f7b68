"""What --coverage takes for a sentence, and what it leaves of a text without one."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import agent_files, spec_of
from prompted_agent.local.coverage._sentences import leave_out, list_sentences
from prompted_agent.local.coverage._splitting import MARKUP, cut_out, list_cuts, split_sentences
from prompted_agent.targets import Abilities

LONG = "When a customer asks about an order that has not arrived yet, call"


@pytest.mark.parametrize(
    "expected",
    [
        ["Be kind.", " Never guess!", " Is it late?", " Say so"],
        ["Use 3.5 kg, e.g. Rice, from shop.example.com.", " Ask Dr. Lee, i.e. Ann, etc. if unsure."],
        ["We ship to the U.S. only.", " We open at 9 a.m. daily.", " never guess."],
        ['Say "No. Sorry." and stop.', ' Say "Yes."', " Run `a. B` now.", " **Stop.**", " Wait... then go."],
        ["Be brief", "\nUse English", "\nRules:", "\nNo jokes"],
        ["be brief", "\nuse English"],
        [f"{LONG}\nHarbour Books.", " Then wait,\nAnn says.", "\nKeep it\nshort."],
        ["Rules:", "\n- One. And more.\n  Still one.", "\n  * Inner", "\n2. Two.", "\nAfter.", " Last."],
        ["# Tone. Style", "\nbe kind.", "\n| a. B | c |", '\n```json\n{"a": "B. C"}\n\n- d\n```', "\nDone."],
        ["返金は約束しない。", "「はい。どうぞ。」と答える。", "本当ですか？", "「いいえ。」", "次へ"],
        ["不要承诺退款。", "请说“好的。”", "谢谢！", "\n・項目。二文目。", "\n1、第一。第二。"],
        ["यह ठीक है।", " هل أنت بخير؟", " Oui."],
        ["Answer inside <answer></answer>.", " Use $tools$ well.", " $ai_prefix$ is kind."],
    ],
)
def test_where_sentences_end(expected):
    text = "".join(expected)
    assert [text[start:end] for start, end in split_sentences(text)] == [each.strip() for each in expected]


@pytest.mark.parametrize(
    ("text", "texts_without"),
    [
        ("One. Two. Three.", ["Two. Three.", "One. Three.", "One. Two. "]),
        (
            "A:\n- One\n  - Two\nB.",
            ["- One\n  - Two\nB.", "A:\n  - Two\nB.", "A:\n- One\nB.", "A:\n- One\n  - Two\n"],
        ),
        ("$instruction$ Be kind.$question$", ["$instruction$ $question$"]),
        ('<rule id="1">Say no.</rule>\n---\n<b/>', ['<rule id="1"></rule>\n---\n<b/>']),
        ("Put it in <answer> and </answer>, for $question$.", ["<answer></answer>$question$"]),
    ],
)
def test_what_is_left_without_each(text, texts_without):
    assert [cut_out(text, list_cuts(text, span)) for span in split_sentences(text)] == texts_without


pieces = [
    "Word",
    "word",
    " ",
    ". ",
    "\n",
    "\n\n",
    "- ",
    "。",
    "語",
    '"',
    "\\",
    "<a>",
    "</a>",
    "$question$",
    "😀",
    "```",
    "# ",
]
texts = st.lists(st.sampled_from(pieces), max_size=25).map("".join)


@given(texts)
def test_without_all_sentences_every_word_is_gone_and_all_markup_is_there(text):
    rest = cut_out(text, [cut for span in split_sentences(text) for cut in list_cuts(text, span)])
    assert [found[0] for found in MARKUP.finditer(rest)] == [found[0] for found in MARKUP.finditer(text)]
    assert not any(map(str.isalpha, MARKUP.sub("", rest)))


def places(spec):
    return [(each.file.partition("agent/")[2], each.line, each.text) for each in list_sentences(spec)]


@pytest.mark.parametrize("is_ascii", [True, False])
def test_a_whole_template_keeps_its_structure_and_loses_only_that_sentence(folder, is_ascii):
    def write(system, user):
        messages = [{"role": "user", "content": [{"type": "text", "text": user}]}]
        return {
            "anthropic_version": "bedrock-2023-05-31",
            "_comment": "A note.",
            "system": system,
            "messages": messages,
        }

    text = json.dumps(
        write('$instruction$\nSay "é😀".\nUse C:\\tmp.', "Asked: $question$"), indent=1, ensure_ascii=is_ascii
    )
    spec = spec_of(folder(agent_files({"ORCHESTRATION.json": text, "instruction.md": "Hi."})))
    assert places(spec)[1:] == [
        ("ORCHESTRATION.json", 4, 'Say "é😀".'),
        ("ORCHESTRATION.json", 4, "Use C:\\tmp."),
        ("ORCHESTRATION.json", 11, "Asked:"),
    ]
    rebuilt = (spec.build(leave_out(spec.folder, [each]), Abilities()) for each in list_sentences(spec)[1:])
    assert [each.steps["ORCHESTRATION"].content for each in rebuilt] == [
        write("$instruction$\nUse C:\\tmp.", "Asked: $question$"),
        write('$instruction$\nSay "é😀".\n', "Asked: $question$"),
        write('$instruction$\nSay "é😀".\nUse C:\\tmp.', "$question$"),
    ]


def test_a_sentence_from_jinja_is_at_the_line_of_its_source(folder):
    source = """{# A note. #}
If the customer asks about lamps, say no.
{% for day in days %}
We are closed on {{ day }}.
{% endfor %}
{% include "_tone.md" %}
{{ firm }} takes no cheques.
{{ motto }}
If the customer asks about chairs, say yes."""
    settings = '[variables]\ndays = ["Monday", "Sunday"]\nfirm = "Harbour Books"\nmotto = "Read!\\nDream!"'
    spec = spec_of(folder(agent_files({"instruction.md.j2": source, "_tone.md": "\nBe kind."}, settings)))
    assert [(file[0], line, text[:14]) for file, line, text in places(spec)] == [
        ("i", 2, "If the custome"),
        ("i", 4, "We are closed "),
        ("i", 4, "We are closed "),
        ("_", 2, "Be kind."),
        ("i", 7, "Harbour Books "),
        ("i", None, "Read!"),
        ("i", None, "Dream!"),
        ("i", 9, "If the custome"),
    ]


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_an_example_goes_as_a_whole_and_no_strategy_is_covered(folder, target):
    examples = "## One\nHuman: Open? Now?\nAI: Yes.\n\n## Two\nHuman: Late?\nAI: No."
    spec = spec_of(
        folder(agent_files({"ORCHESTRATION/examples.md": examples, "instruction.md": "Hi."})), target
    )
    assert [each[1:] for each in places(spec)] == [
        (1, "Hi."),
        (2, "Human: Open? Now? AI: Yes."),
        (6, "Human: Late? AI: No."),
    ]
    for left_out, kept in (([1], ["Late?"]), ([2], ["Open?"]), ([1, 2], [])):
        trial = spec.build(
            leave_out(spec.folder, [list_sentences(spec)[each] for each in left_out]), Abilities()
        )
        assert ([each for each in ("Open?", "Late?") if each in str(trial.list_texts())], trial.findings) == (
            kept,
            [],
        )

"""Mistakes in a folder that were once missed, and sound folders that were once refused."""

import json
import re
import subprocess
import sys

import pytest

from helpers import INSTRUCTION, NOVA, SONNET, agent_files, brief, findings_of, spec_of, system_of, template
from prompted_agent import Finding
from prompted_agent.cli import main
from prompted_agent.files import Reader
from prompted_agent.findings import RULES, Location
from prompted_agent.models._lookup import KNOWN, PREFIXES, look_up, other_purpose
from prompted_agent.tools import read_openapi, write_payload


@pytest.fixture
def found(folder):
    return lambda files=None, settings="", model=SONNET, **options: findings_of(
        folder(agent_files(files, settings, model)), **options
    )


def prose(text):
    return {"instruction.md": f"{INSTRUCTION}\n{text}"}


@pytest.mark.parametrize(
    ("examples", "lines"),
    [
        ("### Human: a\n### AI: b", [1, 2]),
        ("Human: a\nAI: b\n\n### Human:\nc\n### AI:\nd", [4, 6]),
        ("Human: a\nAssistant: b\nHuman: c\nAI: d", [2]),
        ("Human: a\nAI: b\nUser: c\nAI: d", [3]),
        ("Human: a\nAI: b\n- Human: c\n- AI: d", [3, 4]),
        ("Human: a\nAI: b\n> **Human**: c\n[AI] d", [3, 4]),
        ("Human: a\nAI: b\n2. Human: c\nAI - d", [3, 4]),
        ("Human: a\nA: b\nHuman: c\nAI: d", [2]),
        ("Human: a\nHuman: c\nAI: d", [2]),
        ("Human: A title?\nAI: Use this:\n# Heading", [3]),
        ("Human: a\nAI: b\n## Opening hours\nHuman: c\nAI: d", [3]),
        ("# Examples\nHuman: a\nAI: b\n\n## Refunds\nHuman: c\nAI: d", []),
        ("Human: a\nAI: b\n## Example 2\nHuman: c\nAI: Answer: d\nOutput: e\n---", []),
        ("Human: a\nAI: b\nAI-based tools help.\nHuman: c\nAI: d", []),
    ],
)
def test_a_line_of_the_examples_that_may_be_misread_is_named(found, examples, lines):
    assert brief(found({"ORCHESTRATION/examples.md": examples})) == [
        f"warning examples-unclear examples.md:{line}" for line in lines
    ]


@pytest.mark.parametrize(
    ("file", "said"),
    [
        ("KNOWLEDGE_BASE/prefix.md", "KNOWLEDGE_BASE_RESPONSE_GENERATION/"),
        ("routing/notes.md", "ROUTING_CLASSIFIER/"),
        ("parts/suffix.md", "Name it after a step"),
        ("ORCHESTRATION/variants/a.md", "variants/, at the top"),
    ],
)
def test_a_folder_that_nothing_reads_is_named(found, file, said):
    [finding] = found({file: "Text."})
    assert (finding.rule, finding.severity, said in finding.fix) == ("file-unused", "warning", True)
    assert finding.file.endswith(file.rpartition("/")[0])


def test_a_folder_of_includes_is_not_lost(found):
    assert (
        found({"instruction.md.j2": "{% include 'parts/suffix.md' %}", "parts/suffix.md": INSTRUCTION}) == []
    )


def test_only_a_readme_file_is_passed_over(folder, capsys):
    files = {"readme-writer/instruction.md": "Short.", "other/instruction.md": INSTRUCTION}
    assert main(["check", str(folder(files))]) == 1
    assert "Checked 2 folders: 1 error" in capsys.readouterr().out
    variants = {"variants/job/readme-writer.md": "Write.", "variants/job/README.md": "Notes."}
    assert spec_of(folder(agent_files(variants), "v")).prompts.variants == {
        "job": {"readme-writer": "Write."}
    }


@pytest.mark.parametrize(
    "files",
    [
        prose("```\n<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n```"),
        prose("<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE"),
        prose("~~~\n<<<<<<< yours\n~~~"),
        {"ORCHESTRATION/suffix.md": "/no_think"},
        {"ORCHESTRATION/suffix.md": "/think"},
        prose("«\xa0Désolé\xa0»"),
        prose("«\xa0Café\xa0!\xa0» et „Fuß“"),
        prose("```jsx\n<Box value={input} />\n```"),
        {"ORCHESTRATION/suffix.md": "Write `f(x={tools})` or `{{ name }}`.\n```\n<!-- a -->\n```"},
    ],
)
def test_sound_text_gets_no_finding(found, files):
    assert found(files) == []


@pytest.mark.parametrize(
    ("rule", "files", "model"),
    [
        ("merge-conflict", prose("<<<<<<< HEAD"), SONNET),
        ("only-a-path", {"ORCHESTRATION/suffix.md": "../notes.md"}, SONNET),
        ("mojibake", prose("cafÃ©"), SONNET),
        ("invisible-character", prose("a\x1bb"), SONNET),
        ("file-misnamed", {"instructions.md": "x", "instruction.md": INSTRUCTION}, SONNET),
        ("model-needs-profile", {}, "anthropic.claude-opus-4-7"),
        ("model-not-text", {}, "acme.embedded-chat"),
        ("model-misspelt", {}, "us.anthropic.claude-sonet-4-6"),
        ("template-needs-json", {"ORCHESTRATION.txt": "$question$"}, SONNET),
    ],
)
def test_ignore_lifts_an_error_that_rests_on_a_guess(found, rule, files, model):
    assert [each.rule for each in found(files, model=model) if each.severity == "error"] == [rule]
    assert [each for each in found(files, f'ignore = ["{rule}"]', model) if each.severity == "error"] == []


def test_ignore_lifts_no_certain_error_and_none_of_a_teams(folder):
    spec = spec_of(
        folder(agent_files({"instruction.md": "Short."}, 'ignore = ["instruction-length", "mojibake"]'))
    )
    theirs = Finding("mojibake", "error", None, None, "Ours.", "Mend it.")
    assert [each.rule for each in spec.check(others=[theirs])] == ["mojibake", "instruction-length"]
    assert all(
        RULES[id].is_guess
        for id in RULES
        if id.startswith("model-") and RULES[id].severity == "error" and id != "model-missing"
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"---\ntitle: Mail\n---\n{INSTRUCTION}", 1),
        (f'+++\ntitle = "Mail"\n+++\n{INSTRUCTION}', 1),
        (f"{INSTRUCTION}\n<!-- TODO -->", 2),
        (f"{INSTRUCTION}\n\nBe <!-- very\nvery --> kind.", 3),
    ],
)
def test_a_note_for_the_author_is_a_warning_and_stays(folder, text, line):
    path = folder(agent_files({"instruction.md": text}))
    assert brief(findings_of(path)) == [f"warning author-note instruction.md:{line}"]
    assert spec_of(path).prompts.instruction == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{% set s %}{{ v }}{% endset %}{{ s | tojson }}", '"a\\nb"'),
        ("{% set s | tojson %}{{ v }}{% endset %}{{ s }}", '"a\\nb"'),
        ("{% macro m() %}{{ v }}{% endmacro %}{{ [m()] | tojson }} {{ [m()] }}", "[\"a\\nb\"] ['a\\nb']"),
        ("{% macro m() %}{{ v }}{% endmacro %}{{ m().splitlines() | length }}", "2"),
        ("{% filter urlencode %}{{ v }}{% endfilter %}", "a%0Ab"),
        ("{% set s %}{{ v }}{% endset %}{{ s == v }} {{ s | replace('\\n', ' ') }}", "True a b"),
        ("{% filter upper | trim %}{{ v }}{% endfilter %}", "A\nB"),
    ],
)
def test_a_captured_value_keeps_its_own_text(folder, text, expected):
    path = folder(agent_files({"instruction.md.j2": text}))
    assert spec_of(path, variables={"v": "a\nb"}).prompts.instruction == expected


def test_a_filter_block_still_keeps_a_value_inside_its_json_string(folder):
    text = "{% filter trim | replace('@', '') %}" + template("@{{ v }}") + "{% endfilter %}"
    assert (
        system_of(spec_of(folder(agent_files({"ORCHESTRATION.json.j2": text})), variables={"v": '"\n'}))
        == '"\n'
    )


def test_a_set_does_not_follow_the_hash_seed(folder):
    text = (
        "{% set s = a.keys() - b.keys() %}{{ s }} {{ s | join }} "
        "{% for k in s - c.keys() %}{{ k }}{% endfor %}"
    )
    tables = "[variables]\na = {z=1, y=1, x=1, w=1, v=1}\nb = {v=1}\nc = {w=1}"
    command = [
        sys.executable,
        "-m",
        "prompted_agent",
        "render",
        folder(agent_files({"instruction.md.j2": text}, tables)),
    ]
    for seed in "123":
        shown = subprocess.run(command, env={"PYTHONHASHSEED": seed}, capture_output=True, text=True).stdout
        assert "{'w', 'x', 'y', 'z'} wxyz xyz\n" in shown


@pytest.mark.parametrize("value", ["a\x1b[2Jb", "a\u202eb", ["fine", {"key": "\u2066"}]])
def test_a_hidden_character_in_a_value_is_a_warning(found, value):
    [finding] = found({"instruction.md.j2": INSTRUCTION + "{{ v }}"}, variables={"v": value})
    assert (finding.rule, finding.severity, "variable v" in finding.message) == (
        "invisible-character",
        "warning",
        True,
    )


def test_every_undefined_variable_is_named_in_one_run(found):
    lines = [f"{{{{ v{n} }}}}" for n in range(8)] + ["{% if a.b %}{% endif %}", "{% include '_b.j2' %}"]
    files = {"instruction.md.j2": "\n".join(lines), "_b.j2": "{{ z | upper }}"}
    assert brief(found(files)) == [
        "error variable-undefined _b.j2:1",
        *(f"error variable-undefined instruction.md.j2:{line}" for line in range(1, 10)),
    ]


def test_each_leftover_of_a_react_prompt_is_named(found):
    text = 'You work for {company}.\nAction: a tool\nFinal Answer: {{"a": 1}}\nQuestion: {input}'
    findings = found({"ORCHESTRATION/prefix.md": text}, 'input_variables = ["input"]', stand_ins=True)
    assert sorted(brief(findings)) == [
        *(f"warning placeholder-foreign prefix.md:{line}" for line in (1, 3, 4)),
        "warning react-format prefix.md:2",
        "warning react-format prefix.md:3",
        "warning variable-unused agent.toml:2",
    ]
    fixes = {(each.rule, each.line): each.fix for each in findings}
    assert fixes["variable-unused", 2].startswith("Remove input from input_variables")
    assert fixes["placeholder-foreign", 4].startswith("Remove it")


@pytest.mark.parametrize("name", ["input", "agent_scratchpad", "chat_history"])
def test_what_langchain_filled_in_is_never_to_be_given_a_value(found, name):
    fixes = [each.fix for each in found(settings=f'input_variables = ["{name}"]')]
    assert fixes == [f"Remove {name} from input_variables: the service supplies it for each request."] * 2


def test_following_those_fixes_gives_a_clean_folder(found):
    files = {"ORCHESTRATION/prefix.md.j2": 'You work for {{ company }}.\n{"a": 1}'}
    assert found(files, '[variables]\ncompany = "the library"') == []


def test_a_report_layout_is_no_leftover(found):
    assert found(prose("Lay it out so:\nObservation: what you saw\nAction: what to do for {name}")) == []


REGIONS = [
    None,
    "us-east-1",
    "us-west-2",
    "us-gov-west-1",
    "eu-west-2",
    "ap-northeast-1",
    "ap-south-1",
    "sa-east-1",
]


@pytest.mark.parametrize("region", REGIONS)
def test_every_suggested_model_id_passes(region):
    from prompted_agent.checks import check_model

    ids = [
        *KNOWN,
        "amazon.titan-embed-text-v2:0",
        "anthropic.claude-sonet-4-6",
        "amazon.nova-pro",
        "claude-opus-5",
    ]
    suggested = {
        id
        for prefix in ("", *(f"{each}." for each in PREFIXES))
        for bare in ids
        for finding in check_model(look_up(prefix + bare), Location(), region)
        for id in re.findall(r"[\w-]+\.[\w.:-]*\w", finding.fix)
    }
    assert suggested
    assert {
        id: found for id in suggested if (found := list(check_model(look_up(id), Location(), region)))
    } == {}


THINKING = {"thinking": {"type": "enabled", "budget_tokens": 2000}}


@pytest.mark.parametrize(
    ("model", "step", "expected"),
    [
        ("us.amazon.nova-premier-v1:0", {}, ["warning model-retired"]),
        ("us.meta.llama3-2-90b-instruct-v1:0", {}, ["warning model-retired"]),
        ("us.anthropic.claude-opus-5", {}, []),
        ("anthropic.claude-opus-5", {}, ["warning model-needs-profile"]),
        ("us.anthropic.claude-sonnet-5-5", {}, ["warning model-region"]),
        ("us.anthropic.claude-opus-5", {"inference": {"temperature": 1}}, ["error sampling-refused"]),
        (SONNET, {"inference": {"temperature": 0}, "request_fields": THINKING}, ["error sampling-refused"]),
        (SONNET, {"request_fields": THINKING}, []),
        (NOVA, {"inference": {"temperature": 0}, "request_fields": THINKING}, []),
        ("openai.gpt-5.4", {}, ["error model-not-served"]),
    ],
)
def test_the_table_of_models(found, model, step, expected):
    findings = found(settings='strategy = "direct"', model=model, steps={"ORCHESTRATION": step})
    assert [f"{each.severity} {each.rule}" for each in findings] == expected


@pytest.mark.parametrize(
    "model", ["us.anthropic.claude-opus-6", "us.anthropic.claude-sonnet-4-7", "zai.glm-4.8"]
)
def test_no_suggestion_changes_a_version(found, model):
    [finding] = found(model=model)
    assert (finding.rule, "Did you mean" in finding.fix) == ("model-unknown", False)


def test_every_text_model_that_the_cdk_lists_is_known():
    from aws_cdk.aws_bedrock import FoundationModelIdentifier as Listed

    ids = {getattr(Listed, name).model_id for name in dir(Listed) if re.fullmatch("[A-Z][A-Z0-9_]+", name)}
    assert {re.sub(r":\d+k$", "", id) for id in ids if not other_purpose(id)} - KNOWN.keys() == set()


@pytest.mark.parametrize(
    "text",
    [
        "openapi: 3.0.0\ninfo: {version: 1.10}\nx: {type: string, enum: [1.10, 2.5]}\ny: {maximum: 1.10}\n",
        '{"info": {"version": 1.10}, "x": {"type": "string", "enum": [1.10, 2.5]}, "y": {"maximum": 1.10}}',
    ],
)
def test_a_number_that_is_meant_as_text_keeps_its_spelling(text):
    deployed = json.loads(write_payload(read_openapi(text, Location(), Reader()), ()))
    assert (deployed["info"]["version"], deployed["x"]["enum"], deployed["y"]) == (
        "1.10",
        ["1.10", 2.5],
        {"maximum": 1.1},
    )


@pytest.mark.parametrize(
    "value",
    [
        '[\n  ["a"],\n  ["b"]\n]',
        "[ # [x]\n  [1],\n  { k = '[' },\n]",
        '["""\n[t]\nunused = 1\n"""]',
        '"\\"["',
    ],
)
def test_a_finding_after_a_long_toml_value_has_its_line(found, value):
    findings = found({"instruction.md.j2": INSTRUCTION + "{{ v }}"}, f"[variables]\nv = {value}\nunused = 1")
    assert brief(findings) == [f"warning variable-unused agent.toml:{4 + value.count(chr(10))}"]


@pytest.mark.parametrize(
    ("settings", "sentence"),
    [
        ("", "You are an assistant, in a continuing conversation with the user."),
        ('ai_prefix = "Desk"', "You are Desk, in a continuing conversation with Human."),
    ],
)
@pytest.mark.parametrize("target", ["agent", "harness"])
def test_the_conversational_strategy_reads_as_a_sentence(folder, settings, sentence, target):
    path = folder(agent_files(settings=f'strategy = "conversational"\n{settings}'))
    assert spec_of(path, target).prompts.system.startswith(sentence)


def test_init_writes_that_sentence_too(tmp_path):
    main(["init", str(tmp_path / "new"), "--strategy", "conversational"])
    assert spec_of(tmp_path / "new").prompts.system.startswith("You are an assistant, in")


@pytest.mark.parametrize(
    ("part", "text", "lost"),
    [
        (
            "suffix",
            "Be kind.\nNever give advice, even inside <answer> tags.",
            ["Never give advice, even inside <answer> tags."],
        ),
        (
            "prefix",
            "A.\nThink in <thinking> tags. Be brief. End with </answer>.",
            ["Think in <thinking> tags.", "End with </answer>."],
        ),
        ("suffix", "A.\nWhat the user said: $question$", ["What the user said: $question$"]),
        ("examples", "Human: a\nAI: <thinking>Why so.</thinking>b", ["<thinking>Why so.</thinking>"]),
    ],
)
def test_what_a_harness_leaves_out_is_quoted(found, part, text, lost):
    findings = found({f"ORCHESTRATION/{part}.md": text}, target="harness")
    assert [(each.line, each.message.partition('"')[2][:-1]) for each in findings] == [
        (2, each) for each in lost
    ]

"""Text that may be misread or lost is named, and sound text is not."""

import pytest

from helpers import INSTRUCTION, agent_files, brief, findings_of, prose, spec_of
from prompted_agent.cli import main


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
    ("text", "line"),
    [
        (f"---\ntitle: Mail\n---\n{INSTRUCTION}", 1),
        (f'+++\ntitle = "Mail"\n+++\n{INSTRUCTION}', 1),
        (f"{INSTRUCTION}\n<!-- TODO -->", 2),
        (f"{INSTRUCTION}\n\nBe <!-- very\nvery --> kind.", 3),
    ],
)
def test_a_note_for_the_author_is_refused_and_if_that_is_lifted_stays(folder, text, line):
    path = folder(agent_files({"instruction.md": text}))
    assert brief(findings_of(path)) == [f"error author-note instruction.md:{line}"]
    lifted = folder(agent_files({"instruction.md": text}, 'ignore = ["author-note"]'))
    assert (findings_of(lifted), spec_of(lifted).prompts.instruction) == ([], text)


NOTE = "<!-- old rule: give 50% -->"
SKILL = f"---\nname: loans\ndescription: Use it to renew a loan.\n---\n{NOTE}"


@pytest.mark.parametrize(
    ("files", "settings", "expected"),
    [
        ({"ORCHESTRATION/suffix.md.j2": NOTE}, "", ["error author-note suffix.md.j2:1"]),
        ({"variants/role/staff.md": NOTE}, "", ["error author-note staff.md:1"]),
        ({"skills/loans/SKILL.md": SKILL}, 'skills = ["skills/loans"]', ["error author-note SKILL.md:5"]),
        ({"ORCHESTRATION/suffix.md": f"Start with `{NOTE}`.\n\n```html\n{NOTE}\n```"}, "", []),
        ({"ORCHESTRATION/suffix.md": f"Start with:\n\n    {NOTE}"}, "", ["warning author-note suffix.md:3"]),
        ({"ORCHESTRATION/suffix.txt": NOTE}, "", ["warning author-note suffix.txt:1"]),
        (
            {"ORCHESTRATION/suffix.md.j2": "{{ a }}"},
            f'variables.a = "{NOTE}"',
            ["warning author-note suffix.md.j2:1"],
        ),
    ],
)
def test_a_comment_is_an_error_only_where_a_viewer_hides_it(found, files, settings, expected):
    assert brief(found(files, settings, target="harness")) == expected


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

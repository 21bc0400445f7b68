"""A value keeps its text through Jinja, and every missing one is named."""

import subprocess
import sys

import pytest

from helpers import INSTRUCTION, agent_files, brief, spec_of, system_of, template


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

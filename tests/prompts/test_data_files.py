"""Numbers keep their spelling, and findings their line, in JSON, YAML and TOML."""

import json

import pytest

from helpers import INSTRUCTION, brief
from prompted_agent.files import Reader
from prompted_agent.findings import Location
from prompted_agent.tools import read_openapi, write_payload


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

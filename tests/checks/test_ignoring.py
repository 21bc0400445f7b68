"""`ignore` lifts the errors that rest on a guess, and no others."""

import pytest

from helpers import INSTRUCTION, SONNET, agent_files, prose, spec_of
from prompted_agent import Finding
from prompted_agent.findings import RULES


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
        ("template-needs-json", {"ORCHESTRATION.txt": "$instruction$ $question$"}, SONNET),
    ],
)
def test_ignore_lifts_an_error_that_rests_on_a_guess(found, rule, files, model):
    [error] = [each for each in found(files, model=model) if each.severity == "error"]
    assert error.rule == rule
    assert error.fix.endswith(f' To accept it, add "{rule}" to ignore in agent.toml.')
    assert [each for each in found(files, f'ignore = ["{rule}"]', model) if each.severity == "error"] == []


def test_ignore_lifts_no_certain_error_and_none_of_a_teams(folder):
    spec = spec_of(
        folder(agent_files({"instruction.md": "Short."}, 'ignore = ["instruction-length", "mojibake"]'))
    )
    theirs = Finding("mojibake", "error", None, None, "Ours.", "Mend it.")
    assert [each.rule for each in spec.check(others=[theirs])] == ["mojibake", "instruction-length"]
    assert all(
        RULES[id].is_liftable
        for id in RULES
        if id.startswith("model-") and RULES[id].severity == "error" and id != "model-missing"
    )

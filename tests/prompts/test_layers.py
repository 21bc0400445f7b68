import pytest

from helpers import (
    CLAUDE_3_5,
    INSTRUCTION,
    NOVA,
    SONNET,
    agent_files,
    brief,
    findings_of,
    spec_of,
    system_of,
    template,
)


def test_later_wins_by_stem_and_key(folder):
    settings = "[inference]\ntemperature = 0.1\ntop_k = 5\nmax_tokens = 7"
    base = folder(
        agent_files({"instruction.txt": "old", "ORCHESTRATION/safety.md": "Ours."}, settings, NOVA), "base"
    )
    toml = "[inference]\ntemperature = 0.2\nunset = ['topK', 'stop_sequences']"
    top = folder(
        {"instruction.md": INSTRUCTION, "ORCHESTRATION/prefix.md": "Top.", "agent.toml": toml}, "top"
    )
    spec = spec_of([[base], [[top]]], inference={"max_tokens": 9})
    assert spec.prompts.instruction == INSTRUCTION
    assert system_of(spec).startswith("Top.")
    assert "Ours." in system_of(spec)
    assert "Never reveal" not in system_of(spec)
    assert spec.steps["ORCHESTRATION"].inference == {"temperature": 0.2, "top_p": 1, "max_tokens": 9}


def test_a_base_that_two_layers_extend_stays_beneath_both(folder):
    folder(agent_files({"instruction.md": "base"}), "base")
    left = folder({"agent.toml": 'extends = "../base"', "instruction.md": INSTRUCTION}, "left")
    right = folder({"agent.toml": "extends = '..\\base'"}, "right")
    assert spec_of([left, right]).prompts.instruction == INSTRUCTION


def test_a_cycle_is_named(folder):
    folder({"agent.toml": '\nextends = "../a"'}, "b")
    [finding] = findings_of(folder({"agent.toml": 'extends = "../b"'}, "a"))
    assert brief([finding]) == ["error extends-cycle agent.toml:2"]
    assert [part.rstrip(".")[-1] for part in finding.message.split(" -> ")] == ["a", "b", "a"]


def test_a_finding_points_at_the_layers_own_file(folder):
    base = folder(agent_files({"ORCHESTRATION/suffix.md.j2": "{# note #}\n{% include '_tone.md' %}"}), "base")
    top = folder({"_tone.md": "Be kind.\n\nUse $memory_contnet$."}, "top")
    [finding] = findings_of([base, top])
    assert (finding.file, finding.line, finding.column) == (str(top / "_tone.md"), 3, 5)


def test_a_whole_template_and_parts_replace_each_other(folder):
    whole = folder(agent_files({"ORCHESTRATION.json": template()}), "whole")
    parts = folder(agent_files({"ORCHESTRATION/prefix.md": "Parts."}), "parts")
    assert "Parts." not in system_of(spec_of([parts, whole]))
    assert "Parts." in system_of(spec_of([whole, parts]))
    assert brief(findings_of([whole, parts])) == ["error template-replaced prefix.md:None"]


def test_only_steps_with_a_template_are_emitted(folder):
    assert spec_of(folder(agent_files(settings="[steps.ORCHESTRATION]\nenabled = true"))).steps == {}


@pytest.mark.parametrize("content", [None, "{ not json", "", b"\xff", '"{{resolve:ssm:x}}"'])
def test_a_disabled_step_is_not_judged_and_has_a_sound_template(folder, content):
    path = folder(agent_files({"POST_PROCESSING.json": content}, "[steps.POST_PROCESSING]\nenabled = false"))
    assert findings_of(path) == []
    assert system_of(spec_of(path), "POST_PROCESSING") == "Unused."


@pytest.mark.parametrize(
    ("model", "step", "given", "expected"),
    [
        (SONNET, "ORCHESTRATION", {}, {"temperature": 1, "stop_sequences": ["</answer>"]}),
        (SONNET, "ORCHESTRATION", {"top_p": 0.5}, {"top_p": 0.5, "stop_sequences": ["</answer>"]}),
        ("us.anthropic.claude-opus-4-7", "ORCHESTRATION", {}, {"stop_sequences": ["</answer>"]}),
        ("us.anthropic.claude-future-9", "ORCHESTRATION", {}, {"stop_sequences": ["</answer>"]}),
        ("acme.big-v1", "ORCHESTRATION", {"temperature": 0}, {"temperature": 0}),
        (
            CLAUDE_3_5,
            "MEMORY_SUMMARIZATION",
            {"unset": ["top_k"]},
            {"temperature": 0, "top_p": 1, "max_tokens": 4096, "stop_sequences": ["\n\nHuman:"]},
        ),
    ],
)
def test_defaults_follow_the_step_and_the_model(folder, model, step, given, expected):
    path = folder(agent_files({f"{step}.json": template()}, model=model))
    assert spec_of(path, steps={step: {"inference": given}}).steps[step].inference == expected

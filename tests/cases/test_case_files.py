"""Files of cases as people type them, and what `check` says of their mistakes."""

import json
import re

import pytest

from helpers import ROOT, agent_files
from prompted_agent import PromptError
from prompted_agent.cases import load_cases
from prompted_agent.cli import main
from prompted_agent.testing import ScriptedAgent


@pytest.fixture
def check(folder, capsys):
    def run(text, name="cases.yaml", files=None, settings=""):
        main(["check", str(folder(agent_files({name: text, **(files or {})}, settings))), "--format", "json"])
        findings = json.loads(capsys.readouterr().out)["findings"]
        return [f"{each['severity']} {each['line']} {each['message']} {each['fix']}" for each in findings]

    return run


def case(*lines):
    return "\n    ".join(["cases:\n  - ask: Hello", *lines])


@pytest.mark.parametrize(
    "typed", ["no", "17:45", "1.10", "007", "+42", "True", "null", "~", "2026-01-05", "1e3", "許可"]
)
@pytest.mark.parametrize("key", ["equals", "contains"])
def test_text_is_taken_as_it_was_typed(folder, key, typed):
    [loaded] = load_cases(folder(agent_files({"cases.yaml": case(f"{key}: {typed}")})))
    loaded.check(ScriptedAgent([typed]))
    with pytest.raises(AssertionError, match=re.escape(f'"{typed}"')):
        loaded.check(ScriptedAgent(["False 1065 1.1 7 42"]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["cases.yaml", "Cases.yml", "cases/orders.yaml"])
def test_a_file_is_read_as_editors_save_it(folder, encoding, name):
    text = "---\n# Ours\ncases:  \n\n- ask: |\n    Hello\n  equals: >\n    Très\n    bien\n".replace(
        "\n", "\r\n"
    )
    [loaded] = load_cases(folder(agent_files({name: text.encode(encoding)})))
    loaded.check(ScriptedAgent(["Tre\u0300s bien\n"]))
    assert (loaded.name, loaded.line, str(loaded)) == ("Hello", 5, "Hello")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (case(), "error 2 This case expects nothing"),
        (case("contain: a"), "error 3 contain is not a key here. Did you mean contains?"),
        (case("contains: #1"), "error 3 contains is empty. Put it in quotes"),
        (case("contains: order #1"), "warning 3 YAML drops the rest"),
        (case("contains: “shipped”"), "warning 3 These typographic quotes"),
        (case("lacks: []"), "error 3 lacks is empty."),
        (case("equals: {a: 1}"), "error 3 equals is not text."),
        (case("matches: '('"), "error 3 This is no regular expression"),
        (case("matches: [0-9]"), "error 3 Without quotes, these brackets make a list."),
        (case("json: false"), "error 3 json is false."),
        (case("calls: [{find: 42}]"), "error 3 This is not one call."),
        (case("calls:", "- find:", "  id: 42"), "error 4 This is not one call."),
        (case("contains: a", "approve: maybe"), "error 4 approve is"),
        (
            case("contains: a", "attempts: 3", "passes: 4"),
            'error 5 passes is "4". Give a whole number from 1 to 3.',
        ),
        (case("contains: a", "attempts: 5000"), "error 4 attempts is"),
        (case("contains: a", "contains: b"), "error 4 The key 'contains' appears twice."),
        (case("contains: a", "context: expert"), "error 4 context is"),
        (
            case("contains: a", "context: {role: Expert}"),
            "warning 2 role: Expert selects no variant. Did you mean expert?",
        ),
        (case("turns: [{ask: Hi, contains: a}]"), "error 2 ask stands beside turns."),
        ("cases:\n  - contains: a", "error 2 There is no question here."),
        ("cases:\n  - ask:Hello", "error 2 This item of cases is"),
        ("cases:\n\t- ask: Hello", "error 2 This is not valid YAML"),
        (case("contains: a") + "\ntool: [a]", "error 4 tool is not a key here. Did you mean tools?"),
        ("tests:\n  - vars: {}", "warning 1 This has no key cases"),
        ("tests: !include other.yaml", "warning 1 This has no key cases"),
    ],
)
def test_a_mistake_is_named_with_its_line(check, text, found):
    [finding] = check(text, files={"variants/role/expert.md": "Be exact."})
    assert finding.startswith(found)


def test_sound_files_get_no_finding_and_no_code_is_imported(check, tmp_path, monkeypatch):
    (tmp_path / "explosive.py").write_text("raise SystemExit(9)")
    monkeypatch.syspath_prepend(tmp_path)
    text = "tools: [explosive]\n" + case(
        "contains: 'order #1'  # why", "matches: ['[0-9]', x]", "json: {a: [1]}", "calls: []"
    )
    assert check(text) == []
    assert check("tests: []", settings='ignore = ["case-invalid"]') == []


def test_cases_are_the_highest_layers_alone_and_none_is_an_error(folder):
    base = folder(agent_files({"cases.yaml": case("contains: a")}), "base")
    with pytest.raises(PromptError, match="has no cases"):
        load_cases([base, folder({"agent.toml": ""})])


def test_a_broken_file_does_not_stop_a_synthesis_without_a_gate(agent, stack):
    from synthesis import Synthesized

    agent({"cases.yaml": "cases: ["})
    assert Synthesized(stack).messages == []


@pytest.mark.parametrize("example", ["keywords", "support", "weather"])
def test_each_example_has_cases(example):
    assert len(load_cases(ROOT / "prompts" / example)) >= 2

"""What a prompt brings from LangChain is named, with a fix that works."""

import pytest

from helpers import brief, prose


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


def test_following_the_fixes_for_leftovers_gives_a_clean_folder(found):
    files = {"ORCHESTRATION/prefix.md.j2": 'You work for {{ company }}.\n{"a": 1}'}
    assert found(files, '[variables]\ncompany = "the library"') == []


def test_a_report_layout_is_no_leftover(found):
    assert found(prose("Lay it out so:\nObservation: what you saw\nAction: what to do for {name}")) == []

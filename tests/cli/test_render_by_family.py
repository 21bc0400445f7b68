"""`render` marks a placeholder as filled only where the model's family has it."""

import pytest

from helpers import CLAUDE_3_5, NOVA, agent_files, template


def render(run, folder, model, name):
    folder(agent_files({"ORCHESTRATION.json": template(f"$instruction$\nHere: ${name}$")}, model=model))
    [line] = [line for line in run("render", "agent")[1].splitlines() if "Here: " in line]
    return line.partition("Here: ")[2]


@pytest.mark.parametrize(
    ("name", "lacks_it", "has_it"),
    [
        ("knowledge_base_guideline", NOVA, CLAUDE_3_5),
        ("tools", CLAUDE_3_5, "anthropic.claude-3-haiku-20240307-v1:0"),
    ],
)
def test_a_placeholder_that_the_family_lacks_stays_as_it_is(run, folder, name, lacks_it, has_it):
    assert render(run, folder, lacks_it, name) == f"${name}$"
    assert "filled by the service" in render(run, folder, has_it, name)

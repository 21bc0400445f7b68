"""With one knowledge base and nothing else, the service ignores the instruction unless the agent may ask."""

import json

import pytest

from helpers import INSTRUCTION, NOVA, SONNET, agent_files, brief
from prompted_agent import KnowledgeBase, LambdaTools, PromptError
from prompted_agent.local import LocalAgent
from runtime_support import converse_reply
from synthesis import FUNCTION_ARN, Synthesized, errors_of, get_weather

PAGES = {"documents/loans.md": "A book is lent for three weeks."}
LISTED = '\n[documents]\ndescription = "Rules."'
BASE = KnowledgeBase("KB12345678", "Rules.")
LIFTED = 'ignore = ["instruction-ignored"]'


def list_groups(stack):
    result = Synthesized(stack)
    assert result.warnings == []
    return [each["ActionGroupName"] for each in result.one("Agent").get("ActionGroups", ())]


@pytest.mark.parametrize(
    ("files", "settings", "options", "groups"),
    [
        (PAGES, LISTED, {}, ["UserInputAction"]),
        ({}, "", {"knowledge_bases": [BASE]}, ["UserInputAction"]),
        (PAGES, LISTED, {"knowledge_bases": [BASE]}, []),
        ({}, "", {"knowledge_bases": [BASE], "model": NOVA}, []),
        ({}, 'strategy = "docstore"', {"knowledge_bases": [BASE]}, []),
        ({}, "", {"knowledge_bases": [BASE], "code_interpreter": True}, ["CodeInterpreterAction"]),
        ({}, f"user_input = false\n{LIFTED}", {"knowledge_bases": [BASE]}, []),
        ({}, LIFTED, {"knowledge_bases": [BASE], "user_input": False}, []),
        ({}, "", {}, []),
    ],
)
def test_user_input_is_switched_on_in_that_case_alone(agent, stack, files, settings, options, groups):
    agent(files, settings, **options)
    assert list_groups(stack) == groups


def test_a_tool_that_is_added_later_ends_that_case(agent, stack):
    agent(knowledge_bases=[BASE]).add_tools(LambdaTools(FUNCTION_ARN, functions=[get_weather]))
    assert list_groups(stack) == ["get_weather"]


@pytest.mark.parametrize(
    ("settings", "options", "rule"),
    [
        ("user_input = false", {}, "instruction-ignored"),
        ("", {"user_input": False}, "instruction-ignored"),
        ('locked = ["user_input"]', {}, "instruction-ignored"),
        (f'user_input = false\nlocked = ["instruction.md"]\n{LIFTED}', {}, "locked"),
    ],
)
def test_switching_it_off_is_refused(agent, stack, settings, options, rule):
    agent({}, settings, knowledge_bases=[BASE], **options)
    assert errors_of(stack) == [rule]


def test_check_and_a_local_run_agree_with_the_deployment(found, folder, server):
    assert found(PAGES, LISTED) == []
    server.queue(converse_reply("<answer>Three weeks.</answer>"))
    with LocalAgent(folder(agent_files(PAGES, LISTED, SONNET)), target="agent") as local:
        local.ask("How long is a book lent?")
    assert INSTRUCTION in json.dumps(server.requests[0].body["system"])

    off = f"user_input = false{LISTED}"
    assert brief(found(PAGES, off)) == ["error instruction-ignored agent.toml:2"]
    with pytest.raises(PromptError, match="instruction-ignored"):
        LocalAgent(folder(agent_files(PAGES, off)), target="agent")
    LocalAgent(folder(agent_files(PAGES, off)), target="agent", tools=[get_weather]).close()

"""What is deployed for a function's hints and docstring, and for a schema that is written out."""

import pytest

from prompted_agent import ClientTools, ToolSpec
from synthesis import Synthesized


@pytest.fixture
def deploy(agent, stack):
    """The function as Bedrock Agents is told of it."""

    def deploy(tool):
        agent(tools=[ClientTools(functions=[tool])])
        [group] = Synthesized(stack).one("Agent")["ActionGroups"]
        return group["FunctionSchema"]["Functions"][0]

    return deploy


def test_required_is_read_also_from_text(deploy):
    written = {"a": "False", "b": "no", "c": "true", "d": True, "e": " Optional", "f": 0}
    parameters = {
        name: {"type": "string", "description": "Text.", "required": each} for name, each in written.items()
    }
    deployed = deploy(ToolSpec("find", "Find it.", parameters))["Parameters"]
    assert [name for name, each in deployed.items() if each["Required"]] == ["c", "d"]


def test_a_required_that_is_neither_yes_nor_no_gets_a_warning(deploy, stack):
    city = {"type": "string", "description": "A city.", "required": "if known"}
    assert deploy(ToolSpec("find", "Find it.", {"city": city}))["Parameters"]["city"]["Required"] is True
    [message] = [each for each in Synthesized(stack).messages if "tool-parameter" in each]
    assert "'if known'" in message and "Write True or False" in message


def test_one_required_name_is_not_searched_for_shorter_ones(deploy):
    text = {"type": "string", "description": "Text."}
    schema = {"type": "object", "properties": {"id": text, "order_id": text}, "required": "order_id"}
    deployed = deploy(ToolSpec("find", "Find it.", schema))["Parameters"]
    assert (deployed["id"]["Required"], deployed["order_id"]["Required"]) == (False, True)

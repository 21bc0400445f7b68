"""What is deployed for a function's hints and docstring, and for a schema that is written out."""

from types import SimpleNamespace

import pytest

from prompted_agent import ClientTools, LambdaTools, PromptedHarness, PromptError, ToolSpec
from prompted_agent.runtime import tool_handler
from synthesis import Synthesized, new_function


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


def label(tags: dict[str, str], counts: list[dict[str, int]] | None = None):
    """Label a shelf.

    Args:
        tags: The labels.
        counts: How many of each.
    """
    return [tags, counts]


def test_a_dict_is_an_object_for_a_harnesss_caller(agent, stack):
    agent(kind=PromptedHarness, tools=[ClientTools(functions=[label])])
    [tool] = Synthesized(stack).one("Harness")["Tools"]
    tags, counts = tool["Config"]["InlineFunction"]["InputSchema"]["properties"].values()
    assert tags == {
        "type": "object",
        "additionalProperties": {"type": "string"},
        "description": "The labels.",
    }
    assert counts["items"] == {"type": "object", "additionalProperties": {"type": "integer"}}


def test_a_dict_is_an_object_behind_a_gateway(agent, stack):
    agent(kind=PromptedHarness, tools=[LambdaTools(new_function(stack), functions=[label])])
    target = Synthesized(stack).one("GatewayTarget")["TargetConfiguration"]["Mcp"]["Lambda"]
    tags = target["ToolSchema"]["InlinePayload"][0]["InputSchema"]["Properties"]["tags"]
    assert (tags["Type"], "Each value" in tags["Description"]) == ("object", True)
    context = SimpleNamespace(
        client_context=SimpleNamespace(custom={"bedrockAgentCoreToolName": "a___label"})
    )
    arguments = {"tags": {"row": 4}, "counts": [{"red": "2"}]}
    assert tool_handler(label)(arguments, context) == [{"row": "4"}, [{"red": 2}]]


def test_bedrock_agents_still_has_no_dict(deploy):
    with pytest.raises(
        (PromptError, RuntimeError), match=r"(?s)tags of label holds an object.*PromptedHarness"
    ):
        deploy(label)


@pytest.mark.parametrize(
    ("docstring", "summary", "parameter"),
    [
        (
            'Split it, as in "a\nb".\n\n    Args:\n        text: The text.\n    ',
            r'Split it, as in "a\nb".',
            "The text.",
        ),
        (
            'Split it.\n\n    Args:\n        text: Such as "a\n\nb".',
            "Split it.",
            r'Such as "a\n\nb".',
        ),
        ('Split "a\nb".\n\n    :param text: The text.\n    ', r'Split "a\nb".', "The text."),
        (
            "Split it.\n\nArgs:\n    text: The text.\n\nNote:\n    Only\n    once.\n\nReturns:\n    Parts.",
            "Split it.\n\nNote: Only once.",
            "The text.",
        ),
        (
            "Split it.\n\nNote: Slow.\n\nArgs:\n    text: The text.\n\nWarning: It costs.",
            "Split it.\n\nNote: Slow.\n\nWarning: It costs.",
            "The text.",
        ),
        (
            "Split it.\n\nParameters\n----------\ntext : str\n    The text.\n\nNotes\n-----\nOnly once.",
            "Split it.\n\nNotes: Only once.",
            "The text.",
        ),
        ("Split it.\n\nArgs:\n    text: The text.\n\nReturns:\n    Parts.", "Split it.", "The text."),
    ],
)
def test_a_docstring_is_read_as_its_author_sees_it(deploy, docstring, summary, parameter):
    def split(text: str): ...

    split.__doc__ = docstring
    deployed = deploy(split)
    assert (deployed["Description"], deployed["Parameters"]["text"]["Description"]) == (summary, parameter)

"""What a model sends reaches a tool as it was meant, and its result comes back as JSON."""

import json
from collections import deque
from typing import Annotated

import pytest
from annotated_types import Len
from pydantic import AfterValidator, Field

import prompted_agent
from prompted_agent.runtime import ConfigurationError, tool_handler


def call(tool, **arguments):
    parameters = [{"name": name, "value": value} for name, value in arguments.items()]
    reply = tool_handler(tool)({"function": tool.__name__, "parameters": parameters}, None)
    return reply["response"]["functionResponse"]["responseBody"]["TEXT"]["body"]


def find(
    title: str = Field(description="The title.", min_length=2),
    limit: int = Field(5, description="How many.", le=9),
    tags: list[Annotated[str, Field(pattern="^#")]] = Field(default_factory=list, description="Tags."),  # noqa: B008
    page: Annotated[int, Field(gt=0, description="Which.")] = 1,
    shelves: Annotated[list[int], Len(1, 2), "Where."] = (1,),
):
    """Finds books."""
    return [title, limit, tags, page]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"title": "Emma"}, '["Emma", 5, [], 1]'),
        ({"title": "Emma", "limit": "9", "tags": "[#a]", "page": "2"}, '["Emma", 9, ["#a"], 2]'),
        ({}, "title is required"),
        ({"title": "E"}, "at least 2 characters"),
        ({"title": "Emma", "page": "-99999"}, "page must be a whole number (more than 0)"),
        ({"title": "Emma", "limit": "10"}, "at most 9"),
        ({"title": "Emma", "tags": "[a]"}, "matching ^#"),
        ({"title": "Emma", "shelves": "[1, 2, 3]"}, "at most 2 items"),
    ],
)
def test_pydantics_fields_are_honoured(arguments, said):
    assert said in call(find, **arguments)


def test_the_model_is_told_of_pydantics_limits(agent, stack):
    from synthesis import Synthesized

    agent(tools=[prompted_agent.ClientTools(functions=[find])])
    [group] = Synthesized(stack).one("Agent")["ActionGroups"]
    parameters = group["FunctionSchema"]["Functions"][0]["Parameters"]
    assert [name for name, each in parameters.items() if each["Required"]] == ["title"]
    assert parameters["page"]["Description"] == "Which. Allowed: more than 0."


@pytest.mark.parametrize(
    ("note", "named"), [(AfterValidator(abs), "AfterValidator"), (Field(alias="n"), "alias"), (Len(1), "Len")]
)
def test_an_annotation_that_would_not_be_honoured_is_refused_by_name(note, named):
    def tool(count: Annotated[int, note]): ...

    with pytest.raises(ConfigurationError, match=f"count.*{named} is not honoured"):
        tool_handler(tool)


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (list[int], "[1,000, 2,500]", None),
        (list[int], "[1,500, 2,500]", None),
        (list[float], "[1,000.5]", None),
        (list[int], "[1,2,300]", [1, 2, 300]),
        (list[int], "[1, 200]", [1, 200]),
        (list[str], r"['it\'s']", ["it's"]),
        (list[str], r"""['a, b', "c\"d", 'e\nf', 'C:\dir', '']""", ["a, b", 'c"d', "e\nf", "C:\\dir", ""]),
    ],
)
def test_a_list_is_read_rightly_or_asked_for_again(hint, sent, expected):
    def tool(items: hint):
        return items

    reply = call(tool, items=sent)
    assert reply == json.dumps(expected) if expected else reply.startswith("tool was not run.")


@pytest.mark.parametrize(
    "result", [{"b": 2, "a": 1}.values(), {2: 0, 1: 0}.keys(), range(2, 0, -1), deque([2, 1]), iter([2, 1])]
)
def test_any_collection_is_returned_as_an_array(result):
    def tool():
        return {"items": result}

    assert call(tool) == '{"items": [2, 1]}'

"""Tools whose parameters are objects: their schemas, and what reaches the function."""

from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
from pydantic import BaseModel, Field

from prompted_agent import ClientTools, LambdaTools
from prompted_agent.runtime import ConfigurationError, tool_handler
from runtime_support import Harness
from synthesis import FUNCTION_ARN, Synthesized


class Place(TypedDict):
    city: str
    floor: NotRequired[int]


class Price(BaseModel):
    coins: int = Field(gt=0)


@dataclass
class Line:
    title: Annotated[str, "The title."]
    to: Place
    cover: Literal["hard", "soft"] = "soft"
    prices: list[Price] = field(default_factory=list)


def order(lines: Annotated[list[Line], "What to order."]) -> str:
    """Order books."""
    return repr(lines)


def through_gateway(arguments):
    context = SimpleNamespace(
        client_context=SimpleNamespace(custom={"bedrockAgentCoreToolName": "a___order"})
    )
    return tool_handler(order)(arguments, context)


GOOD = {"lines": [{"title": "Emma", "to": {"city": "Oslo", "floor": "2"}, "prices": [{"coins": 3}]}]}
BUILT = repr([Line("Emma", {"city": "Oslo", "floor": 2}, "soft", [Price(coins=3)])])


def test_objects_are_built_in_lambda_and_in_the_client(server, connect):
    server.queue(Harness.calls(("order", GOOD)), Harness.says("Done"))
    connect(Harness, tools=[order]).ask("Order it")
    assert Harness.results(server.requests[1]) == [(BUILT, False)]
    assert through_gateway(GOOD) == BUILT


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"to": {}}, "lines[0].to.city is required"),
        ({"cover": "wet"}, 'lines[0].cover must be one of "hard", "soft"'),
        ({"prices": [{"coins": 0}]}, "lines[0].prices[0].coins: Input should be greater than 0"),
        ({"colour": "red"}, "lines[0] has no field 'colour'"),
        ({"to": "Oslo"}, "lines[0].to must be a JSON object"),
    ],
)
def test_a_wrong_field_is_named_to_the_model(change, said):
    assert said in through_gateway({"lines": [GOOD["lines"][0] | change]})["error"]


def test_a_gateway_gets_in_words_what_its_dialect_cannot_say(harness, stack):
    harness(tools=[LambdaTools(FUNCTION_ARN, functions=[order])])
    [tool] = Synthesized(stack).one("GatewayTarget")["TargetConfiguration"]["Mcp"]["Lambda"]["ToolSchema"][
        "InlinePayload"
    ]
    line = tool["InputSchema"]["Properties"]["lines"]["Items"]
    assert line["Required"] == ["title", "to"]
    assert line["Properties"]["cover"] == {"Type": "string", "Description": 'One of: "hard", "soft".'}
    assert line["Properties"]["to"]["Required"] == ["city"]
    assert line["Properties"]["prices"]["Items"]["Properties"] == {
        "coins": {"Type": "integer", "Description": "Allowed: more than 0."}
    }


def test_an_inline_function_gets_the_whole_schema(harness, stack):
    harness(tools=[ClientTools(functions=[order])])
    schema = Synthesized(stack).one("Harness")["Tools"][0]["Config"]["InlineFunction"]["InputSchema"]
    fields = schema["properties"]["lines"]["items"]["properties"]
    assert fields["cover"] == {"type": "string", "enum": ["hard", "soft"]}
    assert fields["prices"]["items"]["properties"]["coins"] == {
        "type": "integer",
        "description": "Allowed: more than 0.",
    }


def test_bedrock_agents_refuses_an_object_by_name(agent, stack):
    agent(tools=[ClientTools(functions=[order])])
    with pytest.raises(RuntimeError, match="Parameter lines of order holds an object"):
        stack.node.root.synth()


@dataclass
class Tree:
    branches: list["Tree"]


def test_a_class_that_holds_itself_is_refused():
    def prune(tree: Tree): ...

    with pytest.raises(ConfigurationError, match="Tree holds itself"):
        tool_handler(prune)

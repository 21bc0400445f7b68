import asyncio
import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from types import SimpleNamespace
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prompted_agent.runtime import ConfigurationError, ToolContext, tool_handler


class Unit(Enum):
    CELSIUS = "c"


@dataclass
class Reading:
    day: date
    unit: Unit


def agents_event(name, **arguments):
    parameters = [{"name": key, "type": "string", "value": value} for key, value in arguments.items()]
    return {"actionGroup": "tools", "function": name, **({"parameters": parameters} if parameters else {})}


def through_agents(tool, *, limit=6_000_000, **arguments):
    reply = tool_handler(tool, max_result_bytes=limit)(agents_event(tool.__name__, **arguments), None)
    response = json.loads(json.dumps(reply, ensure_ascii=False).encode())["response"]["functionResponse"]
    return response["responseBody"]["TEXT"]["body"], response.get("responseState")


def through_gateway(tool, **arguments):
    custom = {"bedrockAgentCoreToolName": f"my-tools___{tool.__name__}"}
    return tool_handler(tool)(arguments, SimpleNamespace(client_context=SimpleNamespace(custom=custom)))


def taking(hint):
    def tool(value):
        return repr(value)

    tool.__annotations__ = {"value": hint}
    return tool


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (str, " 007 ", " 007 "),
        (str | None, "null", "null"),
        (int, "-12.0", -12),
        (int, "9007199254740993", 9007199254740993),
        (int | None, "", None),
        (float, "1e3", 1000.0),
        (bool, "False", False),
        (Unit, "C", Unit.CELSIUS),
        (Literal[1, 2], "2", 2),
        (list[str], '["a, b", 1.10]', ["a, b", "1.10"]),
        (list[str], "[New York, O'Fallon]", ["New York", "O'Fallon"]),
        (list[str], "['a, b', 'c']", ["a, b", "c"]),
        (list[str], "Oslo", ["Oslo"]),
        (list[str], "[ ]", []),
        (list, "[1, true]", [1, True]),
        (tuple[float, float], "1, 2.5", (1.0, 2.5)),
        (set[Unit], "[c, c]", {Unit.CELSIUS}),
    ],
)
def test_strings_are_converted_by_the_hints(hint, sent, expected):
    assert through_agents(taking(hint), value=sent) == (repr(expected), None)


@pytest.mark.parametrize(
    ("hint", "sent", "advice"),
    [
        (int, "1.5", "a whole number"),
        (int, "1,000", "a whole number"),
        (float, "nan", "a number"),
        (float, "1e999", "a number"),
        (bool, "maybe", "true or false"),
        (Unit, "f", 'one of "c"'),
        (list[int], "[1, two]", "each a whole number"),
        (list[str], "[{name=a, size=2}]", "an array"),
        (list[str], '["cut off', "an array"),
        pytest.param(list[str], "[" * 100_000, "an array", id="deep"),
        (tuple[int, int], "[1]", "2 items"),
    ],
)
def test_a_wrong_argument_tells_the_model_what_to_send(hint, sent, advice):
    body, state = through_agents(taking(hint), value=sent)
    assert state == "REPROMPT"
    assert "value must be" in body and advice in body and len(body) < 200


@given(st.lists(st.text("a1 ,[]\"'\\\n晴")))
def test_json_arrays_arrive_unchanged(items):
    assert through_agents(taking(list[str]), value=json.dumps(items)) == (repr(items), None)


@given(st.sampled_from([int, float, bool, Unit, set, list[int], list[str]]), st.text("[]{}\"', 1.e-c=\n"))
def test_any_text_gets_a_reply(hint, text):
    body, state = through_agents(taking(hint), value=text)
    assert state is None or body.startswith("tool was not run. value must be")


def test_every_mistake_is_named_at_once():
    body, _ = through_agents(taking(int), valeu="1")
    assert "no parameter 'valeu' (it has: value)" in body and "value is required" in body
    reply = tool_handler(taking(int))(agents_event("other"), None)
    assert "There are: tool" in reply["response"]["functionResponse"]["responseBody"]["TEXT"]["body"]


@pytest.mark.parametrize(
    ("result", "body"),
    [
        (None, "null"),
        ({"都市": [1, Decimal("2.50")]}, '{"都市": [1, "2.50"]}'),
        (Reading(date(2025, 1, 2), Unit.CELSIUS), '{"day": "2025-01-02", "unit": "c"}'),
        (iter([{2, 1}]), "[[1, 2]]"),
        ({(1, 2): 3}, "{(1, 2): 3}"),
        pytest.param("half \ud83d", "half ?", id="surrogate"),
    ],
)
def test_any_result_becomes_a_string(result, body):
    assert through_agents(lambda: result) == (body, None)


def test_an_oversized_result_is_reported():
    body, state = through_agents(lambda: "晴" * 20, limit=100)
    assert (state, "too large to return: 122 bytes" in body) == ("REPROMPT", True)


def test_a_tool_sets_one_attribute_and_the_others_stay():
    def visit(context: ToolContext, step: int = 1, /):
        context.session_attributes["visits"] = int(context.session_attributes["visits"]) + step
        return context.session_id

    attributes = {"sessionAttributes": {"user": "7", "visits": "1"}, "promptSessionAttributes": {"a": "b"}}
    assert tool_handler(visit)({**agents_event("visit"), "sessionId": "chat", **attributes}, None) == {
        "messageVersion": "1.0",
        "response": {
            "actionGroup": "tools",
            "function": "visit",
            "functionResponse": {"responseBody": {"TEXT": {"body": "chat"}}},
        },
        "sessionAttributes": {"user": "7", "visits": "2"},
        "promptSessionAttributes": {"a": "b"},
    }


def test_async_tools_keep_their_loop_and_work_under_another():
    async def loop_id():
        return id(asyncio.get_running_loop())

    async def from_a_running_loop():
        return through_agents(loop_id)

    first = through_agents(loop_id)
    nested = asyncio.run(from_a_running_loop())
    assert first == through_agents(loop_id) == nested
    assert nested[0].isdigit()


def test_a_gateway_sends_typed_arguments_and_gets_plain_json():
    def spec(function: str, days: list[int], unit: Unit, note: str | None = "none"):
        return {"function": function, "days": days, "unit": unit, "note": note, "rain": float("nan")}

    expected = {"function": "f", "days": [1, 2], "unit": "c", "note": "none", "rain": "NaN"}
    assert through_gateway(spec, function="f", days=[1, 2.0], unit="c", note=None) == expected
    assert "a whole number" in through_gateway(taking(int), value=True)["error"]


def test_an_api_operation_gets_a_reply_of_its_own_shape():
    operation = {"actionGroup": "orders", "apiPath": "/orders", "httpMethod": "GET"}
    response = tool_handler(taking(int))(operation, None)["response"]
    assert response.items() >= {**operation, "httpStatusCode": 501}.items()
    assert "not OpenAPI" in response["responseBody"]["application/json"]["body"]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: tool_handler(), "at least one"),
        (lambda: tool_handler([taking(int)]), "Pass each one itself"),
        (lambda: tool_handler(taking(bytes)), "value has the type bytes"),
        (lambda: tool_handler(taking(int))({"key1": "value1"}, None), "from neither"),
    ],
)
def test_the_authors_mistakes_raise(mistake, cause):
    with pytest.raises(ConfigurationError, match=cause):
        mistake()

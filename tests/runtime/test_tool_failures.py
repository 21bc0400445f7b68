"""An exception's message may hold a secret, so the model gets only that of a ToolError."""

import subprocess
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from prompted_agent.runtime import ToolError, tool_handler

TOKEN = "ghp_0123456789"


class OutOfStock(ToolError):
    pass


FAILURES = [
    (subprocess.CalledProcessError(1, ["git", "clone", TOKEN]), "order failed with CalledProcessError"),
    (ValueError(TOKEN), "order failed with ValueError"),
    (ToolError("There is no such shelf."), "order failed: There is no such shelf."),
    (OutOfStock("None is left."), "order failed: None is left."),
    (OutOfStock(), "order failed with OutOfStock"),
]


def make_tool(error, is_async=False):
    def order() -> str:
        """Order it."""
        raise error from RuntimeError(TOKEN)

    async def later() -> str:
        """Order it."""
        return order()

    later.__name__ = "order"
    return later if is_async else order


def through_a_gateway(handler, arguments):
    custom = {"bedrockAgentCoreToolName": "shop___order"}
    return handler(arguments, SimpleNamespace(client_context=SimpleNamespace(custom=custom)))


@pytest.mark.parametrize(("error", "told"), FAILURES)
def test_in_lambda_the_model_gets_little_and_the_log_all(error, told, caplog):
    handler = tool_handler(make_tool(error))
    response = handler({"function": "order"}, None)["response"]["functionResponse"]
    assert response == {"responseState": "REPROMPT", "responseBody": {"TEXT": {"body": told}}}
    assert through_a_gateway(handler, {}) == {"error": told}
    assert [record.exc_info[1] for record in caplog.records] == [error, error]
    assert TOKEN in caplog.text


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("error", "told"), FAILURES[::2])
def test_in_a_client(error, told, is_async, service, server, connect):
    server.queue(service.calls(("order", {})), service.says("Sorry"))
    answer = connect(service, tools=[make_tool(error, is_async)]).ask("Order it")
    assert service.results(server.requests[1]) == [(told, True)]
    assert TOKEN not in answer.trace.to_json()


@dataclass
class Line:
    title: str

    def __post_init__(self):
        raise ToolError("It is out of print") if self.title == "old" else OSError(TOKEN)


def test_from_the_class_of_an_argument():
    def order(line: Line) -> str:
        """Order it."""
        return line.title

    handler = tool_handler(order)
    assert through_a_gateway(handler, {"line": {"title": "new"}}) == {"error": "order failed with OSError"}
    assert "line: It is out of print." in through_a_gateway(handler, {"line": {"title": "old"}})["error"]

"""A client tool's schema holds even if CloudFormation turns its numbers and flags into text."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from prompted_agent import ClientTools
from prompted_agent.files import walk_values
from synthesis import Synthesized


@dataclass
class Line:
    minimum: str
    copies: Annotated[int, Field(ge=1)]
    floor: Literal[1, 2]


def order(lines: list[Line], weeks: Annotated[int, Field(le=4)], cover: Literal["hard", "soft"]) -> str:
    """Order books.

    Args:
        lines: What to order.
        weeks: How long.
        cover: Which.
    """


def test_its_numbers_are_in_words_and_the_rest_stays(harness, stack):
    harness(tools=[ClientTools(functions=[order])])
    [tool] = Synthesized(stack).one("Harness")["Tools"]
    schema = tool["Config"]["InlineFunction"]["InputSchema"]
    assert [path for path, value in walk_values(schema, ()) if isinstance(value, int | float)] == []
    assert schema["properties"]["weeks"] == {
        "type": "integer",
        "description": "How long. Allowed: at most 4.",
    }
    assert schema["properties"]["cover"]["enum"] == ["hard", "soft"]
    assert schema["properties"]["lines"]["items"]["properties"] == {
        "minimum": {"type": "string"},
        "copies": {"type": "integer", "description": "Allowed: at least 1."},
        "floor": {"type": "integer", "description": "One of: 1, 2."},
    }

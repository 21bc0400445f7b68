"""An agent's tools as the model sees them: their names, their definitions and their arguments."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prompted_agent.files import drop_empty
from prompted_agent.local.agents import _wording
from prompted_agent.local.documents import LocalBase
from prompted_agent.local.model import ToolDefinition
from prompted_agent.tools import build_object_schema


@dataclass(frozen=True)
class Action:
    group: str
    function: str
    description: str
    parameters: Mapping[str, Mapping[str, Any]]  # each with its type, description and whether it is required
    needs_confirmation: bool = False
    base: LocalBase | None = None  # that it searches
    handler: Callable[[Any, Any], Any] | None = None  # where the service runs it, as a Lambda function

    @property
    def is_the_services(self) -> bool:
        """Whether the service runs it itself. Such a tool has one parameter."""
        return self is ASK_USER or self.base is not None

    def name(self, is_xml: bool) -> str:
        verb = ["GET"] if self.base else []
        return ("::" if is_xml else "__").join([*verb, self.group, self.function])

    def define(self) -> ToolDefinition:
        properties = {
            name: drop_empty(type=each["type"], description=each.get("description"))
            for name, each in self.parameters.items()
        }
        for schema in properties.values():
            if schema["type"] == "array":
                schema["items"] = {}  # the service knows no type of item, and some servers insist on the key
        required = (name for name, each in self.parameters.items() if each.get("required"))
        schema = build_object_schema(properties, required)
        return {"name": self.name(is_xml=False), "description": self.description, "schema": schema}

    def describe_in_xml(self) -> str:
        lines = [element("tool_name", self.name(is_xml=True)), element("description", self.description)]
        parameters = [
            enclose(
                "parameter",
                element("name", name),
                element("type", each["type"]),
                element("description", each.get("description", "")),
                element("is_required", json.dumps(bool(each.get("required")))),
            )
            for name, each in in_service_order(self.parameters).items()
        ]
        if parameters:
            lines.append(enclose("parameters", *parameters))
        return enclose("tool_description", *lines)


ASK_USER = Action(
    "user",
    "askuser",
    _wording.ASK_USER_TOOL,
    {"question": {"type": "string", "description": _wording.ASK_USER_PARAMETER, "required": True}},
)


def list_actions(action_groups: Iterable[Mapping[str, Any]], handlers: Mapping[str, Any]) -> list[Action]:
    """From the action groups as the service's API takes them."""
    actions = []
    for group in action_groups:
        if group.get("parentActionGroupSignature") == "AMAZON.UserInput":
            actions.append(ASK_USER)
        actions += (
            Action(
                group["actionGroupName"],
                function["name"],
                function.get("description", ""),
                function.get("parameters", {}),
                function.get("requireConfirmation") == "ENABLED",
                handler=handlers.get(function["name"]),
            )
            for function in group.get("functionSchema", {}).get("functions", ())
        )
    return actions


def as_parameters(action: Action, arguments: Mapping[str, Any]) -> list[dict[str, str]]:
    """A tool gets every argument as text."""
    return [
        {
            "name": name,
            "type": action.parameters.get(name, {}).get("type", "string"),
            "value": value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
        }
        for name, value in in_service_order(arguments).items()
        if value is not None
    ]


def redact(answer: str, actions: Sequence[Action]) -> str:
    """The service hides tools' names from the user. Whether it hides a plain word is not known."""
    own = [action for action in actions if not action.is_the_services]
    names = {action.name(is_xml) for action in own for is_xml in (True, False)}
    names |= {name for action in own for name in (action.group, action.function) if "_" in name}
    if not names:
        return answer
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?a)(?<!\w)(?:{longest_first})(?!\w)", "<REDACTED>", answer)


def in_service_order(table: Mapping[str, Any]) -> dict[str, Any]:
    """The service keeps parameters in a Java HashMap, which lists its keys by their buckets."""
    buckets = 16
    while len(table) > buckets * 0.75:
        buckets *= 2

    def find_bucket(key: str) -> int:
        code = 0
        for character in key:
            code = (31 * code + ord(character)) % 2**32
        return (code ^ code >> 16) % buckets

    return {key: table[key] for key in sorted(table, key=find_bucket)}


def element(tag: str, text: str) -> str:
    """The service escapes nothing."""
    return f"<{tag}>{text}</{tag}>"


def enclose(tag: str, *lines: str) -> str:
    return element(tag, "\n".join(["", *lines, ""]))

"""Flattens CloudFormation's functions to text, in which a marker stands for each value left open."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

MAX_TEXT = 5_000_000

# Unicode sets these two aside for a program's own use. A marker is valid inside a JSON string.
DEFERRED_MARKER = re.compile("(\ufdd0[0-9]+\ufdd1)")
_DYNAMIC_REFERENCE = re.compile(r"\{\{resolve:[^{}]+\}\}")
# What a construct replaces in a deploy-time value inside a JSON template, in this order.
ESCAPED_IN_JSON = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_SUBSTITUTION = re.compile(r"\$\{([^{}]+)\}")


class TextTooLongError(ValueError):
    """Nested `Fn::Sub` can multiply a small file without bound."""


@dataclass(frozen=True)
class Deferred:
    """A value that CloudFormation fills in."""

    name: str  # "AWS::Region", "Table.Arn", or the function's own name
    expression: Any
    shown: str
    known: str | None = None  # a parameter's default, or a literal in the table of `Fn::Sub`


def short_form(tag: str, value: Any) -> Any:
    """What a YAML tag such as `!Sub` stands for."""
    return {tag if tag in ("Ref", "Condition") else f"Fn::{tag}": value}


def is_intrinsic(value: object) -> bool:
    return (
        isinstance(value, dict)
        and len(value) == 1
        and (isinstance(value.get("Ref"), str) or next(iter(value)).startswith("Fn::"))
    )


def flatten_to_text(value: Any) -> str:
    """The value as text, with `${LogicalId.Attribute}` for what is known only at deployment."""
    flattener = Flattener()
    return flattener.shown(flattener.text(value))


class Flattener:
    """Flattens the values of one template, and remembers what each marker stands for."""

    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        self._parameters = parameters or {}
        self._markers: dict[str, str] = {}
        self.deferred: dict[str, Deferred] = {}
        self.escaped: set[str] = set()  # the markers whose values the template escapes for JSON

    def text(self, value: Any) -> str:
        return _DYNAMIC_REFERENCE.sub(self._dynamic_reference, self._flat(value))

    def split(self, text: str) -> list[str | Deferred]:
        return [self.deferred.get(chunk, chunk) for chunk in DEFERRED_MARKER.split(text) if chunk]

    def filled(self, text: str) -> str:
        """The text with the known values in it. The other markers stay."""
        known = ((chunk, self.deferred.get(chunk)) for chunk in DEFERRED_MARKER.split(text))
        return _joined(value.known if value and value.known is not None else chunk for chunk, value in known)

    def shown(self, text: str) -> str:
        return _joined(
            part if isinstance(part, str) else part.shown for part in self.split(self.filled(text))
        )

    def _flat(self, value: Any) -> str:
        match value:
            case bool():
                return json.dumps(value)
            case str() | int() | float():
                return str(value)
            case {"Ref": str(name)}:
                return self._reference(name)
            case {"Fn::GetAtt": str(name)}:
                return self._reference(name)
            case {"Fn::GetAtt": [str(resource), str(attribute)]}:
                return self._reference(f"{resource}.{attribute}")
            case {"Fn::Join": [str(separator), list(items)]}:
                kept = (item for item in items if item != {"Ref": "AWS::NoValue"})
                return _joined(map(self._flat, kept), separator)
            case {"Fn::Join": [str(new), {"Fn::Split": [str(old), inner]}]} if (
                ESCAPED_IN_JSON.get(old) == new
            ):
                self.escaped.update(DEFERRED_MARKER.findall(text := self._flat(inner)))
                return text
            case {"Fn::Sub": str(text)}:
                return self._substituted(text, {})
            case {"Fn::Sub": [str(text), dict(table)]}:
                return self._substituted(text, table)
        name = next(iter(value)).removeprefix("Fn::") if is_intrinsic(value) else "value"
        shown = json.dumps(value, ensure_ascii=False).replace('"', "'")
        return self._marker(Deferred(name, value, f"${{{shown}}}"))

    def _substituted(self, text: str, table: Mapping[str, Any]) -> str:
        own = {
            name: self._flat(value)
            if isinstance(value, dict | list)
            else self._marker(Deferred(name, value, f"${{{name}}}", self._flat(value)))
            for name, value in table.items()
            if value is not None
        }

        def value_of(name: str) -> str:
            if name.startswith("!"):
                return f"${{{name[1:]}}}"
            return own[name] if name in own else self._reference(name.strip())

        chunks = enumerate(_SUBSTITUTION.split(text))
        return _joined(value_of(chunk) if index % 2 else chunk for index, chunk in chunks)

    def _reference(self, name: str) -> str:
        expression = {"Fn::GetAtt": name.split(".", 1)} if "." in name else {"Ref": name}
        return self._marker(Deferred(name, expression, f"${{{name}}}", self.find_default(name)))

    def find_default(self, name: str) -> str | None:
        parameter = self._parameters.get(name)
        if not isinstance(parameter, dict) or not isinstance(parameter.get("Default"), str | int | float):
            return None
        # A secret stays out of files and comments, and the default of an SSM parameter is only its path.
        is_secret = str(parameter.get("NoEcho")).lower() == "true"
        is_plain = not re.search("List|SSM::Parameter::Value", str(parameter.get("Type")))
        return self._flat(parameter["Default"]) if is_plain and not is_secret else None

    def _dynamic_reference(self, found: re.Match[str]) -> str:
        parts = [
            part if isinstance(part, str) else part.expression for part in self.split(self.filled(found[0]))
        ]
        shown = self.shown(found[0])
        return self._marker(Deferred(shown.removeprefix("{{resolve:"), {"Fn::Join": ["", parts]}, shown))

    def _marker(self, value: Deferred) -> str:
        marker = self._markers.setdefault(repr(value), f"\ufdd0{len(self._markers)}\ufdd1")
        self.deferred[marker] = value
        return marker


def _joined(texts: Iterable[str], separator: str = "") -> str:
    kept, length = [], 0
    for text in texts:
        kept.append(text)
        length += len(text) + len(separator)
        if length > MAX_TEXT:
            raise TextTooLongError
    return separator.join(kept)

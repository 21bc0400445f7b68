"""Writes values as Python, TOML and Jinja, so that text stays text in each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import tomli_w

from prompted_agent.cloudformation import DEFERRED_MARKER

_WIDTH = 100
_JINJA_DELIMITER = re.compile(rf"\{{[{{%#]+|%\}}|\{{(?={DEFERRED_MARKER.pattern})")
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


@dataclass(frozen=True)
class Code:
    """Python source, as opposed to text."""

    source: str


@dataclass(frozen=True)
class PythonCall:
    function: str
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)  # None, False and empty lists are left out


def quoted(text: str) -> str:
    """A Python string that shows every character that it holds."""
    return f'"{"".join(map(_spell, text))}"'


def _spell(char: str) -> str:
    if char in _ESCAPES or char.isprintable():
        return _ESCAPES.get(char, char)
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"


def python(value: Any, indent: int | None = 0) -> str:
    """The value as source: on one line where that fits, or where `indent` is None."""
    if isinstance(value, PythonCall):
        named = {
            name: item
            for name, item in value.keywords.items()
            if item is not False and item not in (None, [], {})
        }
        entries = [*(("", item) for item in value.arguments), *((f"{n}=", item) for n, item in named.items())]
        opening, closing = f"{value.function}(", ")"
    elif isinstance(value, dict):
        entries, opening, closing = [(f"{quoted(key)}: ", item) for key, item in value.items()], "{", "}"
    elif isinstance(value, list):
        entries, opening, closing = [("", item) for item in value], "[", "]"
    elif isinstance(value, Code):
        return value.source
    else:
        return quoted(value) if isinstance(value, str) else repr(value)
    line = opening + ", ".join(label + python(item, None) for label, item in entries) + closing
    # The margin leaves room for the keyword before it.
    if indent is None or indent + len(line) <= _WIDTH - 16:
        return line
    inner = indent + 4
    lines = "".join(f"{' ' * inner}{label}{python(item, inner)},\n" for label, item in entries)
    return f"{opening}\n{lines}{' ' * indent}{closing}"


def toml(settings: Mapping[str, Any]) -> str:
    # Only a string can hold a character that cannot be seen, and there it can be escaped.
    return "".join(
        char if char == "\n" or char.isprintable() else _spell(char) for char in tomli_w.dumps(settings)
    )


def jinja(text: str, names: Mapping[str, str]) -> str:
    """A template that prints `text`, with the variable of that name in place of each marker."""
    literal = _JINJA_DELIMITER.sub(lambda found: f"{{{{ '{found[0]}' }}}}", text)
    return DEFERRED_MARKER.sub(
        lambda found: f"{{{{ {names[found[0]]} }}}}" if found[0] in names else found[0], literal
    )

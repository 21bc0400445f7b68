"""Reads a saved JSON or YAML file, and gives typed access to its values, with errors that name the line."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prompted_agent.cloudformation._intrinsics import (
    MAX_TEXT,
    Flattener,
    TextTooLongError,
    is_intrinsic,
    short_form,
)
from prompted_agent.files import KeyPath, TextFile, locate_value, parse_json, parse_yaml, read_text
from prompted_agent.findings import Location, PromptError, Rule

MAX_BYTES = 10_000_000

NOT_AN_AGENT = Rule(
    "agent-unreadable",
    "error",
    "`import` and `diff` read agents as CloudFormation or the service's API describes them.",
    "importing.md",
)


@dataclass(eq=False)
class Document:
    source: TextFile
    value: Any
    flattener: Flattener = field(default_factory=Flattener)
    visited: set[KeyPath] = field(default_factory=set)
    finished: set[KeyPath] = field(default_factory=set)  # read, with all that is below them
    # In a cdk.out directory: the resource that nests this template, and the templates that it nests.
    parent: Node | None = None
    nested: dict[str, Document] = field(default_factory=dict)

    @property
    def root(self) -> Node:
        return Node(self, self.value, ())

    @property
    def is_template(self) -> bool:
        return isinstance(self.value, dict) and not {"Resources", "AWSTemplateFormatVersion"}.isdisjoint(
            self.value
        )

    def error(self, path: KeyPath, message: str, fix: str) -> PromptError:
        where = locate_value(self.source, path) if self.source.text else Location(self.source.file)
        return PromptError([NOT_AN_AGENT.at(where, message, fix)])

    @contextmanager
    def bounded(self, path: KeyPath) -> Iterator[None]:
        try:
            yield
        except TextTooLongError:
            message = f"A text here expands to more than {MAX_TEXT:,} characters."
            raise self.error(path, message, "Nest fewer Fn::Sub.") from None


def read_document(path: Path) -> Document:
    source = TextFile(str(path), read_text(path, MAX_BYTES))
    value = parse_document(source)
    # `aws cloudformation get-template` wraps the template, and gives a YAML one as a string.
    if isinstance(value, dict) and "TemplateBody" in value:
        value, source = value["TemplateBody"], TextFile(source.file, "")
        if isinstance(value, str):
            source = TextFile(f"{source.file} (TemplateBody)", value)
            value = parse_document(source)
    parameters = value.get("Parameters") if isinstance(value, dict) else None
    return Document(source, value, Flattener(parameters if isinstance(parameters, dict) else None))


def parse_document(source: TextFile) -> Any:
    name, start = source.file.lower(), source.text.lstrip()
    # YAML's own tables may start with a brace too, but rarely with a quoted key.
    opening = r'\{\s*"' if name.endswith((".yaml", ".yml")) else r"\{"
    is_json = (name.endswith(".json") and start) or re.match(opening, start)
    return parse_json(source.text, source.at) if is_json else parse_yaml(source, short_form)


@dataclass(frozen=True)
class Node:
    """A value and its place. Keys match in any case, since the API and CloudFormation differ in little else.

    What only a deployment can decide reads as absent, and stays among the `unread`.
    """

    document: Document
    value: Any
    path: KeyPath

    def __bool__(self) -> bool:
        return self.value not in (None, {}, [], {"Ref": "AWS::NoValue"})

    def __getitem__(self, key: str) -> Node:
        found = next((name for name in self._table() if name.lower() == key.lower()), None)
        return self._child(key, None) if found is None else self._child(found, self.value[found])

    def entries(self) -> dict[str, Node]:
        return {name: self._child(name, value) for name, value in self._table().items()}

    def items(self) -> list[Node]:
        if not self or is_intrinsic(self.value):
            return []
        if not isinstance(self.value, list):
            raise self.wrong("a list")
        self.document.visited.add(self.path)
        children = (self._child(index, value) for index, value in enumerate(self.value))
        return [child for child in children if child]

    def tables(self) -> list[Node]:
        return [item for item in self.items() if not is_intrinsic(item.value)]

    def marked(self) -> str | None:
        """The text, with a marker for each value that CloudFormation fills in."""
        if not self:
            return None
        if isinstance(self.value, dict | list) and not is_intrinsic(self.value):
            raise self.wrong("text")
        self.finish()
        if not self.document.is_template:
            return str(self.value)
        with self.document.bounded(self.path):
            text = self.document.flattener.text(self.value)
            self.document.flattener.shown(text)  # so that no later expansion can pass the limit
        return text

    def text(self) -> str | None:
        """As `marked`, with the parameters' defaults filled in."""
        text = self.marked()
        return text and self.document.flattener.filled(text)

    def shown(self) -> str:
        return self.document.flattener.shown(self.marked() or "")

    def word(self) -> str | None:
        """The text, if all of it is known."""
        text = self.text()
        if text is None or text == self.document.flattener.shown(text):
            return text
        self.document.finished.discard(self.path)
        return None

    def number(self) -> float | None:
        # CloudFormation takes a number in quotes too.
        if (word := self.word()) is None:
            return None
        try:
            number = float(word)
        except ValueError:
            raise self.wrong("a number") from None
        if not math.isfinite(number):
            raise self.wrong("a number")
        return int(number) if number.is_integer() else number

    def flag(self) -> bool:
        word = (self.word() or "false").lower()
        if word not in ("true", "false", "yes", "no", "on", "off"):
            raise self.wrong("true or false")
        return word in ("true", "yes", "on")

    def choice(self, *allowed: str) -> str | None:
        word = self.word()
        if word is not None and word not in allowed:
            raise self.wrong(" or ".join(allowed))
        return word

    def required(self) -> Node:
        if not self:
            raise self.document.error(self.path, f"{self.path[-1]} is missing here.", "Add it.")
        return self

    def finish(self) -> None:
        self.document.finished.add(self.path)

    def unread(self) -> Iterator[Node]:
        if not self or self.path in self.document.finished:
            return
        if self.path not in self.document.visited:
            yield self
            return
        for child in self.entries().values() if isinstance(self.value, dict) else self.items():
            yield from child.unread()

    def wrong(self, wanted: str) -> PromptError:
        name = next((part for part in reversed(self.path) if isinstance(part, str)), "The file")
        return self.document.error(self.path, f"{name} holds {self.value!r:.60}.", f"Give {wanted}.")

    def _table(self) -> dict[str, Any]:
        if not self or is_intrinsic(self.value):
            return {}
        if not isinstance(self.value, dict):
            raise self.wrong("a table of keys and values")
        self.document.visited.add(self.path)
        return self.value

    def _child(self, key: str | int, value: Any) -> Node:
        return Node(self.document, value, (*self.path, key))

"""Finds valid YAML that does not mean what a person who typed it would think."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from prompted_agent.files._text import TextFile
from prompted_agent.files._yaml import compose_yaml
from prompted_agent.findings import Location

if TYPE_CHECKING:
    import yaml

_QUOTE = "Put the text in quotes."
_COMMENT = re.compile(r"[ \t]+#[^\s#]")  # a real comment has a space after its #
_SEPARATOR = re.compile(r"[;\n，、]|,(?!\d)")
_ITEM = re.compile(r"(?m)^[ \t]*(-[^\s\d-])")


class Slip(NamedTuple):
    where: Location
    message: str
    fix: str
    is_certain: bool


def find_yaml_slips(
    source: TextFile, lists: Container[str] = (), sentences: Container[str] = ()
) -> Iterator[Slip]:
    """In a file that parses.

    `lists` are the keys under which a list is often typed as one text, and `sentences` those whose items
    are sentences, which may hold commas.
    """
    import yaml

    waiting, seen = [compose_yaml(source)], set()
    while waiting:
        node = waiting.pop()
        if id(node) in seen:  # an alias
            continue
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            waiting += (value for _, value in node.value)
            yield from _check_keys(node, source) if node.flow_style else ()
            for key, value in node.value:
                if key.value in lists and isinstance(value, yaml.ScalarNode):
                    yield from _check_is_one_text(value, source)
                if key.value in sentences and isinstance(value, yaml.SequenceNode) and value.flow_style:
                    yield from _check_commas(value, source)
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
        elif isinstance(node, yaml.ScalarNode) and not node.style:
            yield from _check_unquoted(node, source)


def _check_keys(table: yaml.MappingNode, source: TextFile) -> Iterator[Slip]:
    for key, value in table.value:
        if source.text[key.end_mark.index : value.end_mark.index].strip():
            continue
        where = source.at(key.start_mark.index)
        if ":" in key.value:
            yield Slip(where, f"{key.value} is one key, with no value.", "Put a space after the colon.", True)
        elif len(table.value) > 1:
            message = f"Between braces a comma ends a value, so {key.value} is a key with no value."
            yield Slip(where, message, _QUOTE, True)


def _check_commas(items: yaml.SequenceNode, source: TextFile) -> Iterator[Slip]:
    for before, after in pairwise(items.value):
        if all(isinstance(each.value, str) and not each.style for each in (before, after)) and (
            before.value[:1].isupper() and before.value[-1].isalnum() and after.value[:1].islower()
        ):
            message = f"Between brackets a comma ends an item, so {after.value} is an item by itself."
            yield Slip(source.at(after.start_mark.index), message, "Put each item in quotes.", False)


def _check_is_one_text(node: yaml.ScalarNode, source: TextFile) -> Iterator[Slip]:
    typed = source.text[node.start_mark.index : node.end_mark.index]
    if node.style == "|":
        is_a_list = "\n" in node.value.strip()
    else:
        is_a_list = not node.style and _SEPARATOR.search(typed) is not None and not _ITEM.search(typed)
    if is_a_list:
        message = "This looks like a list, but is one text, which hardly any answer would hold."
        fix = "Write a list, as [one, other], or put it in quotes."
        yield Slip(source.at(node.start_mark.index), message, fix, False)


def _check_unquoted(node: yaml.ScalarNode, source: TextFile) -> Iterator[Slip]:
    text, start, end = source.text, node.start_mark.index, node.end_mark.index
    if _COMMENT.match(text, end) and not re.fullmatch(r"(?i)\d+|true|false", node.value):
        message = "YAML drops the rest of this line, from the # on."
        yield Slip(source.at(end), message, _QUOTE, is_certain=not node.value)
    if node.value[:1] + node.value[-1:] in ("“”", "‘’"):
        yield Slip(
            source.at(start), "These typographic quotes are part of the text.", "Use plain ones.", False
        )
    if item := _ITEM.search(text, text.rfind("\n", 0, start) + 1, end):
        message = "With no space after it, this dash is part of the text, and starts no item of a list."
        yield Slip(source.at(item.start(1)), message, "Put a space after it, or the text in quotes.", True)

"""Reads YAML into JSON values, by the rules of YAML 1.2, and finds the line of a value."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from prompted_agent import _evidence
from prompted_agent.files._json import DUPLICATE_KEY, MAX_DEPTH, TOO_DEEP, WrittenNumber
from prompted_agent.files._text import TextFile
from prompted_agent.files._values import KeyPath
from prompted_agent.findings import Location, PromptError, Rule

# PyYAML is slow to load and few folders need it, so each function imports it.
if TYPE_CHECKING:
    import yaml

MAX_VALUES = 500_000

SYNTAX = Rule(
    "yaml-syntax",
    "error",
    f"A YAML file must parse, into at most {MAX_VALUES:,} values once its aliases are expanded.",
    _evidence.FOLDER,
)

_HINTS = (
    ("^```", "Remove the code fence: the ``` lines around it."),
    ("[\u00a0\u3000]", "Replace the non-breaking or full-width space on this line, or the one before it."),
    ("^ *\t", "Indent with spaces, not tabs."),
)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def parse_yaml(
    source: TextFile, tagged: Callable[[str, Any], Any] | None = None, *, as_written: bool = False
) -> Any:
    """The file's value. `tagged` gives the meaning of a value with a local tag, such as `!Ref`.

    With `as_written`, every scalar is its text.
    """
    import yaml

    remaining = MAX_VALUES

    def convert(node: yaml.Node, depth: int) -> Any:
        nonlocal remaining
        remaining -= 1 + (len(node.value) // 20 if isinstance(node, yaml.ScalarNode) else 0)
        if depth > MAX_DEPTH or remaining < 0:
            message = "Its aliases expand without end, or to too many values."
            raise PromptError([SYNTAX.at(_place(source, node.start_mark), message, "Use fewer aliases.")])
        is_tagged = node.tag.startswith("!") and node.tag != "!"
        if isinstance(node, yaml.MappingNode):
            value: Any = mapping(node, depth)
        elif isinstance(node, yaml.SequenceNode):
            value = [convert(item, depth + 1) for item in node.value]
        else:
            quoted = (
                getattr(node, "style", None)
                or is_tagged
                or source.text.startswith("!!str", node.start_mark.index)
            )
            value = node.value if quoted or as_written else _scalar(node.value)
        if is_tagged and tagged is None:
            raise PromptError(
                [SYNTAX.at(_place(source, node.start_mark), f"{node.tag} is a tag.", "Remove it.")]
            )
        return tagged(node.tag[1:], value) if is_tagged and tagged else value

    def mapping(node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, item in node.value:
            where = _place(source, key.start_mark)
            if not isinstance(key, yaml.ScalarNode):
                raise PromptError([SYNTAX.at(where, "This key is not text.", "Put it in quotes.")])
            if key.value in own:
                raise PromptError(
                    [DUPLICATE_KEY.at(where, f"The key {key.value!r} appears twice.", "Merge the two.")]
                )
            own[key.value] = convert(item, depth + 1)
        bases = own.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            own = {**base, **own} if isinstance(base, dict) else own
        return own

    root = compose_yaml(source)
    return convert(root, 0) if root else None


def locate_value(source: TextFile, path: KeyPath) -> Location:
    """Where a value is in a YAML or JSON file, or else the nearest value that holds it."""
    import yaml

    where = Location(source.file, 1)
    try:
        node = compose_yaml(_without_tabs(source))
    except PromptError:
        return where
    for part in path:
        if isinstance(node, yaml.MappingNode):
            mark, node = next(((key, item) for key, item in node.value if key.value == part), (None, None))
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            mark = node = node.value[part]
        else:
            break
        where = _place(source, mark.start_mark) if mark else where
    return where


@lru_cache(maxsize=2)
def _without_tabs(source: TextFile) -> TextFile:
    """JSON may be indented with them, and YAML may not."""
    return TextFile(source.file, source.text.replace("\t", " "))


@lru_cache(maxsize=2)
def compose_yaml(source: TextFile) -> yaml.Node | None:
    import yaml

    # Resolves no scalar: YAML 1.1 would turn `no` into false, and a date into something that JSON lacks.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        # The composer recurses in C, so the depth is judged first, from the parser's flat events.
        depth = 0
        for event in yaml.parse(source.text + "\n", loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                message = f"The YAML is nested more than {MAX_DEPTH} levels deep."
                raise PromptError([TOO_DEEP.at(_place(source, event.start_mark), message, "Flatten it.")])
        documents: list[yaml.Node] = list(yaml.compose_all(source.text + "\n", loader))
    except yaml.YAMLError as error:
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        fix = "Check the indentation, and put quotes around text that holds a colon or starts with a symbol."
        where = _place(source, getattr(error, "problem_mark", None))
        nearby = "\n".join(source.text.split("\n")[max((where.line or 1) - 2, 0) : where.line])
        fix = next((hint for pattern, hint in _HINTS if re.search(pattern, nearby, re.MULTILINE)), fix)
        raise PromptError([SYNTAX.at(where, f"This is not valid YAML: {cause}.", fix)]) from None
    # A final `---` starts a document that holds nothing.
    documents = [each for each in documents if each.value != ""]
    if documents[1:]:
        where = _place(source, documents[1].start_mark)
        raise PromptError([SYNTAX.at(where, "This is a second YAML document.", "Remove the --- above it.")])
    return documents[0] if documents else None


def _place(source: TextFile, mark: Any) -> Location:
    return Location(source.file, mark.line + 1, mark.column + 1) if mark else Location(source.file, 1)


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,30})", text):
        return int(text)
    is_float = re.fullmatch(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[1-9](?=[eE]))([eE][-+]?[0-9]+)?", text)
    return WrittenNumber(text) if is_float and math.isfinite(float(text)) else text

"""Finds where each sentence of a Markdown text starts and ends, and cuts sentences out."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator

from prompted_agent.prompts import PLACEHOLDER

Span = tuple[int, int]

# What stays when the sentence around it goes. A speaker's name is one of its words.
MARKUP = re.compile(
    rf"(?!\$(?:ai|human)_prefix\$)(?:{PLACEHOLDER.pattern})|</?[^\W\d][\w:.-]*(?: [^<>\n]*=[^<>\n]*)? ?/?>"
)
BULLET = re.compile(r"[ \t]*(?:(?:[-*+•]|\(?\d{1,3}[.)])[ \t]+|[・●]|\d{1,3}[．、）])")
_FENCE = re.compile(r"[ \t]*(```|~~~)")
_BY_ITSELF = re.compile(r"[ \t]*(#+ |\|)")  # a heading, or a row of a table
_WRAPPED_WIDTH = 60
_QUOTED = re.compile(r'`[^`\n]+`|「[^「」]*」|『[^『』]*』|“[^“”]*”|(?<!\w)"[^"\n]*"')
_ABBREVIATION = re.compile(
    r"(?i:\b(?:e\.g|i\.e|z\.b|d\.h|mrs?|ms|dr|prof|vs|cf|approx|incl))\."
    # These can also end a sentence.
    r"|\b(?:[A-Z]\.){2,}(?! [A-Z])|\b(?:etc|[ap]\.m|No)\.(?= [a-z\d(])"
)
_END = re.compile(
    r"[.!?…؟।]+[\"'”’)\]*_`]*(?=\s|$)"
    # Japanese goes on after a quotation with a particle.
    r"|[。！？｡]+(?:[」』）”]+(?![\u3041-\u309f、，。])|(?![」』）”]))|[!?]+(?=[\u3041-\u9fff])"
)


def split_sentences(text: str) -> Iterator[Span]:
    """An item of a list is one, with its bullet. So are a heading, a table's row and a block of code."""
    for start, end, is_one in _split_blocks(text):
        ends = [] if is_one else [start + found.end() for found in _END.finditer(_mask(text[start:end]))]
        for span in zip([start, *ends], [*ends, end], strict=True):
            if trimmed := _trim(text, *span):
                yield trimmed


def _split_blocks(text: str) -> Iterator[tuple[int, int, bool]]:
    start, is_one, fence, previous = 0, False, "", ""
    for found in re.finditer(r".*\n?", text):
        line = found[0].rstrip()
        if fence:
            fence, previous = "" if line.lstrip().startswith(fence) else fence, ""
            continue
        opening = _FENCE.match(line)
        stands_alone = bool(opening or _BY_ITSELF.match(line))
        if stands_alone or BULLET.match(line) or not _goes_on(previous, line, is_item=is_one):
            yield start, found.start(), is_one
            start, is_one = found.start(), stands_alone or bool(BULLET.match(line))
        fence = opening[1] if opening and line.count(opening[1]) == 1 else ""
        previous = "" if stands_alone else line
    yield start, len(text), is_one


def _goes_on(previous: str, line: str, *, is_item: bool) -> bool:
    """Whether a line was wrapped. Many prompts have a rule on each line, with no full stop."""
    if not all(MARKUP.sub("", each).strip() for each in (previous, line)):
        return False
    if is_item and (line[0].isspace() or _END.search(previous[-2:])):
        return line[0].isspace()
    width = sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in previous)
    is_open = previous[-1] in ",;、，" or (width >= _WRAPPED_WIDTH and previous[-1] not in ":：>$")
    return is_open or (line.lstrip()[0].islower() and not previous.islower())


def _blank_markup(text: str) -> str:
    return MARKUP.sub(lambda found: " " * len(found[0]), text)


def _mask(text: str) -> str:
    """Without the full stops that end no sentence, and with every offset as it was."""
    text = _blank_markup(text)
    text = _QUOTED.sub(lambda found: re.sub(r"[.!?…。！？](?=..)", "x", found[0], flags=re.S), text)
    text = re.sub(
        r"""[.!?…]+(?=["”’)`]+\s+[a-z])|\.\.\.(?=\s+[a-z])""", lambda found: "x" * len(found[0]), text
    )
    return _ABBREVIATION.sub(lambda found: "x" * len(found[0]), text)


def _trim(text: str, start: int, end: int) -> Span | None:
    """Without the markup at its edges. None if it has no word."""
    bare = _blank_markup(text[start:end])
    if not re.search(r"[^\W_]", BULLET.sub("", bare, count=1) if BULLET.match(bare) else bare):
        return None
    return start + len(bare) - len(bare.lstrip()), start + len(bare.rstrip())


def list_cuts(text: str, span: Span) -> Iterator[Span]:
    """The stretches to remove so that the sentence is gone, and no gap shows where it was."""
    start, end = span
    kept = list(MARKUP.finditer(text, start, end))
    if not kept:
        before = text[text.rfind("\n", 0, start) + 1 : start]
        after = re.compile(r"[ \t]*(\n?)").match(text, end)
        if after and after[1] and not before.strip():
            start, end = start - len(before), after.end()
        elif after:
            end = after.start(1)
    edges = [start, *(edge for found in kept for edge in found.span()), end]
    yield from zip(edges[::2], edges[1::2], strict=True)


def cut_out(text: str, cuts: Iterable[Span]) -> str:
    kept, position = [], 0
    for start, end in sorted(cuts):
        kept.append(text[position:start])
        position = max(position, end)
    return "".join([*kept, text[position:]])

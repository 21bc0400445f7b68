"""Compares two texts by line, and marks the words that changed within a line."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

# Thai, Lao, Burmese, Khmer, kana and Chinese characters: scripts that put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f"
_UNSPACED += "\U00020000-\U0003ffff"
# A vowel sign or an accent is no \w, but belongs to the letter before it.
_SIGNS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31\u0e34-\u0e3a\u0e47-\u0e4e"
_SIGNS += "\u3099\u309a\ufe0f"
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_SIGNS}])+|[ \t]+|.[{_SIGNS}]*", re.DOTALL)

_AROUND = 60  # characters that are kept on each side of a change
_LEAST_SHARED = 0.3  # below this, the lines were rewritten, and marks would only be noise
_MOST_CELLS = 400_000_000  # Indel keeps a bit for each pair of items
_MOST_EDITS = 20_000


class Line(NamedTuple):
    sign: Literal["-", "+", " "]
    number: int  # in the old text for "-", and otherwise in the new
    spans: Sequence[tuple[str, bool]]  # each text, and whether it is marked


def changed_lines(old: str | None, new: str | None) -> list[Line]:
    """The lines that differ, each group with one line of context on either side."""
    before, after = ([] if text is None else text.split("\n") for text in (old, new))
    gaps = find_gaps(before, after)
    lines: list[Line] = []
    shown = -1
    for (removed, added), following in zip(
        gaps, [*(gap[1].start for gap in gaps[1:]), len(after)], strict=False
    ):
        if added.start - 1 > shown:
            lines += _context(after, added.start - 1)
        lines += _replaced(
            before[removed.start : removed.stop], after[added.start : added.stop], removed, added
        )
        if added.stop < following:
            lines += _context(after, added.stop)
            shown = added.stop
    return lines


def find_gaps(old: Sequence[str], new: Sequence[str]) -> list[tuple[range, range]]:
    """Each stretch of `old` that gave way to a stretch of `new`, in order. One of the two may be empty."""
    if len(old) * len(new) <= _MOST_CELLS:
        edits = Indel.editops(old, new)
    elif Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS, score_hint=64) <= _MOST_EDITS:
        edits = Levenshtein.editops(old, new, score_hint=64)
    else:
        return [(range(len(old)), range(len(new)))]
    blocks = [(0, 0, 0), *((block.a, block.b, block.size) for block in edits.as_matching_blocks())]
    gaps = ((range(i + size, a), range(j + size, b)) for (i, j, size), (a, b, _) in pairwise(blocks))
    return [gap for gap in gaps if any(gap)]


def _context(lines: Sequence[str], index: int) -> list[Line]:
    text = lines[index]
    clipped = text if len(text) <= 2 * _AROUND else text[: 2 * _AROUND] + "…"
    return [Line(" ", index + 1, [(clipped, False)])] if text.strip() else []


def _replaced(old: list[str], new: list[str], removed: range, added: range) -> Iterator[Line]:
    words = [_WORD.findall("\n".join(lines)) for lines in (old, new)]
    gaps = _merged(find_gaps(*words), words[0]) if old and new else []
    changed = [sum(len(words[side][index]) for gap in gaps for index in gap[side]) for side in (0, 1)]
    sizes = [sum(map(len, each)) for each in words]
    is_edit = bool(gaps) and sizes[0] - changed[0] >= _LEAST_SHARED * min(sizes)
    sides: tuple[tuple[Literal["-", "+"], list[str], range], ...] = (("-", old, removed), ("+", new, added))
    for side, (sign, lines, numbers) in enumerate(sides):
        rows = (
            _marked(words[side], [gap[side] for gap in gaps])
            if is_edit
            else [[(line, False)] for line in lines]
        )
        yield from (Line(sign, number + 1, spans) for number, spans in zip(numbers, rows, strict=True))


def _merged(gaps: list[tuple[range, range]], old: list[str]) -> list[tuple[range, range]]:
    """Changes with only a space between them read better as one."""
    merged: list[tuple[range, range]] = []
    for removed, added in gaps:
        if merged and old[merged[-1][0].stop : removed.start] == [" "]:
            earlier = merged.pop()
            removed, added = range(earlier[0].start, removed.stop), range(earlier[1].start, added.stop)
        merged.append((removed, added))
    return merged


def _marked(words: list[str], gaps: list[range]) -> list[list[tuple[str, bool]]]:
    rows: list[list[tuple[str, bool]]] = [[]]
    position = 0
    for gap in [*gaps, range(len(words), len(words))]:
        for stretch, marked in ((words[position : gap.start], False), (words[gap.start : gap.stop], True)):
            for index, text in enumerate("".join(stretch).split("\n")):
                rows += [[]] if index else []
                rows[-1].append((text, marked))
        position = gap.stop
    return [_shortened(row) for row in rows]


def _shortened(row: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """The row without the middle of its long unchanged stretches."""
    spans = []
    for index, (text, marked) in enumerate(row):
        if not marked and len(text) > 3 * _AROUND:
            is_last = index == len(row) - 1
            text = text[: _AROUND if index or is_last else 0] + "…" + ("" if is_last else text[-_AROUND:])
        spans += [(text, marked)] if text else []
    return spans

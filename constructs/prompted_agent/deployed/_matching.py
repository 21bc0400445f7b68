"""Finds where two sequences differ, in close to linear time whatever they hold.

`difflib` takes minutes on a long text with few distinct items, such as Japanese by character.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import ceil, log

Pair = tuple[int, int]

_SHORT = 400
_MAX_DEPTH = 4
_STEPS_PER_ITEM = 15


def differences(old: Sequence[str], new: Sequence[str]) -> list[tuple[range, range]]:
    """Each stretch of `old` that gave way to a stretch of `new`, in order. One of the two may be empty."""
    pairs = [(-1, -1), *_matches(old, new, 0), (len(old), len(new))]
    gaps = ((range(i + 1, next_i), range(j + 1, next_j)) for (i, j), (next_i, next_j) in pairwise(pairs))
    return [gap for gap in gaps if any(gap)]


def _matches(old: Sequence[str], new: Sequence[str], depth: int) -> Iterator[Pair]:
    most, head, tail = min(len(old), len(new)), 0, 0
    while head < most and old[head] == new[head]:
        head += 1
    while head + tail < most and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    yield from ((index, index) for index in range(head))
    if head + tail < most:
        middle = _middle(old[head : len(old) - tail], new[head : len(new) - tail], depth)
        yield from ((head + i, head + j) for i, j in middle)
    yield from ((len(old) - back, len(new) - back) for back in range(tail, 0, -1))


def _middle(old: Sequence[str], new: Sequence[str], depth: int) -> Iterator[Pair]:
    """A long stretch is first cut at what appears once on each side."""
    anchors: list[Pair] = []
    if len(old) + len(new) > _SHORT and depth < _MAX_DEPTH:
        # The fewer distinct items there are, the longer a run must be before a match is no accident.
        width = ceil(2 * log(len(old) + 1, max(len(set(old)), 2)))
        anchors = _anchors(old, new, 1) or _anchors(old, new, width)
    if not anchors:
        yield from _fewest_edits(old, new)
        return
    for (i, j), (end_i, end_j) in pairwise([(0, 0), *anchors, (len(old), len(new))]):
        yield from ((i + a, j + b) for a, b in _matches(old[i:end_i], new[j:end_j], depth + 1))


def _anchors(old: Sequence[str], new: Sequence[str], width: int) -> list[Pair]:
    """Where runs of `width` items are unique on both sides: the most of them that are in the same order."""

    def unique(items: Sequence[str]) -> dict[tuple[str, ...], int]:
        runs = list(zip(*(items[start:] for start in range(width)), strict=False))
        counts = Counter(runs)
        return {run: index for index, run in enumerate(runs) if counts[run] == 1}

    places = unique(new)
    pairs = [(index, places[run]) for run, index in unique(old).items() if run in places]
    ends: list[Pair] = []
    before: dict[Pair, Pair | None] = {}
    for pair in pairs:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain, last = [], ends[-1] if ends else None
    while last:
        chain.append(last)
        last = before[last]
    return chain[::-1]


def _fewest_edits(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """Myers' algorithm. Past its budget it matches nothing, so the whole stretch shows as replaced."""
    budget = _STEPS_PER_ITEM * (len(old) + len(new))
    # For each diagonal: how far into `old` it has come, and its runs of matches as a linked list.
    reached: dict[int, tuple[int, _Runs]] = {1: (0, None)}
    edits = 0
    while budget > 0:
        for diagonal in range(-edits, edits + 1, 2):
            inserts = diagonal == -edits or (
                diagonal != edits and reached[diagonal - 1][0] < reached[diagonal + 1][0]
            )
            i, runs = reached[diagonal + 1 if inserts else diagonal - 1]
            start = i = i + (not inserts)
            while i < len(old) and i - diagonal < len(new) and old[i] == new[i - diagonal]:
                i += 1
            runs = (range(start, i), diagonal, runs) if i > start else runs
            if i >= len(old) and i - diagonal >= len(new):
                return _unrolled(runs)
            reached[diagonal] = i, runs
            budget -= 1 + i - start
        edits += 1
    return []


_Runs = tuple[range, int, "_Runs"] | None


def _unrolled(runs: _Runs) -> list[Pair]:
    pairs: list[Pair] = []
    while runs:
        run, diagonal, runs = runs
        pairs += ((i, i - diagonal) for i in reversed(run))
    return pairs[::-1]

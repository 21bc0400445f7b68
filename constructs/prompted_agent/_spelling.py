"""Finds the name that was probably meant."""

import re
from collections.abc import Iterable


def squash(name: str) -> str:
    """The name without case or separators, so that `topP`, `top-p` and `top_p` are equal."""
    return re.sub(r"[\s_-]", "", name).casefold()


def nearest(name: str, known: Iterable[str], within: int | None = None) -> str | None:
    """The known name that is at most `within` edits away. By default, longer names may differ more."""
    given = squash(name)
    best: tuple[int, str] | None = None
    for candidate in known:
        wanted = squash(candidate)
        allowed = within if within is not None else 1 if len(wanted) < 9 else 2
        if abs(len(given) - len(wanted)) <= allowed:
            distance = _edits(given, wanted)
            if distance <= allowed and (best is None or distance < best[0]):
                best = distance, candidate
    return best[1] if best else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A fix for an unknown name: the nearest known one, or all of them."""
    names = list(known)
    meant = nearest(name, names)
    return f"Did you mean {meant}?" if meant else f"Use one of: {', '.join(names)}."


def _edits(a: str, b: str) -> int:
    # Swapped neighbours count as one edit, which difflib's ratio cannot express.
    rows = [list(range(len(b) + 1))]
    for i in range(1, len(a) + 1):
        row = [i]
        for j in range(1, len(b) + 1):
            cost = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (a[i - 1] != b[j - 1]))
            if i > 1 and j > 1 and a[i - 1] == b[j - 2] and a[i - 2] == b[j - 1]:
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]

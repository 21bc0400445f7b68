"""Finds the name that was probably meant."""

import re
from collections.abc import Iterable


def squash(name: str) -> str:
    """The name without case or separators, so that `topP`, `top-p` and `top_p` are equal."""
    return re.sub(r"[\s_-]", "", name).casefold()


def nearest(name: str, known: Iterable[str], within: int | None = None) -> str | None:
    """The known name that is at most `within` edits away. By default, longer names may differ more."""
    given, spellings = squash(name), {candidate: squash(candidate) for candidate in known}
    if given in spellings.values() or within == 0:
        return next((candidate for candidate, wanted in spellings.items() if wanted == given), None)
    from rapidfuzz.distance import OSA  # slow to load. It counts swapped neighbours as one edit.

    edits = {}
    for candidate, wanted in spellings.items():
        allowed = within or (1 if len(wanted) < 9 else 2)
        if (distance := OSA.distance(given, wanted, score_cutoff=allowed)) <= allowed:
            edits[candidate] = distance
    return min(edits, key=edits.__getitem__, default=None)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A fix for an unknown name: the nearest known one, or all of them."""
    names = list(known)
    meant = nearest(name, names)
    return f"Did you mean {meant}?" if meant else f"Use one of: {', '.join(names)}."

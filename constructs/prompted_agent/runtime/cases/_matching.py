"""Searches an answer for patterns, and gives up on one that takes too long."""

from __future__ import annotations

from collections.abc import Sequence

from prompted_agent.runtime.cases._case import NoVerdict
from prompted_agent.runtime.worker import Worker

_MOST_SECONDS = 5
# A search cannot be interrupted, and keeps every other thread waiting. So it has a process of its own, which
# faulthandler's timer ends from outside the interpreter.
_SEARCHER = """
import faulthandler, json, re, sys
for line in sys.stdin:
    text, patterns, seconds = json.loads(line)
    faulthandler.dump_traceback_later(seconds, exit=True)
    unmatched = [pattern for pattern in patterns if not re.search(pattern, text)]
    faulthandler.cancel_dump_traceback_later()
    print(json.dumps(unmatched), flush=True)
"""
_searcher = Worker("-I", "-S", "-c", _SEARCHER)


def list_unmatched(patterns: Sequence[str], text: str) -> list[str]:
    unmatched: list[str] | None = _searcher.ask([text, patterns, _MOST_SECONDS])
    if unmatched is None:
        raise NoVerdict(
            f"matches took over {_MOST_SECONDS} s on this answer. Rewrite the pattern without a repetition "
            "inside a repetition, such as (a+)+."
        )
    return unmatched

"""Searches an answer for patterns, and gives up on one that takes too long."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Sequence

from prompted_agent.runtime.cases._case import NoVerdict

_MOST_SECONDS = 5
_SEARCH = """
import json, re, sys
text, patterns = json.load(sys.stdin)
print(json.dumps([pattern for pattern in patterns if not re.search(pattern, text)]))
"""


def list_unmatched(patterns: Sequence[str], text: str) -> list[str]:
    # In a process of its own: a search cannot be interrupted, and keeps every other thread waiting.
    command = [sys.executable, "-I", "-S", "-c", _SEARCH]
    given = json.dumps([text, patterns])
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, text=True, timeout=_MOST_SECONDS, check=True
        )
    except subprocess.TimeoutExpired:
        raise NoVerdict(
            f"matches took over {_MOST_SECONDS} s on this answer. Rewrite the pattern without a repetition "
            "inside a repetition, such as (a+)+."
        ) from None
    unmatched: list[str] = json.loads(done.stdout)
    return unmatched

"""Searches an answer for patterns, and gives up on one that takes too long."""

from __future__ import annotations

import atexit
import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from prompted_agent.runtime.cases._case import NoVerdict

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
_idle: list[subprocess.Popen[str]] = []


def list_unmatched(patterns: Sequence[str], text: str) -> list[str]:
    searcher = _take_searcher()
    assert searcher.stdin and searcher.stdout
    print(json.dumps([text, patterns, _MOST_SECONDS]), file=searcher.stdin, flush=True)
    if not (line := searcher.stdout.readline()):
        searcher.communicate()
        raise NoVerdict(
            f"matches took over {_MOST_SECONDS} s on this answer. Rewrite the pattern without a repetition "
            "inside a repetition, such as (a+)+."
        )
    _idle.append(searcher)
    unmatched: list[str] = json.loads(line)
    return unmatched


def _take_searcher() -> subprocess.Popen[str]:
    with suppress(IndexError):
        while (searcher := _idle.pop()).poll() is not None:
            searcher.communicate()  # Ctrl-C has ended it
        return searcher
    command, pipe = [sys.executable, "-I", "-S", "-c", _SEARCHER], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)


@atexit.register
def _end_searchers() -> None:
    for searcher in _idle:
        with searcher:
            searcher.kill()

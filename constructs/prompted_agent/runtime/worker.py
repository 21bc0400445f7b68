"""A Python process that answers one request after another, for work that may never end. Internal."""

from __future__ import annotations

import atexit
import json
import subprocess
import sys
from contextlib import suppress
from typing import Any


class Worker:
    """Its program reads a line of JSON, and writes one. Threads that share it each get a process."""

    def __init__(self, *arguments: str) -> None:
        self._command, self._idle = [sys.executable, *arguments], list[subprocess.Popen[str]]()
        atexit.register(self._end)

    def ask(self, request: object) -> Any:
        """None if the process has ended instead, as it should where it passes a limit."""
        process = self._take()
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(request), file=process.stdin, flush=True)
        if not (line := process.stdout.readline()).endswith("\n"):
            with suppress(BrokenPipeError), process:
                process.kill()
            return None
        self._idle.append(process)
        return json.loads(line)

    def _take(self) -> subprocess.Popen[str]:
        with suppress(IndexError):
            while (process := self._idle.pop()).poll() is not None:
                process.communicate()  # Ctrl-C has ended it
            return process
        pipe = subprocess.PIPE
        return subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True)

    def _end(self) -> None:
        for process in self._idle:
            with process:
                process.kill()

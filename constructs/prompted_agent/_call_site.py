"""Finds the line of the user's code that called us, for findings about arguments."""

import os
import sys
from contextlib import suppress
from types import FrameType

from prompted_agent.findings import Location

_NOT_THE_USER = ("prompted_agent", "jsii", "dataclasses", "runpy")


def call_site() -> Location:
    frame: FrameType | None = sys._getframe(1)
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_USER:
        frame = frame.f_back
    return code_location(frame.f_code.co_filename, frame.f_lineno) if frame else Location()


def code_location(file: str, line: int) -> Location:
    with suppress(ValueError):  # another drive, on Windows
        relative = os.path.relpath(file)
        file = file if relative.startswith("..") else relative
    return Location(file, line)

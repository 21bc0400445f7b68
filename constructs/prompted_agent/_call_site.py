"""Finds the line of the user's code that called us, for findings about arguments."""

import copy
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from types import FrameType
from typing import Self

from prompted_agent.findings import Location

_NOT_THE_USER = ("prompted_agent", "jsii", "dataclasses", "runpy")


def call_site(owner: object = None) -> Location:
    """With `owner`, the line that made it: the constructors of its subclasses are passed over."""
    frame: FrameType | None = sys._getframe(1)
    while frame and (
        str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_USER or _constructs(frame, owner)
    ):
        frame = frame.f_back
    return code_location(frame.f_code.co_filename, frame.f_lineno) if frame else Location()


def _constructs(frame: FrameType, owner: object) -> bool:
    code = frame.f_code
    return owner is not None and code.co_argcount > 0 and frame.f_locals.get(code.co_varnames[0]) is owner


def code_location(file: str, line: int) -> Location:
    with suppress(ValueError):  # another drive, on Windows
        relative = os.path.relpath(file)
        file = file if relative.startswith("..") else relative
    return Location(file, line)


@dataclass(frozen=True)
class Located:
    """A value that knows the line that made it."""

    _where: Location = field(default_factory=call_site, init=False, repr=False, compare=False)

    def _with(self, **changes: object) -> Self:
        """A copy that keeps its line, which `dataclasses.replace` would find anew."""
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

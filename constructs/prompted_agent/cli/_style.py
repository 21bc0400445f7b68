"""Colour, on a terminal only."""

import os
from typing import Literal, TextIO

Style = Literal["bold", "dim", "red", "green", "yellow", "cyan"]
_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, style: Style, stream: TextIO) -> str:
    """The text in `style` if `stream` shows colour. Pass other people's text through `printable` first."""
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if has_colour(stream) else text

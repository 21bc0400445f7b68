"""Separates `<thinking>` blocks from a model's text, wherever the chunks are cut."""

import re
from collections.abc import Iterator
from typing import Literal

_OPEN, _CLOSE = "<thinking>", "</thinking>"
_TAG = re.compile(f"({_OPEN}|{_CLOSE})")

# "retract" says that the text so far was thought: a template can open the block on the model's behalf.
Segment = tuple[Literal["text", "thought", "retract"], str]


class ThinkingFilter:
    def __init__(self) -> None:
        # While idle, a chunk without "<" is plain text and need not be fed.
        self.idle = True
        self._held = ""
        self._thought: list[str] | None = None
        self._seen_tag = False

    def feed(self, chunk: str) -> Iterator[Segment]:
        *parts, rest = _TAG.split(self._held + chunk)
        start = rest.rfind("<")
        if start < 0 or not (_OPEN.startswith(rest[start:]) or _CLOSE.startswith(rest[start:])):
            start = len(rest)
        self._held = rest[start:]
        for part in (*parts, rest[:start]):
            yield from self._take(part)
        self.idle = not self._held and self._thought is None

    def close(self) -> Iterator[Segment]:
        """What is still held. A block that was never closed is thought."""
        yield from self._take(self._held)
        if self._thought is not None:
            yield from self._take(_CLOSE)

    def _take(self, part: str) -> Iterator[Segment]:
        if part == _OPEN:
            self._thought = self._thought or []
        elif part == _CLOSE:
            if self._thought is not None:
                yield "thought", "".join(self._thought)
            elif not self._seen_tag:
                yield "retract", ""
            self._thought, self._seen_tag = None, True
        elif self._thought is not None:
            self._thought.append(part)
        elif part:
            yield "text", part

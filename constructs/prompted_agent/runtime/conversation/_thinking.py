"""Separates `<thinking>` and `<think>` blocks from a model's text, wherever the chunks are cut."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal

_LONGEST_TAG = len("</thinking>")
_QUOTES = "`\"'“”‘’「」«»"
_LOOKAHEAD = 2
_UP_TO_OPEN_QUOTE = re.compile(r'(?:[^"]|"(?:[^"\\]|\\.)*+")*+')
_BEFORE_JSON_STRING = re.compile(r'(?:^|[{\[]|["\d\]}]\s*,|"\s*:|(?:true|false|null),)\Z')

# "retract" says that the text so far was thought: a template can open the block on the model's behalf.
Segment = tuple[Literal["text", "thought", "retract"], str]


class ThinkingFilter:
    """A tag is text where the model only mentions it: in quotes, code or JSON, or left open in mid-text."""

    def __init__(self, names: Sequence[str] = ("thinking", "think")) -> None:
        self._tags = [f"<{slash}{name}>" for name in names for slash in ("", "/")]
        self._tag = re.compile("|".join(self._tags))
        # While idle, a chunk without "<" is plain text, and may be `skipped`.
        self.idle = True
        self._held = ""
        self._thought: list[str] | None = None  # starts with its tag
        self._seen_tag = self._has_text = self._in_fence = False
        self._line = ""  # the end of the text so far

    def feed(self, chunk: str, skipped: str = "", *, is_last: bool = False) -> Iterator[Segment]:
        self._follow(skipped)
        text, position = self._held + chunk, 0
        end = text.rfind("<", max(len(text) - _LONGEST_TAG, 0))
        if is_last or end < 0 or not any(tag.startswith(text[end:]) for tag in self._tags):
            end = len(text)
        for tag in self._tag.finditer(text):
            after = text[tag.end() : tag.end() + _LOOKAHEAD]
            if len(after) < _LOOKAHEAD and not is_last:
                end = tag.start()
                break
            yield from self._take_text(text[position : tag.start()])
            yield from self._take_tag(tag[0], after)
            position = tag.end()
        yield from self._take_text(text[position:end])
        self._held = text[end:]
        self.idle = not self._held and self._thought is None

    def close(self) -> Iterator[Segment]:
        yield from self.feed("", is_last=True)
        if self._thought is not None:
            yield (
                ("text", "".join(self._thought))
                if self._has_text
                else ("thought", "".join(self._thought[1:]))
            )

    def _take_text(self, text: str) -> Iterator[Segment]:
        if text and self._thought is not None:
            self._thought.append(text)
        elif text:
            self._follow(text)
            yield "text", text

    def _take_tag(self, tag: str, after: str) -> Iterator[Segment]:
        closes = tag.startswith("</")
        if self._is_mentioned(closes, after):
            yield from self._take_text(tag)
        elif not closes:
            self._thought = [*(self._thought or ()), tag]
        elif self._thought is None:
            if not self._seen_tag:
                self._has_text, self._in_fence, self._line = False, False, ""
                yield "retract", ""
            self._seen_tag = True
        else:
            opening, content = self._thought[0], "".join(self._thought[1:])
            self._thought = None
            if self._has_text and content.strip() in ("and", "or", "...", "…"):
                yield from self._take_text(opening + content + tag)
            else:
                self._seen_tag = True
                yield "thought", content

    def _is_mentioned(self, closes: bool, after: str) -> bool:
        before = self._line if self._thought is None else self._thought[-1]
        if before and after and before[-1] in _QUOTES and after[0] in _QUOTES:
            return True
        if self._thought is not None:
            return False
        # A closing tag in the middle of a sentence ends no thought.
        in_sentence = closes and re.search(r"[\w(] ?$", before[-2:]) and re.match(r" [a-z]|[.,;:)]", after)
        return bool(self._in_fence or before.count("`") % 2 or in_sentence or _is_in_json_string(before))

    def _follow(self, text: str) -> None:
        self._has_text = self._has_text or bool(text.strip())
        *lines, self._line = (self._line + text).split("\n")
        self._in_fence ^= sum(line.lstrip().startswith("```") for line in lines) % 2 == 1


def _is_in_json_string(line: str) -> bool:
    closed = _UP_TO_OPEN_QUOTE.match(line)
    if closed is None or closed.end() == len(line):
        return False
    return _BEFORE_JSON_STRING.search(closed[0].rstrip()) is not None

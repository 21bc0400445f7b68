"""What a run of --coverage has found, and its part of a report. Internal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from prompted_agent._terminal import one_line

# As in a diff, so that GitHub colours them.
_SIGNS = {"guarded": "+", "unnoticed": "-", "unknown": "!"}


class Covered(NamedTuple):
    file: str
    line: int | None
    text: str
    status: str
    case: str | None  # that guards it


@dataclass(frozen=True)
class Coverage:
    by_folder: Sequence[tuple[str, Sequence[Covered]]]
    conversations: int
    tokens: int

    @property
    def sentences(self) -> list[Covered]:
        return [each for _, own in self.by_folder for each in own]

    def list_lines(self) -> Iterator[str]:
        """The prompt, with a line for each sentence."""
        for folder, own in self.by_folder:
            width = max((len(str(each.line or "")) for each in own), default=0)
            for file, sentences in groupby(own, key=lambda each: each.file):
                is_lower = len(self.by_folder) > 1 and not file.startswith(folder)
                yield f"@@ {one_line(file)}{f', in {one_line(folder)}' * is_lower} @@"
                for _, line, text, status, case in sentences:
                    guard = f"  (by {one_line(case)})" if case else ""
                    yield f"{_SIGNS[status]} {status:9} {line or '':>{width}} | {one_line(text)}{guard}"

    def summarize(self) -> str:
        counts = Counter(each.status for each in self.sentences)
        return (
            f"{counts['guarded']} of {counts.total()} sentences guarded, {counts['unnoticed']} unnoticed, "
            f"{counts['unknown']} unknown. {self.conversations:,} further conversations, "
            f"{self.tokens:,} tokens."
        )

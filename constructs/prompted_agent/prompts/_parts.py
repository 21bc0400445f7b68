"""A step's parts, with the speakers' names filled in."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from prompted_agent.prompts._examples import Turn, read_examples
from prompted_agent.prompts._piece import Piece

_SPEAKER = re.compile(r"\$(ai_prefix|human_prefix)\$")


@dataclass(frozen=True)
class Parts:
    pieces: Mapping[str, Piece]
    speakers: Mapping[str, str]

    def text(self, part: str) -> str:
        return self._named(self.pieces[part].text).strip() if part in self.pieces else ""

    def turns(self) -> list[Turn]:
        turns = read_examples(self.pieces["examples"], self.speakers) if "examples" in self.pieces else []
        return [Turn(role, self._named(text)) for role, text in turns]

    def transcript(self, turns: Iterable[Turn]) -> str:
        """Examples as prose, for a prompt that has no messages."""
        names = {"user": self.speakers["human_prefix"], "assistant": self.speakers["ai_prefix"]}
        lines = "\n".join(f"{names[role].rstrip(': ')}: {text}" for role, text in turns)
        return f"These exchanges are examples, and not part of the conversation:\n{lines}" if lines else ""

    def _named(self, text: str) -> str:
        return _SPEAKER.sub(lambda found: self.speakers[found[1]].rstrip(": "), text)


def paragraphs(texts: Iterable[str]) -> str:
    return "\n\n".join(text for text in texts if text)

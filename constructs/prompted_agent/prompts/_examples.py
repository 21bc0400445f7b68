"""Reads examples.md: turns that start with a speaker's name and a colon."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from prompted_agent import _evidence
from prompted_agent.findings import PromptError, Rule
from prompted_agent.prompts._piece import Piece

ORDER = Rule(
    "examples-order",
    "error",
    "Examples become messages, so they must go from the human to the AI in pairs, none of them empty.",
    _evidence.LAYERS,
)


class Turn(NamedTuple):
    role: str  # "user" or "assistant"
    text: str


def read_examples(piece: Piece, speakers: Mapping[str, str]) -> list[Turn]:
    human, ai = speakers["human_prefix"].rstrip(": "), speakers["ai_prefix"].rstrip(": ")
    # The standard names always work, so that a lower layer's examples survive a renaming above it.
    roles = {"human": "user", "$human_prefix$": "user", "ai": "assistant", "$ai_prefix$": "assistant"}
    roles.update({human.lower(): "user", ai.lower(): "assistant"})
    names = "|".join(map(re.escape, roles))
    speaker = re.compile(rf"^[ \t]*(?:\*\*)?({names})(?:\*\*)?[ \t]*[:：](?:\*\*(?=\s))?", re.I | re.M)
    starts = list(speaker.finditer(piece.marked))

    def refuse(offset: int, message: str) -> PromptError:
        fix = f"Write pairs of turns that start with `{human}:` and `{ai}:`."
        return PromptError([ORDER.at(piece.at(offset), message, fix)])

    preamble = piece.marked[: starts[0].start() if starts else None]
    if stray := re.search(r"^[ \t]*[^#\s]", preamble, re.M):
        raise refuse(stray.end() - 1, "This text belongs to no speaker.")
    turns: list[Turn] = []
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        role = roles.get(start[1].lower(), "user")
        text = piece.text[start.end() : following.start() if following else None]
        if role == "assistant":
            text = _without_separator(text)
        if not text.strip():
            raise refuse(start.start(1), f"This turn of {start[1]} is empty.")
        if not turns and role == "assistant":
            raise refuse(start.start(1), f"The examples start with {start[1]}, who has nothing to answer.")
        if turns and turns[-1].role == role:
            turns[-1] = Turn(role, f"{turns[-1].text}\n\n{text.strip()}")
        else:
            turns.append(Turn(role, text.strip()))
    if turns and turns[-1].role == "user":
        raise refuse(starts[-1].start(1), f"This turn of {starts[-1][1]} has no answer.")
    return turns


def _without_separator(reply: str) -> str:
    """A heading or a rule just before the next example separates the two, and belongs to neither."""
    lines = reply.split("\n")
    while len(lines) > 1 and re.fullmatch(r"(#+ .*|-{3,})?", lines[-1].strip()):
        lines.pop()
    return "\n".join(lines)

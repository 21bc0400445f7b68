"""Reads examples.md: turns that start with a speaker's name and a colon."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from typing import NamedTuple

from prompted_agent import _evidence
from prompted_agent.findings import Finding, PromptError, Rule
from prompted_agent.prompts._piece import Piece

ORDER = Rule(
    "examples-order",
    "error",
    "Examples become messages, so they must go from the human to the AI in pairs, none of them empty.",
    _evidence.LAYERS,
)
DOUBTFUL = Rule(
    "examples-unclear",
    "warning",
    "A line that looks like a speaker's and is not, or that is dropped, changes what the examples teach.",
    _evidence.LAYERS,
)

_OTHER_NAMES = "user|assistant|customer|agent|bot|model|claude|system|q|a|question|answer|input|output"


class Turn(NamedTuple):
    role: str  # "user" or "assistant"
    text: str


def read_examples(piece: Piece, speakers: Mapping[str, str]) -> list[Turn]:
    human, ai = speakers["human_prefix"].rstrip(": "), speakers["ai_prefix"].rstrip(": ")
    roles, starts = _find_speakers(piece, speakers)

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


def list_exchanges(piece: Piece, speakers: Mapping[str, str]) -> Iterator[tuple[int, int, int]]:
    """Where each example starts, where its first words do, and where it ends."""
    roles, starts = _find_speakers(piece, speakers)
    runs = groupby(starts, key=lambda start: roles.get(start[1].lower(), "user"))
    firsts = [next(run) for role, run in runs if role == "user"]
    ends = [*(first.start() for first in firsts[1:]), len(piece.text)]
    for first, end in zip(firsts, ends, strict=False):
        yield (
            first.start(),
            first.end(),
            first.start() + len(_without_separator(piece.text[first.start() : end])),
        )


def _without_separator(reply: str) -> str:
    """A heading or a rule just before the next example separates the two, and belongs to neither."""
    lines = reply.split("\n")
    while len(lines) > 1 and re.fullmatch(r"(#+ .*|-{3,})?", lines[-1].strip()):
        lines.pop()
    return "\n".join(lines)


def check_examples(piece: Piece, speakers: Mapping[str, str]) -> Iterator[Finding]:
    """Where the file may mean other turns than are read from it."""
    roles, starts = _find_speakers(piece, speakers)
    spelt = " or ".join(f"`{speakers[name].rstrip(': ')}:`" for name in ("human_prefix", "ai_prefix"))
    lines = {start.start() for start in starts}
    # Any marks may stand around a name. Without a colon or a bracket, it has to be alone on its line.
    names = "|".join([*map(re.escape, roles), _OTHER_NAMES])
    lookalike = rf"^[^\w\n]{{0,9}}(?:\d+[.)] *\W{{0,2}})?({names})(?: ?\d+| \(.{{1,20}}\))?"
    lookalike += r"(?:[*_`]* *[:：\]>]|[*_]* *$| [-–—] )"
    doubted = [
        found
        for found in re.finditer(lookalike, piece.marked, re.I | re.M)
        if found.start() not in lines and not _is_label(found, roles, starts)
    ]
    for found in doubted[:20]:
        message = f"{found[0].strip()} looks like a speaker, but does not start a turn."
        yield DOUBTFUL.at(piece.at(found.start()), message, f"Start the line with {spelt}.")
    for earlier, start in pairwise(starts):
        explained = any(earlier.start() < found.start() < start.start() for found in doubted[:20])
        if roles.get(earlier[1].lower()) == roles.get(start[1].lower()) and not explained:
            message = f"{start[1]} speaks twice in a row, so the two turns become one."
            yield DOUBTFUL.at(
                piece.at(start.start(1)), message, "Join them, or add the turn that is missing."
            )
    yield from _check_dropped_headings(piece, roles, starts, {found.start() for found in doubted})


def _is_label(found: re.Match[str], roles: Mapping[str, str], starts: list[re.Match[str]]) -> bool:
    """`Output:` or `Answer:` is part of a turn, unless the speakers around it show that a turn is missing."""
    if found[1].lower() in (*roles, "user", "assistant"):
        return False
    after = bisect(starts, found.start(), key=lambda start: start.start())
    around = [roles.get(start[1].lower()) for start in starts[max(after - 1, 0) : after + 1]]
    return found[1].lower() not in ("customer", "bot", "q") and (len(around) < 2 or around[0] != around[1])


def _check_dropped_headings(
    piece: Piece, roles: Mapping[str, str], starts: list[re.Match[str]], reported: set[int]
) -> Iterator[Finding]:
    titled = bool(starts) and "#" in piece.marked[: starts[0].start()]
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        reply = piece.text[start.end() : following.start() if following else None]
        kept = _without_separator(reply) if roles.get(start[1].lower()) == "assistant" else reply
        for heading in re.finditer(r"^[ \t]*#+ .*", reply[len(kept) :], re.M):
            offset = start.end() + len(kept) + heading.start()
            stands_apart = piece.marked[offset - 2 : offset] == "\n\n"
            is_title = re.search(r"(?i)\d|example", heading[0]) or (titled and stands_apart)
            if offset not in reported and not (following and is_title):
                message = f'"{heading[0].strip()}" is taken for the title of the next example, and left out.'
                fix = "If it ends the reply, put text after it. If it is a title, call it `## Example ...`."
                yield DOUBTFUL.at(piece.at(offset), message, fix)


def _find_speakers(piece: Piece, speakers: Mapping[str, str]) -> tuple[dict[str, str], list[re.Match[str]]]:
    """The role of each name, and where each turn starts."""
    # The standard names always work, so that a lower layer's examples survive a renaming above it.
    roles = {"human": "user", "$human_prefix$": "user", "ai": "assistant", "$ai_prefix$": "assistant"}
    for name, role in (("human_prefix", "user"), ("ai_prefix", "assistant")):
        roles[speakers[name].rstrip(": ").lower()] = role
    names = "|".join(map(re.escape, roles))
    speaker = re.compile(rf"^[ \t]*(?:\*\*)?({names})(?:\*\*)?[ \t]*[:：](?:\*\*(?=\s))?", re.I | re.M)
    return roles, list(speaker.finditer(piece.marked))

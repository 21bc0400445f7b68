"""Placeholders that are misspelt, missing or in the wrong step."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from prompted_agent import _evidence
from prompted_agent._spelling import nearest
from prompted_agent.checks import MISPLACED, MOST_PER_FILE
from prompted_agent.files import strings_in
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import ESSENTIAL, ORCHESTRATION, PLACEHOLDER, PLACEHOLDERS, SPEAKERS, Piece
from prompted_agent.targets._spec import BuiltStep

MISSPELT = Rule(
    "placeholder-misspelt",
    "error",
    "The service fills only exact names. A warning where the step can work without the one that was meant.",
    _evidence.PLACEHOLDERS,
    is_liftable=True,
)
NO_QUESTION = Rule(
    "question-missing",
    "error",
    "Without `$question$`, the model never sees the user's words.",
    _evidence.PLACEHOLDERS,
)
MISSING = Rule(
    "placeholder-missing",
    "error",
    "Without `$instruction$`, the model never sees the instruction. A warning for a step's other inputs.",
    _evidence.PLACEHOLDERS,
    is_liftable=True,
)
UNKNOWN = Rule(
    "placeholder-unknown",
    "warning",
    "The name is not documented, although AWS's list is incomplete.",
    _evidence.PLACEHOLDERS,
)

# AWS's own templates show the model these as blanks to fill.
_PROSE = ("answer", "source")
_LOST = {
    "instruction": "the instruction has no effect",
    "agent_scratchpad": "the model never sees what its tools returned",
    "conversation_history": "this model never sees earlier turns",
}
_NAME = r"[A-Za-z][A-Za-z0-9_-]{1,70}"
_DOLLARS = re.compile(
    rf"[$＄] ?(?P<closed>{_NAME}(?: [A-Za-z]{{1,20}}){{0,3}}) ?[$＄](?!\d)"
    rf"|\$(?P<open>{_NAME})|(?<![\w$])(?P<unopened>{_NAME})\$"
)


def used_in(step: BuiltStep) -> set[str]:
    return {name for text in strings_in(step.content) for name in PLACEHOLDER.findall(text)}


def check_placeholders(step: BuiltStep) -> Iterator[Finding]:
    essential = list(ESSENTIAL[step.name])
    if step.name == ORCHESTRATION and step.model and step.model.takes_text:
        essential.append("conversation_history")
    used = used_in(step)
    if "bot_response" in used:  # Titan's name for both
        used |= {"agent_scratchpad", "latest_response"}
    if "model_instruction" in used:
        used.add("instruction")
    absent = [name for name in essential if name not in used]
    explained = set()
    for piece in step.pieces:
        for finding, meant in _wrong_names(piece, step.name, tuple(absent), step.whole is None):
            explained.add(meant)
            yield finding
    for name in (name for name in absent if name not in explained):
        if (step.name, name) == (ORCHESTRATION, "question"):
            message = "The template has no $question$, so the model never sees what the user asked."
            yield NO_QUESTION.at(step.where, message, "Put $question$ in the last user message.")
            continue
        fix = f"Add ${name}$."
        if step.name == ORCHESTRATION:
            fix += ' If the file only carries settings, use [inference] with strategy = "react" instead.'
        lost = _LOST.get(name, "the step lacks its input")
        yield MISSING.at(
            step.where, f"The template has no ${name}$, so {lost}.", fix, certain=name == "instruction"
        )


@lru_cache(maxsize=256)
def _wrong_names(
    piece: Piece, step: str, absent: tuple[str, ...], is_part: bool
) -> tuple[tuple[Finding, str | None], ...]:
    """Each finding, with the placeholder that was meant if it is a misspelling."""
    results: list[tuple[Finding, str | None]] = []
    for found in islice(PLACEHOLDER.finditer(piece.text), MOST_PER_FILE):
        if found[1] not in PLACEHOLDERS[step]:
            homes = " or ".join(other for other, names in PLACEHOLDERS.items() if found[1] in names)
            fix = f"{step} works on {', '.join(f'${name}$' for name in ESSENTIAL[step])}."
            results.append(
                (MISPLACED.at(piece.at(found.start()), f"{found[0]} belongs to {homes}.", fix), None)
            )
    known = (*PLACEHOLDERS[step], *(SPEAKERS if is_part else ()))
    # Blank out what is right, and JSON's escapes, so that neither is read as part of a name.
    rest = re.sub(rf"{PLACEHOLDER.pattern}|\\[nrt]", lambda right: "\n" * len(right[0]), piece.text)
    for found in islice(_DOLLARS.finditer(rest), MOST_PER_FILE):
        name = found["closed"] or found["open"] or found["unopened"]
        if name.lower() in _PROSE or (is_part and found[0].strip("$") in SPEAKERS and found["closed"]):
            continue
        meant = nearest(name, known)
        if not meant and " " in name and (meant := nearest(name.split()[0], known, within=0)):
            name = name.split()[0]
        # `$QUERY` and `$tool` may be the shell's or PHP's, unless the real one is wanted.
        if meant and (found["closed"] or meant in absent or name == meant):
            written = f"${name}" if found["closed"] not in (None, name) else found[0]
            message, fix = f"{written} is not a placeholder.", f"Did you mean ${meant}$?"
            needed = meant in absent and meant in ESSENTIAL[step]
            results.append((MISSPELT.at(piece.at(found.start()), message, fix, certain=needed), meant))
        elif re.fullmatch(r"\$[a-z][a-z_]{2,}\$", found[0]):
            message = f"{found[0]} is not a known placeholder, and may reach the model as it is."
            fix = "Remove it. For a value of your own, write {{ name }} in a .j2 file."
            results.append((UNKNOWN.at(piece.at(found.start()), message, fix), None))
    return tuple(results)

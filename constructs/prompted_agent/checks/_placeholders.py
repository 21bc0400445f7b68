"""Placeholders that nothing will fill: outside a template, or in another system's syntax."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from prompted_agent import _evidence
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import ALL_PLACEHOLDERS, PLACEHOLDER, SPEAKERS, Folder, Piece, is_jinja

MISPLACED = Rule(
    "placeholder-misplaced",
    "warning",
    "A placeholder is filled only in the template of its own step.",
    _evidence.PLACEHOLDERS,
)
FOREIGN = Rule(
    "placeholder-foreign",
    "warning",
    "`{input}` and `{{question}}` are other systems' syntax, and reach the model as they are.",
    _evidence.PLACEHOLDERS,
)

_LANGCHAIN = {"input": "question", "chat_history": "conversation_history", "tool_names": "tools"}
_BRACES = re.compile(r"\{\{ *(?P<double>[A-Za-z_][\w.]*) *\}\}|\$?\{(?P<single>[A-Za-z_]\w*)\}")
MOST_PER_FILE = 2000


def check_stray_placeholders(folder: Folder, pieces: Sequence[Piece]) -> Iterator[Finding]:
    variables = {*folder.variables, *getattr(folder.settings.get(("input_variables",)), "value", ())}
    for piece in pieces:
        yield from _foreign(piece, variables)
    for piece in folder.prose:
        for found in islice(PLACEHOLDER.finditer(piece.text), MOST_PER_FILE):
            message = f"{found[0]} is filled in a step's template, not here."
            yield MISPLACED.at(piece.at(found.start()), message, "Remove it, or move the text to a part.")


def _foreign(piece: Piece, variables: set[str]) -> Iterator[Finding]:
    rendered = is_jinja(piece.file)
    for found in islice(_BRACES.finditer(piece.text), MOST_PER_FILE):
        name = found["double"] or found["single"]
        # In what Jinja made, double braces were asked for, and the rest may be a value's own.
        if rendered and (found["double"] or not any(found[0] in source.text for source in piece.sources)):
            continue
        if name in variables or name in SPEAKERS:
            fix = f"Write {{{{ {name} }}}}, in a file whose name ends in .j2."
        elif name in ALL_PLACEHOLDERS or name in _LANGCHAIN:
            fix = (
                f"In a template, the service's name is ${_LANGCHAIN.get(name, name)}$. Elsewhere, remove it."
            )
        elif found["double"]:
            fix = "If it is a variable, add .j2 to the file's name."
        else:
            continue
        yield FOREIGN.at(piece.at(found.start()), f"{found[0]} reaches the model as it is.", fix)

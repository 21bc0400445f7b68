"""Placeholders outside a template, where nothing will fill them."""

from collections.abc import Iterator
from itertools import islice

from prompted_agent import _evidence
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import PLACEHOLDER, Folder

MISPLACED = Rule(
    "placeholder-misplaced",
    "warning",
    "A placeholder is filled only in the template of its own step.",
    _evidence.PLACEHOLDERS,
)

MOST_PER_FILE = 2000


def check_stray_placeholders(folder: Folder) -> Iterator[Finding]:
    for piece in folder.prose:
        for found in islice(PLACEHOLDER.finditer(piece.text), MOST_PER_FILE):
            message = f"{found[0]} is filled in a step's template, not here."
            yield MISPLACED.at(piece.at(found.start()), message, "Remove it, or move the text to a part.")

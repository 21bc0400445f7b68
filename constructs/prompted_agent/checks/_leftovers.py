"""Text that was meant for another tool or for the author, and reaches the model as it is."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from prompted_agent import _evidence
from prompted_agent.checks._placeholders import MOST_PER_FILE
from prompted_agent.files import blank_code
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import ALL_PLACEHOLDERS, LANGCHAIN_VARIABLES, SPEAKERS, Folder, Piece, is_jinja

FOREIGN = Rule(
    "placeholder-foreign",
    "warning",
    "`{input}` and `{{question}}` are other systems' syntax, and reach the model as they are.",
    _evidence.PLACEHOLDERS,
)
AUTHOR_NOTE = Rule(
    "author-note",
    "error",
    "Front matter and HTML comments are hidden by a Markdown viewer, but the model reads them. A warning "
    "outside Markdown files.",
    _evidence.FOLDER,
    is_liftable=True,
)
REACT_FORMAT = Rule(
    "react-format",
    "warning",
    "Nothing here parses `Action:` or `Final Answer:`. A model that writes them calls no tool.",
    "agent-kwargs.md",
)

_BRACES = re.compile(r"\{\{ *(?P<double>[A-Za-z_][\w.]*) *\}\}|\$?\{(?P<single>[A-Za-z_]\w*)\}")
_DOUBLED = re.compile(r'\{\{\s*"[^"\n]*"\s*:')
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(?:#.*\n|\n)*[\w-]+ ?[:=].*\n(?:.*\n){0,200}?\1[ \t]*(\n|$)")
_REACT_LABEL = re.compile(r"^[ \t*]*(Thought|Action|Action Input|Observation|Final Answer)\**:", re.MULTILINE)


def check_leftovers(folder: Folder, pieces: Sequence[Piece], parts: Sequence[Piece]) -> Iterator[Finding]:
    for piece in pieces:
        prose = blank_code(piece.text)
        if _FRONT_MATTER.match(piece.text):
            fix = "Remove it. Settings go in agent.toml, and notes in a README."
            message = "This front matter is sent to the model."
            yield AUTHOR_NOTE.at(piece.start, message, fix, certain=_is_markdown(piece.file))
        yield from check_comments(piece)
        is_part = piece in parts
        labels = list(_check_react_format(piece)) if is_part or piece in folder.prose else []
        yield from labels
        yield from _check_braces(piece, prose, folder, is_part=is_part, is_pasted=bool(labels))


def check_comments(piece: Piece) -> Iterator[Finding]:
    if "<!--" not in piece.text:
        return
    # One that a variable's value brings is hidden from nobody.
    is_hidden = any(_is_markdown(each.file) and "<!--" in blank_code(each.text) for each in piece.sources)
    for found in islice(re.finditer("^.*?(<!--)", blank_code(piece.text), re.MULTILINE), 20):
        is_code = piece.text.startswith(("    ", "\t"), found.start())  # or the rest of a list's item
        fix = (
            "Remove it. To keep a note from the model, write {# a note #} in a prompt whose name ends in .j2."
        )
        yield AUTHOR_NOTE.at(
            piece.at(found.start(1)),
            "This comment is sent to the model.",
            fix,
            certain=is_hidden and not is_code,
        )


def _is_markdown(file: str) -> bool:
    return file.lower().removesuffix(".j2").endswith(".md")


def _check_react_format(piece: Piece) -> Iterator[Finding]:
    labels = {found[1]: found.start() for found in reversed(list(_REACT_LABEL.finditer(piece.text)))}
    # "Action:" or "Observation:" alone is also how people lay out a report.
    if labels.keys() & {"Action Input", "Final Answer"} or labels.keys() >= {"Thought", "Action"}:
        for label, offset in labels.items():
            fix = "Remove the lines that describe this format: the strategy says how to use tools."
            yield REACT_FORMAT.at(piece.at(offset), f"`{label}:` belongs to LangChain's text format.", fix)


def _check_braces(
    piece: Piece, prose: str, folder: Folder, *, is_part: bool, is_pasted: bool
) -> Iterator[Finding]:
    declared = getattr(folder.settings.get(("input_variables",)), "value", ())
    variables = {
        *folder.variables,
        *SPEAKERS,
        *(name for name in declared if name not in LANGCHAIN_VARIABLES),
    }
    rendered, is_whole = is_jinja(piece.file), not is_part and piece not in folder.prose
    for found in islice(_BRACES.finditer(piece.text), MOST_PER_FILE):
        name = found["double"] or found["single"]
        # In what Jinja made, double braces were asked for, and the rest may be a value's own.
        if rendered and (found["double"] or not any(found[0] in source.text for source in piece.sources)):
            continue
        # Code has braces of its own. Alone on its line, a name is only set off by the fence.
        is_alone = piece.text[found.start() - 1 : found.end() + 1] == f"\n{found[0]}\n"
        if name in variables:
            fix = f"Write {{{{ {name} }}}}, in a file whose name ends in .j2."
        elif prose[found.start()] == " " and not is_alone and not is_pasted:
            continue
        elif name in ALL_PLACEHOLDERS or name in LANGCHAIN_VARIABLES:
            fix = "Remove it, with its label: the model gets the question, tools and history anyway."
            if is_whole:
                fix = f"In a template, the service's name is ${LANGCHAIN_VARIABLES.get(name, name)}$."
        elif found["double"] or is_part or is_pasted:
            fix = f"If it is a variable, write {{{{ {name} }}}} in a .j2 file, and set it under [variables]."
        else:
            continue
        yield FOREIGN.at(piece.at(found.start()), f"{found[0]} reaches the model as it is.", fix)
    if rendered:
        return
    for found in islice(_DOUBLED.finditer(piece.text), 20):
        message = "These doubled braces are LangChain's escape, and reach the model doubled."
        yield FOREIGN.at(piece.at(found.start()), message, "Write single braces.")

"""Reads what a docstring says of a tool and of its parameters."""

import functools
import inspect
import re

_PARAMETERS = re.compile(r"^([ \t]*)(?:(?:Args|Arguments|Parameters|Params):?[ \t]*$|:param )", re.MULTILINE)
_NOTE_TITLES = ("note", "notes", "warning", "warnings", "important", "caution")
# A title, the lines right after it, and any indented paragraphs.
_GOOGLE_NOTE = re.compile(
    rf"^(?:{'|'.join(_NOTE_TITLES)}):.*(?:\n(?![\w ]+:$).+|\n+[ \t]+\S.*)*", re.MULTILINE | re.IGNORECASE
)


def read_docstring(function: object) -> tuple[str, dict[str, str]]:
    """The description, and that of each parameter."""
    summary, documented = _parse(inspect.getdoc(function) or "")
    if not documented and isinstance(function.__doc__, str):
        again = _parse(inspect.cleandoc(_restore_escapes(function.__doc__)))
        if again[1]:
            return again
    return summary, documented


def _restore_escapes(text: str) -> str:
    r"""Python turns a `\n` in an example into a line with no indentation, which hides the sections."""
    first, *rest = text.split("\n")
    section = _PARAMETERS.search(text)
    if not (section and rest):
        return text
    margin = section[1] if rest[-1].strip() else rest[-1]  # the line of the closing quotes
    lines, breaks = [first], 0
    for line in rest:
        breaks += 1
        if not line.strip():
            continue
        if line.startswith(margin):
            lines += [""] * (breaks - 1) + [line]
        else:
            lines[-1] += r"\n" * breaks + line
        breaks = 0
    return "\n".join(lines)


@functools.lru_cache(maxsize=256)
def _parse(text: str) -> tuple[str, dict[str, str]]:
    import docstring_parser

    try:
        # The parser dedents again, which needs the summary on a line of its own.
        parsed = docstring_parser.parse(f"\n{text}")
    except docstring_parser.ParseError:
        return unwrap_lines(text), {}
    documented = {
        name.strip(): parameter.description or ""
        for parameter in parsed.params
        for name in parameter.arg_name.split(",")
    }
    summary = parsed.description or ""
    notes = [note for note in _GOOGLE_NOTE.findall(text) if note.strip().split("\n")[0] not in summary]
    for section in parsed.meta:
        if section.args[0].lower() in _NOTE_TITLES and section.description:
            notes.append(f"{section.args[0].capitalize()}: {section.description}")
    return unwrap_lines("\n\n".join([summary, *notes])), documented


def unwrap_lines(text: str) -> str:
    """The text without the line breaks that only kept the source narrow."""
    return re.sub(r"(?<=\S)[ \t]*\n[ \t]*(?=[^\s*-])", " ", re.sub(r"\n{3,}", "\n\n", text)).strip()

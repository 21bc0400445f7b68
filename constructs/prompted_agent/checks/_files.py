"""Files that were damaged on their way here: by a merge, a checkout, an editor or a paste."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from prompted_agent import _evidence
from prompted_agent.files import TextFile, blank_code, strings_in
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.prompts import Folder, Piece, check_lfs_text

EMPTY = Rule("file-empty", "error", "An instruction or a template needs text.", _evidence.AGENT_SCHEMA)
CONFLICT = Rule(
    "merge-conflict",
    "error",
    "Conflict markers would be sent to the model.",
    _evidence.FOLDER,
    is_liftable=True,
)
ONLY_A_PATH = Rule(
    "only-a-path",
    "error",
    "Where Git cannot make a symbolic link, it writes the link's target as the file's text.",
    _evidence.FOLDER,
    is_liftable=True,
)
MOJIBAKE = Rule(
    "mojibake",
    "error",
    "Text that was opened in the wrong encoding and saved again is garbled. "
    "A warning where the rest of the line is sound.",
    _evidence.FOLDER,
    is_liftable=True,
)
INVISIBLE = Rule(
    "invisible-character",
    "error",
    "A reviewer cannot see what a control character hides or reorders. A warning for zero-width ones. "
    "Those that emoji and scripts need are fine.",
    _evidence.FOLDER,
    is_liftable=True,
)

_PATH = re.compile(
    r"""["']?(?:(?:\.{1,2}|~|[A-Za-z]:|file:/)?[/\\][^\n<>$。]*|[^\s<>$。、]+)"""
    r"""\.(?:md|txt|json|j2)["']?|(?:\.{1,2}[/\\]|/[\w.-]+/)[\w./\\-]+""",
    re.IGNORECASE,
)
# How a UTF-8 character looks in Windows-1252. A word in capitals may really end so, as “IRMÃ” does.
_GARBLED = "[\xc2-\xf4][\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]+"
_SUSPECT = re.compile(f"(?<![A-Z]){_GARBLED}|{_GARBLED}(?=[A-Za-z])")
# What the first bytes of UTF-8 kana turn into when they are read as Shift_JIS.
_JAPANESE_MOJIBAKE = re.compile("[縺繧繝].{1,3}[縺繧繝]|\ufffd")
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\u3164\ufeff"
    "\ufff9-\ufffb\U000e0000-\U000e007f]|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3,}"
)
_FLAG_EMOJI = re.compile("\U0001f3f4[\U000e0030-\U000e007a]{2,7}\U000e007f")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]")
_MOST_PER_FILE = 20


def check_files(
    folder: Folder, pieces: Sequence[Piece], templates: Sequence[Piece | None]
) -> Iterator[Finding]:
    # An empty part is how a layer removes that part.
    for piece in (*folder.prose, *templates):
        if piece and not piece.text.strip() and not piece.partial:
            message, needed = (
                "The file is empty, or holds only white space.",
                (folder.instruction, *templates),
            )
            yield EMPTY.at(piece.start, message, "Write its text, or remove it.", certain=piece in needed)
    for source in (*folder.settings_files, *(source for piece in pieces for source in piece.sources)):
        yield from check_source(source)


def check_hidden_characters(name: str, value: object, where: Location) -> Iterator[Finding]:
    """A variable's value may come from code, so no file shows what it holds."""
    for text in strings_in(value):
        for found in islice(_invisible(TextFile("", text.replace("\r", "\n"))), 1):
            message = f"In the variable {name}, {found.message}"
            yield INVISIBLE.at(where, message, "Take it out of the value.", certain=False)


@lru_cache(maxsize=256)
def check_source(source: TextFile) -> tuple[Finding, ...]:
    text, start = source.text, Location(source.file, 1)
    if pointer := check_lfs_text(text, start):
        return tuple(pointer)
    if len(text) < 1000 and _PATH.fullmatch(text.strip()):
        fix = "Put the text itself here. For a link, enable core.symlinks in Git, or use `extends`."
        return (ONLY_A_PATH.at(start, f"The file holds only a path, {text.strip()}.", fix),)
    findings = []
    # Outside code: a prompt may teach an edit format, or how to resolve a conflict.
    prose = blank_code(text)
    markers = re.finditer(r"^(<{7}|>{7}) (?!(SEARCH|REPLACE|ORIGINAL|UPDATED)$)(\S+)", text, re.MULTILINE)
    if marker := next(
        (found for found in markers if prose[found.start()] != " " or found[3] == "HEAD"), None
    ):
        fix = "Finish the merge, and remove the <<<<<<<, ======= and >>>>>>> lines."
        message, in_prose = "This is a merge conflict marker.", prose[marker.start()] != " "
        findings.append(CONFLICT.at(source.at(marker.start()), message, fix, certain=in_prose))
    garbled = None if text.isascii() else _mojibake(source)
    return (*findings, *([garbled] if garbled else _invisible(source)))


def _mojibake(source: TextFile) -> Finding | None:
    fix = "Restore the text from its original, and open and save the file as UTF-8."
    if found := _JAPANESE_MOJIBAKE.search(source.text):
        cause = (
            "stands for a character that was lost" if found[0] == "\ufffd" else "is UTF-8 read as Shift_JIS"
        )
        return MOJIBAKE.at(source.at(found.start()), f"{found[0]} {cause}.", fix)
    lines = enumerate(source.text.split("\n"), 1)
    suspects = ((number, line, found) for number, line in lines if (found := _SUSPECT.search(line)))
    for number, line, found in islice(suspects, 500):
        import ftfy  # slow to load

        excerpt = line[max(found.start() - 100, 0) : found.end() + 100]
        repaired, steps = ftfy.fix_encoding_and_explain(excerpt)
        if repaired != excerpt:
            message = f"This is UTF-8 that was read as Windows-1252. It should be: {repaired:.80}"
            is_whole = all(action != "apply" for action, _ in steps or ())
            return MOJIBAKE.at(
                Location(source.file, number, found.start() + 1), message, fix, certain=is_whole
            )
    return None


def _invisible(source: TextFile) -> Iterator[Finding]:
    text = _FLAG_EMOJI.sub(lambda flag: "\U0001f3f4" * len(flag[0]), source.text)
    has_right_to_left = _RIGHT_TO_LEFT.search(text) is not None
    line_end, reported = -1, 0
    for found in _HIDDEN.finditer(text):
        char, at = found[0][0], found.start()
        neighbours = text[max(at - 1, 0) : at] + text[at + 1 : at + 2]
        directional = char in "\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
        needed = (
            (
                char in "\u200c\u200d"
                and any(other > "\u0590" and not _HIDDEN.match(other) for other in neighbours)
            )
            or (char in "\u200b\u2060" and _UNSPACED_SCRIPT.search(neighbours))
            or (directional and has_right_to_left)
        )
        if needed or at < line_end:
            continue
        harmless = char in "\x0c\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
        # One finding a line is enough, but a harmless character must not hide a harmful one.
        line_end = at if harmless else (text.find("\n", at) + 1 or len(text))
        reported += 1
        if harmless and reported > _MOST_PER_FILE:
            continue
        name = unicodedata.name(char, "a control character")
        message = f"U+{ord(char):04X} ({name}) cannot be seen, but the model reads it."
        yield INVISIBLE.at(source.at(at), message, "Delete it, or retype the line.", certain=not harmless)
        if not harmless and reported > _MOST_PER_FILE:
            return

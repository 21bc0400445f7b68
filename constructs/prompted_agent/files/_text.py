"""Reads one file as people save it, says where in it a piece of text is, and replaces one."""

import errno
import json
import os
import re
import stat
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path

from prompted_agent import _evidence
from prompted_agent.findings import Location, PromptError, Rule

MAX_FILE_BYTES = 1_000_000

UNREADABLE = Rule(
    "file-unreadable", "error", "A file or folder must exist and be readable.", _evidence.FOLDER
)
TOO_LARGE = Rule(
    "file-too-large", "error", "A file over 1 MB cannot be a prompt, and is not read.", _evidence.FOLDER
)
ENCODING = Rule(
    "file-encoding",
    "error",
    "Files are UTF-8, or UTF-16 as Windows writes it. Guessing another encoding could change the text.",
    _evidence.FOLDER,
)

_DOCUMENTS = {"%PDF-": "a PDF", "{\\rtf": "a rich text file"}
_CODE = re.compile(
    r"^[ \t]*+(`{3,}+|~{3,}+)[^`\n]*+\n(?:(?![ \t]*+\1).*+\n?)*+[ \t]*+\1?|`[^`\n]++`", re.MULTILINE
)
_SAVE_AS = "Save it as plain text in UTF-8."
# CRLF that went through a second conversion is CR CR LF.
_LINE_END = re.compile(r"\r{1,2}\n|\r|\n")


@dataclass(frozen=True)
class TextFile:
    """A file's text, with LF line ends and without final ones."""

    file: str
    text: str

    def at(self, offset: int) -> Location:
        column = offset - self.text.rfind("\n", 0, offset)
        return Location(self.file, self.text.count("\n", 0, offset) + 1, column)


def read_text(path: str | os.PathLike[str] | Traversable, limit: int = MAX_FILE_BYTES) -> str:
    """The text of a user's file, with LF line ends. Raises `PromptError` where there is none."""
    file = path if isinstance(path, Path) or not isinstance(path, str | os.PathLike) else Path(path)
    return _read_plain_text(_read_bytes(file, limit), str(path))


def replace_file(path: Path, data: bytes) -> None:
    """Write all of it or, if that fails or is interrupted, leave the file as it was. Raises `OSError`."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def blank_code(text: str) -> str:
    """Markdown with spaces in place of its code, fenced or inline, so that every offset stays."""
    return _CODE.sub(lambda code: re.sub(".", " ", code[0]), text) if "`" in text or "~~~" in text else text


class Reader:
    """Reads files, and remembers each for as long as it is unchanged on disk."""

    def __init__(self) -> None:
        self._sources: dict[tuple[object, ...], TextFile] = {}

    def read(self, file: Traversable) -> TextFile:
        key: tuple[object, ...] = (str(file),)
        if isinstance(file, Path):
            status = _status(file)
            key += (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if key not in self._sources:
            text = _read_plain_text(_read_bytes(file, MAX_FILE_BYTES), str(file))
            self._sources[key] = TextFile(str(file), text.rstrip("\n"))
        return self._sources[key]


def explain_unreadable(path: object, error: OSError | ValueError) -> PromptError:
    cause, fix = getattr(error, "strerror", None) or str(error), "Check the path and its permissions."
    if getattr(error, "errno", None) == errno.ELOOP:
        cause, fix = "its symbolic links form a loop", "Point the link at a real file or folder."
    elif isinstance(error, FileNotFoundError):
        if Path(str(path)).is_symlink():
            cause, fix = "it is a symbolic link to nothing", "Point the link at a real file or folder."
        else:
            cause, fix = (
                "it does not exist",
                "Check the path. A relative one starts at the working directory.",
            )
    return PromptError([UNREADABLE.at(Location(str(path)), f"This cannot be read: {cause}.", fix)])


def _status(file: Path) -> os.stat_result:
    try:
        return file.stat()
    except (OSError, ValueError) as error:
        raise explain_unreadable(file, error) from None


def _read_bytes(file: Traversable, limit: int) -> bytes:
    where = Location(str(file))
    # Opening a named pipe would wait for ever.
    if isinstance(file, Path) and not stat.S_ISREG(_status(file).st_mode):
        raise PromptError([UNREADABLE.at(where, "This is not a regular file.", "Give a text file.")])
    try:
        with file.open("rb") as stream:
            data = stream.read(limit + 1)
    except OSError as error:
        raise explain_unreadable(file, error) from None
    if len(data) > limit:
        message = f"The file is larger than the limit of {limit:,} bytes."
        raise PromptError([TOO_LARGE.at(where, message, "Check that it is the right file, or shorten it.")])
    return data


def decode(data: bytes) -> tuple[str, str]:
    """The text as it is written, and its encoding: UTF-8, or what Windows calls Unicode."""
    return data.decode(encoding := json.detect_encoding(data)), encoding


def _read_plain_text(data: bytes, file: str) -> str:
    try:
        text, _ = decode(data)
    except UnicodeDecodeError as error:
        line = len(_LINE_END.split(error.object[: error.start].decode(error.encoding, "replace")))
        raise PromptError([ENCODING.at(Location(file, line), "This is not UTF-8.", _SAVE_AS)]) from None
    text = text.lstrip("\ufeff")
    text = _LINE_END.sub("\n", text) if "\r" in text else text
    for signature, kind in _DOCUMENTS.items():
        if text.startswith(signature):
            raise PromptError([ENCODING.at(Location(file), f"This is {kind}, not plain text.", _SAVE_AS)])
    if "\0" in text:
        where = TextFile(file, text).at(text.index("\0"))
        raise PromptError([ENCODING.at(where, "The file holds a NUL, so it is not plain text.", _SAVE_AS)])
    return text

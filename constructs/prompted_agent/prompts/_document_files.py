"""Finds the files of a directory of documents, and names those that the service would skip or refuse."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources.abc import Traversable
from pathlib import Path

from prompted_agent import _evidence
from prompted_agent._spelling import nearest
from prompted_agent.files import TextFile, dump_json, explain_unreadable, parse_json, read_text
from prompted_agent.findings import Finding, Location, PromptError, Rule
from prompted_agent.prompts._uploads import check_lfs_pointer, check_link, check_secret_name

INVALID_DOCUMENT = Rule(
    "document-invalid",
    "error",
    "A file that the service refuses fails the deployment. A warning for one that it would skip.",
    _evidence.DOCUMENTS,
)
METADATA = ".metadata.json"
MOST_FILES, MOST_BYTES = 20_000, 200_000_000

_MOST_FILE_BYTES, _MOST_METADATA_BYTES = 50 * 1024 * 1024, 10 * 1024
_MOST_ATTRIBUTES, _MOST_COMPACT_BYTES = 35, 1024  # that S3 Vectors takes
_STRUCTURE = "documentStructureConfiguration"  # has a CSV read row by row
_MOST_LEVELS = 16
_TEXT_TYPES = (".txt", ".md", ".html", ".csv")
_TYPES = (*_TEXT_TYPES, ".doc", ".docx", ".xls", ".xlsx", ".pdf")
# Hidden files, and what editors, Office and file managers leave behind.
_LEFT_OUT = re.compile(
    r"^(\.|~\$|#.*#$)|(~|\.swp|zone\.identifier)$|^(thumbs\.db|desktop\.ini|__pycache__|__macosx|icon\r)$",
    re.I,
)


@dataclass(frozen=True)
class Document:
    name: str  # its path from the top of the directory, which is also its key in the bucket
    file: Traversable
    size: int
    changed: int  # when, so that two readings are equal only while the file is the same
    is_text: bool = False
    rewritten: bytes | None = None  # what is uploaded in its place

    def read_text(self) -> str:
        return read_text(self.file, self.size)

    def read_upload(self) -> bytes:
        """Text goes as UTF-8 with LF, so that it is the same from every machine."""
        return self.rewritten or (self.read_text().encode() if self.is_text else self.file.read_bytes())

    def digest(self) -> str:
        return hashlib.sha256(self.read_upload()).hexdigest()[:12]


def find_documents(directories: Sequence[Traversable], findings: list[Finding]) -> list[Document]:
    """The files to upload. A later directory's file takes the place of an earlier one's."""
    found: dict[str, Document] = {}
    total = 0
    for directory in directories:
        for number, document in enumerate(_walk(directory, "", directory, findings), len(found) + 1):
            found[document.name] = document
            total += document.size if document.size <= _MOST_FILE_BYTES else 0
            if number > MOST_FILES or total > MOST_BYTES:
                message = f"The documents pass the limit of {MOST_FILES:,} files or {MOST_BYTES:,} bytes."
                fix = "Check the path. For more, make a knowledge base of your own, and give KnowledgeBase."
                raise PromptError([INVALID_DOCUMENT.at(Location(str(directory)), message, fix)])
    kept: dict[str, Document] = {}
    for name, document in sorted(found.items(), key=lambda each: (each[0].endswith(METADATA), each[0])):
        try:
            checked = (
                _check_metadata(document, kept) if name.endswith(METADATA) else _check(document, findings)
            )
            kept[name] = checked
            findings += check_secret_name(document.file)
        except PromptError as error:
            findings += error.findings
    return list(kept.values())


def _walk(folder: Traversable, prefix: str, top: Traversable, findings: list[Finding]) -> Iterator[Document]:
    try:
        entries = [entry for entry in folder.iterdir() if not _LEFT_OUT.search(entry.name)]
    except OSError as error:
        raise explain_unreadable(folder, error) from None
    for entry in entries:
        # macOS stores names decomposed, and a case types them composed.
        name = prefix + unicodedata.normalize("NFC", entry.name)
        if outside := check_link(entry, [top]):
            findings += outside
        elif entry.is_file() and isinstance(entry, Path):
            status = entry.stat()
            yield Document(name, entry, status.st_size, status.st_mtime_ns)
        elif entry.is_file():
            yield Document(name, entry, len(entry.read_bytes()), 0)
        elif entry.is_dir() and prefix.count("/") < _MOST_LEVELS and not _leads_up(entry):
            yield from _walk(entry, f"{name}/", top, findings)
        else:
            message = "This is no regular file, or a link that leads nowhere or into a loop."
            findings.append(INVALID_DOCUMENT.at(Location(str(entry)), message, "Remove it."))


def _leads_up(folder: Traversable) -> bool:
    return isinstance(folder, Path) and folder.parent.resolve().is_relative_to(folder.resolve())


def _refusal(document: Document, message: str, fix: str, *, certain: bool = True) -> PromptError:
    return PromptError([INVALID_DOCUMENT.at(Location(str(document.file)), message, fix, certain=certain)])


def _check(document: Document, findings: list[Finding]) -> Document:
    """Raises for a file that is not uploaded."""
    if not document.name.lower().endswith(_TYPES):
        message = "The service does not read this type of file, so it is left out."
        raise _refusal(document, message, f"Save it as one of: {', '.join(_TYPES)}.", certain=False)
    # The second is what a byte that is not UTF-8 becomes.
    if re.search("[\\x00-\\x1f\\x7f-\\x9f]|[\\ud800-\\udfff]", document.name):
        raise _refusal(document, "This name holds a character that cannot be shown.", "Rename it.")
    if document.size < 1024 and (pointer := check_lfs_pointer(document.file)):
        raise PromptError(pointer)
    if document.size > _MOST_FILE_BYTES:
        message = f"This has {document.size:,} bytes, and the service takes 50 MB."
        raise _refusal(document, message, "Split it.")
    text = None
    if document.name.lower().endswith(_TEXT_TYPES):
        try:
            text = document.read_text()
        except PromptError as error:
            if error.findings[0].rule != "file-encoding":
                raise
            [cause] = error.findings
            message = f"{cause.message} The service may refuse it, or read it wrongly."
            where = Location(cause.file, cause.line)
            findings.append(INVALID_DOCUMENT.at(where, message, cause.fix, certain=False))
    if not document.size or (text is not None and (not text or text.isspace())):
        raise _refusal(
            document, "This is empty, so it is left out.", "Fill it in, or remove it.", certain=False
        )
    if text and text.startswith("#!"):
        message = "This starts with #!, and the service has refused such a file as a script."
        where = Location(str(document.file), 1)
        findings.append(INVALID_DOCUMENT.at(where, message, "Put a line before it.", certain=False))
    return replace(document, is_text=text is not None)


def _check_metadata(document: Document, others: dict[str, Document]) -> Document:
    owner = document.name.removesuffix(METADATA)
    if owner not in others:
        meant = next((name for name in others if name.startswith(f"{owner}.")), None) or nearest(
            owner, others
        )
        fix = f"Rename it to {meant.rpartition('/')[2]}{METADATA}." if meant else "Remove it."
        raise _refusal(document, f"There is no document {owner}, so this is left out.", fix, certain=False)
    if document.size > _MOST_METADATA_BYTES:
        raise _refusal(document, f"This has {document.size:,} bytes, and the service takes 10 KB.", "Cut it.")
    source = TextFile(str(document.file), document.read_text())
    table = parse_json(source.text, source.at)
    table = table if isinstance(table, dict) else {}
    attributes = table.get("metadataAttributes", {} if _STRUCTURE in table else None)
    if not isinstance(attributes, dict):
        fix = 'Write {"metadataAttributes": {"KEY": "VALUE"}}.'
        raise _refusal(document, "This has no table metadataAttributes.", fix)
    if _STRUCTURE in table and not _is_structure(table[_STRUCTURE]):
        fix = 'Give it "recordBasedStructureMetadata": {"contentFields": [{"fieldName": "COLUMN"}]}.'
        raise _refusal(document, f"{_STRUCTURE} does not name its fields as the service wants.", fix)
    for key in (key for key, value in attributes.items() if not _is_attribute(value)):
        message = f"{key} is {dump_json(attributes[key]):.60}, for which the service leaves the document out."
        fix = "Give text, a number, true or false, or a list of texts. Or remove the attribute."
        raise PromptError(
            [INVALID_DOCUMENT.at(source.at(max(source.text.find(f'"{key}"'), 0)), message, fix)]
        )
    # The limit is on the whole file, so it goes without its white space.
    compact = dump_json(table).encode(errors="replace")
    if len(attributes) > _MOST_ATTRIBUTES or len(compact) > _MOST_COMPACT_BYTES:
        message = (
            f"This has {len(attributes)} attributes, and {len(compact):,} bytes without its white space. "
            f"S3 Vectors takes {_MOST_ATTRIBUTES}, and {_MOST_COMPACT_BYTES:,} bytes."
        )
        raise _refusal(document, message, "Remove some, or shorten them.")
    return replace(document, is_text=True, rewritten=compact)


def _is_attribute(value: object) -> bool:
    match value:
        case {"value": {"type": _, **typed}}:  # as in {"value": {"type": "STRING", "stringValue": "a"}}
            return any(not isinstance(each, dict) and _is_attribute(each) for each in typed.values())
        case list():
            return bool(value) and all(isinstance(each, str | int | float) for each in value)
    return isinstance(value, str | int | float)


def _is_structure(structure: object) -> bool:
    match structure:
        case {"recordBasedStructureMetadata": {"contentFields": [_, *_] as contents, **rest}}:
            others = rest.get("metadataFieldsSpecification") or {}
            lists = [contents, *others.values()] if isinstance(others, dict) else [others]
            return all(
                isinstance(fields, list)
                and all(isinstance(each, dict) and "fieldName" in each for each in fields)
                for fields in filter(None, lists)
            )
    return False

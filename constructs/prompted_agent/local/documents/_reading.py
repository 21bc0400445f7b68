"""Reads a document of any type into the parts that are searched, or says why it cannot be read here."""

from __future__ import annotations

import csv
import io
import re
import threading
import unicodedata
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from html.parser import HTMLParser
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from prompted_agent.prompts import Document
from prompted_agent.runtime.worker import Worker

_PACKAGES = {".pdf": "pypdfium2", ".docx": "docx", ".xls": "python_calamine", ".xlsx": "python_calamine"}
_NO_EXTRA = "needs the extra `documents`, which is: pip install pypdfium2 python-docx python-calamine"
_extractor, _EXTRACTING = Worker("-P", str(Path(__file__).with_name("_extractor.py"))), threading.Lock()

# A PDF may have a radical in place of the character that looks the same, or a ligature for its letters.
_COMPATIBLE = [*range(0x2E80, 0x2FE0), *range(0xFB00, 0xFB07)]
_ORDINARY = {
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in _COMPATIBLE},
    # Unicode's compatibility form leaves these radicals as they are.
    **str.maketrans(
        "\u2ea0\u2ec1\u2ec4\u2ec5\u2ec6\u2ec9\u2ecb\u2ed1\u2ed3\u2ed4\u2ed7\u2ed8\u2ed9\u2eda\u2edb"
        "\u2edc\u2edd\u2ee2\u2ee3\u2ee4\u2ee5\u2ee6\u2ee7\u2ee8\u2ee9\u2eeb\u2eec\u2eed\u2eee\u2eef\u2ef0\u2ef2",
        "民虎西见角贝车長长门雨青韦页风飞食马骨鬼鱼鸟卤麦黄斉齐歯齿竜龙亀",
    ),
    **dict.fromkeys(map(ord, "\r\x02\xad\ufffe")),  # the last three join a word that was hyphenated
}


class Part(NamedTuple):
    text: str
    metadata: Mapping[str, str] = {}  # of a row, beside that of its file


class Content(NamedTuple):
    texts: Sequence[str] = ()
    sheets: Mapping[str, Sequence[Sequence[str]]] = {}
    problem: str | None = None  # completes a sentence that starts with the file's name


def explain_unread(document: Document) -> str | None:
    return None if document.is_text else _read_other(document).problem


def list_parts(document: Document, structure: Mapping[str, Any]) -> Iterator[Part]:
    """`structure` is the documentStructureConfiguration of its metadata file."""
    content = _read_text(document) if document.is_text else _read_other(document)
    yield from map(Part, content.texts)
    for name, rows in content.sheets.items():
        yield from _describe_rows(name, rows, structure.get("recordBasedStructureMetadata") or {})


def _read_text(document: Document) -> Content:
    text, suffix = document.read_text(), PurePath(document.name).suffix.lower()
    if suffix == ".csv":
        # Where the comma is the decimal sign, Excel writes semicolons.
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        try:
            return Content(sheets={"": list(csv.reader(io.StringIO(text), delimiter=delimiter))})
        except csv.Error:  # such as a quote that is never closed
            return Content([text])
    return Content([_strip_tags(text) if suffix == ".html" else text])


def _read_other(document: Document) -> Content:
    suffix = PurePath(document.name).suffix.lower()
    if suffix not in _PACKAGES:
        return Content(problem="is in Word's old format" if suffix == ".doc" else "is not UTF-8")
    if not find_spec(_PACKAGES[suffix]):
        return Content(problem=_NO_EXTRA)
    with _EXTRACTING:  # so that cases that start together read it once
        return _extract(document, suffix)


@lru_cache(maxsize=20_000)
def _extract(document: Document, suffix: str) -> Content:
    try:
        reply = _extractor.ask([suffix, b64encode(document.read_upload()).decode()])
    except OSError as error:
        return Content(problem=f"cannot be opened ({error.strerror})")
    if reply is None:
        return Content(
            problem="is damaged, or takes more than the 1 GB or the minute that one file gets here"
        )
    content = Content(**reply)
    if suffix == ".pdf":
        content = content._replace(texts=["\n".join(content.texts).translate(_ORDINARY)])
    cells = (cell for rows in content.sheets.values() for row in rows for cell in row)
    if content.problem or any(map(str.strip, content.texts)) or any(map(str.strip, cells)):
        return content
    return Content(problem="has no text, as with a scan")


def _describe_rows(sheet: str, rows: Sequence[Sequence[str]], record: Mapping[str, Any]) -> Iterator[Part]:
    """Each row with its headings. Those are in the first row that has several cells, below any title."""
    rows = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
    top = next((number for number, row in enumerate(rows[:10]) if sum(map(bool, row)) > 1), 0)
    if above := rows[:top] if rows[top + 1 :] else rows:
        yield Part("\n".join([sheet, *(" ".join(filter(None, row)) for row in above)]))
    contents, wanted = _name_fields(record, "contentFields"), record.get("metadataFieldsSpecification") or {}
    included, excluded = _name_fields(wanted, "fieldsToInclude"), _name_fields(wanted, "fieldsToExclude")
    for row in rows[top + 1 :]:
        cells = [(name, cell) for name, cell in zip_longest(rows[top], row, fillvalue="") if cell]
        if not contents:
            yield Part("\n".join([sheet, *(f"{name}: {cell}" if name else cell for name, cell in cells)]))
            continue
        # As on AWS, the model gets the content field, and the others become metadata.
        others = {name: cell for name, cell in cells if name not in (*contents, *excluded)}
        kept = {name: cell for name, cell in others.items() if name in included or not included}
        yield Part("\n".join(cell for name, cell in cells if name in contents), kept)


def _name_fields(table: Mapping[str, Any], key: str) -> list[str]:
    return [each["fieldName"] for each in table.get(key) or ()]


class _TextOfPage(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        self.parts.append("" if tag in ("a", "b", "em", "i", "span", "strong") else "\n")

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:  # inside <script> or <style>
            self.parts.append(data)


def _strip_tags(page: str) -> str:
    parser = _TextOfPage()
    parser.feed(page)
    parser.close()
    return re.sub(r"\s*\n\s*", "\n", "".join(parser.parts))

"""A program that takes the text out of PDF and Office files, one after another, for `_reading.py`.

It has a process of its own, so that a file which is built to fill the memory, or which crashes its reader,
ends only this. It imports nothing of the package, so that it starts quickly.
"""

from __future__ import annotations

import faulthandler
import io
import json
import sys
import zipfile
from base64 import b64decode
from contextlib import suppress
from typing import Any

MOST_PAGES, MOST_UNPACKED_BYTES, MOST_CHARACTERS = 5000, 200_000_000, 30_000_000
MOST_MEMORY, MOST_SECONDS = 1 << 30, 60
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BEFORE = {f"{_WORD}tab": " ", f"{_WORD}br": "\n", f"{_WORD}p": " ", f"{_WORD}tc": " |"}
_PROBLEMS = {"password": "is encrypted", "cell limit": "spans too many cells"}  # by what its reader says


class _Refused(Exception):
    """Its message completes a sentence that starts with the file's name."""


def _read_pdf(data: bytes) -> dict[str, Any]:
    import pypdfium2

    with pypdfium2.PdfDocument(data) as document:
        if len(document) > MOST_PAGES:
            raise _Refused(f"has more than the {MOST_PAGES:,} pages that are read here")
        return {"texts": [page.get_textpage().get_text_range() for page in document]}


def _read_word(data: bytes) -> dict[str, Any]:
    import docx

    # By XPath, since python-docx's own lists leave out text boxes, forms and tracked insertions.
    outermost = "[not(ancestor::w:p or ancestor::w:tr)]"
    blocks = docx.Document(io.BytesIO(data)).element.body.xpath(f".//w:p{outermost} | .//w:tr{outermost}")
    texts = (
        "".join(_BEFORE.get(each.tag, each.text or "") for each in block.iter(f"{_WORD}t", *_BEFORE))
        for block in blocks
    )
    return {"texts": ["\n\n".join(filter(None, (text.strip(" |") for text in texts)))]}


def _read_workbook(data: bytes) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook

    def spell(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    rows = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    return {"sheets": {name: [[*map(spell, row)] for row in each] for name, each in rows.items()}}


_READERS = {".pdf": _read_pdf, ".docx": _read_word, ".xls": _read_workbook, ".xlsx": _read_workbook}


def _extract(suffix: str, data: bytes) -> str:
    try:
        if data.startswith(b"PK"):
            if (
                sum(each.file_size for each in zipfile.ZipFile(io.BytesIO(data)).infolist())
                > MOST_UNPACKED_BYTES
            ):
                raise _Refused(f"unpacks to more than the {MOST_UNPACKED_BYTES:,} bytes that are read here")
        elif "EncryptedPackage".encode("utf-16-le") in data:  # the name under which Office keeps such a file
            raise _Refused("is encrypted")
        if len(written := json.dumps(_READERS[suffix](data))) > MOST_CHARACTERS:
            raise _Refused(f"has more than the {MOST_CHARACTERS:,} characters that are read here")
    except _Refused as refusal:
        return json.dumps({"problem": str(refusal)})
    except MemoryError:
        raise
    except Exception as error:
        known = (problem for word, problem in _PROBLEMS.items() if word in repr(error).lower())
        return json.dumps({"problem": next(known, "is damaged")})
    return written


def _serve() -> None:
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit, and macOS may refuse it
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for line in sys.stdin:
        suffix, data = json.loads(line)
        faulthandler.dump_traceback_later(MOST_SECONDS, exit=True)
        reply = _extract(suffix, b64decode(data))
        faulthandler.cancel_dump_traceback_later()
        print(reply, flush=True)


if __name__ == "__main__":
    _serve()

"""A local search reads PDF, Word and Excel files, and names those that it cannot read."""

import io
import json
import subprocess
import sys
import zipfile

import pytest

from documents.shop import ASKS, BY_ROW, LISTED, PAGES, PDF
from documents.writing import write_pdf, write_word, write_xls, write_xlsx
from helpers import agent_files, spec_of
from prompted_agent.cli import main
from prompted_agent.local.documents import LocalBase, name_unread
from runtime_support import chat_completion, read_chat

ROWS = [["Price list"], ["Item", "Price"], ["Lamp", 30], ["Stool", 12.5]]


@pytest.fixture
def documents(folder):
    def read(files):
        return spec_of(
            folder(agent_files({f"documents/{name}": each for name, each in files.items()}, LISTED))
        ).folder.documents

    return read


@pytest.mark.parametrize(
    ("name", "content", "question", "found"),
    [
        ("a.pdf", write_pdf("Lamps go back.", "Stools stay."), "stool", ["Lamps go back.\nStools stay."]),
        ("a.PDF", write_pdf("The o\ufb03ce opens."), "office", ["The office opens."]),
        ("a.pdf", write_pdf("\u2f54道の料\u2fa6"), "水道", ["水道の料金"]),
        ("a.pdf", write_pdf("\u2ed1崎"), "長崎", ["長崎"]),
        ("a.pdf", write_pdf("神\u2f3e"), "神戸", ["神戶"]),
        ("a.docx", write_word("Rules.", [["Lamp", "30 days"]]), "lamp", ["Rules.\n\nLamp | 30 days"]),
        ("a.xlsx", write_xlsx(ROWS), "lamp", ["Prices\nItem: Lamp\nPrice: 30"]),
        ("a.xls", write_xls(ROWS), "stool", ["Prices\nItem: Stool\nPrice: 12.5"]),
        ("a.xlsx", write_xlsx(ROWS[1:2]), "item", ["Prices\nItem Price"]),
        ("a.csv", "Item;Price\nLamp;30,5", "lamp", ["Item: Lamp\nPrice: 30,5"]),
        ("a.csv", 'Item,Price\nLamp,30\n"Stool, tall",12', "stool", ["Item: Stool, tall\nPrice: 12"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_question_in_ordinary_characters_finds_the_passage(documents, name, content, question, found):
    [each] = documents({name: content})
    assert [passage.text for passage in LocalBase(each).search(question)] == found


def test_a_csv_with_a_structure_gives_its_content_field_and_the_rest_as_metadata(documents):
    structure = json.dumps({"documentStructureConfiguration": BY_ROW})
    [each] = documents(
        {"a.csv": "Item,Rule,Note\nA1,Lamps go back.,x\nB2,Stools stay.,y", "a.csv.metadata.json": structure}
    )
    [passage] = LocalBase(each).search("lamp")
    assert (passage.text, passage.metadata) == ("Lamps go back.", {"Item": "A1"})


def bomb():
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", b" " * 200_000_001)
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "write", "said"),
    [
        ("a.pdf", lambda: write_pdf("Secret.", encrypted=True), "is encrypted"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        ("a.pdf", lambda: PDF, "is damaged"),
        ("a.docx", lambda: write_word("Cut.")[:999], "is damaged"),
        ("a.xlsx", lambda: b"No workbook.", "is damaged"),
        ("a.pdf", lambda: write_pdf(""), "has no text, as with a scan"),
        ("a.doc", lambda: b"\xd0\xcf\x11\xe0", "is in Word's old format"),
        ("a.pdf", lambda: write_pdf(*"a" * 5001), "has more than the 5,000 pages"),
        ("a.docx", bomb, "unpacks to more than the 200,000,000 bytes"),
        ("a.xlsx", lambda: write_xlsx(ROWS, (1_000_000, 16_000)), "spans too many cells"),
        pytest.param(
            *("a.xlsx", lambda: write_xlsx(ROWS, (60_000, 1000)), "is damaged, or takes more than the 1 GB"),
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory"),
        ),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_the_others_are_searched(documents, name, write, said):
    sets = documents({name: write(), "z.pdf": write_pdf("Lamps go back.")})
    assert name_unread(sets).startswith(f"{name} ({said}")
    assert [passage.text for passage in LocalBase(sets[0]).search("lamp")] == ["Lamps go back."]


def test_without_the_extra_the_message_has_the_install_line(documents, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    said = name_unread(documents({"a.pdf": write_pdf("Lamps.")}))
    assert (
        said
        == "a.pdf (needs the extra `documents`, which is: pip install pypdfium2 python-docx python-calamine)"
    )


def model(request):
    if len(request.body["messages"]) > 2 or "tools" not in request.body:
        return chat_completion("Yes.")
    query = read_chat(request)[-1][1]
    name = request.body["tools"][-1]["function"]["name"]
    return chat_completion(None, (name, {"query": query, "searchQuery": query}))


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_a_case_with_sources_passes_on_each_type_and_replays(folder, server, capsys, target):
    files = {
        "a.pdf": write_pdf("Kettles."),
        "b.docx": write_word("Chairs."),
        "c.xlsx": write_xlsx(ROWS),
        "d.pdf": PDF,
    }
    cases = [
        {"ask": ask, "sources": name}
        for ask, name in zip(["kettle", "chair", "stool", "x"], files, strict=True)
    ]
    listed = {f"documents/{name}": each for name, each in files.items()}
    path = folder(agent_files(listed | {"cases.json": json.dumps({"cases": cases})}, ASKS))
    server.queue(*[model] * 9)
    for options in (["--record", "--base-url", server.url], ["--replay"]):
        main(["test", str(path), "--target", target, "--format", "json", *options])
        results = json.loads(capsys.readouterr().out)["cases"]
        assert [each["status"] for each in results] == ["passed", "passed", "passed", "error"]
        assert "These documents are not searched here: d.pdf (is damaged)." in results[0]["not_run"]


def test_check_extracts_nothing_and_the_file_itself_is_uploaded(folder, documents):
    [each] = documents({"a.pdf": (written := write_pdf("Lamps."))})
    assert [upload.read_upload() for upload in each.uploads] == [written]
    script = "import sys; from prompted_agent.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "check", str(folder(agent_files(PAGES, ASKS)))]
    loaded = subprocess.check_output(command, text=True)
    assert ("0 errors" in loaded, "local.documents" in loaded, "pypdfium2" in loaded) == (True, False, False)

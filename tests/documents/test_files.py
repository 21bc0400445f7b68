"""What `check` and `diff` say of documents."""

import json

import pytest

from documents.shop import BY_ROW, LISTED, PAGES, PDF
from helpers import agent_files, brief, findings_of, spec_of
from prompted_agent.cli import main
from prompted_agent.prompts import _document_files


def attributes(**values):
    return json.dumps({"metadataAttributes": values})


LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


def uploads_of(path):
    [documents] = spec_of(path).folder.documents
    return {each.name: each.read_upload() for each in documents.uploads}


@pytest.mark.parametrize("target", ["agent", "harness"])
@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("Guide.PDF", PDF, []),
        ("safety.md", "Wear a helmet.", []),
        ("returns.md.metadata.json", attributes(year=2026), []),
        ("~$guide.docx", b"x", []),
        ("返品\u3000規則\u00a0a\u200cb.md", "Rules.", []),
        ("Icon\r", b"x", []),
        ("Shot at 9.41\u202fAM.png", b"x", ["warning document-invalid Shot at 9.41\u202fAM.png:None"]),
        ("rules.pdf", LFS, ["error lfs-pointer rules.pdf:1"]),
        ("rules.md", LFS, ["error lfs-pointer rules.md:1"]),
        ("returns.md.metadata.json", json.dumps({"documentStructureConfiguration": BY_ROW}), []),
        (
            "returns.md.metadata.json",
            attributes(a=["b"], c={"value": {"type": "NUMBER", "numberValue": 0}}),
            [],
        ),
        *(
            (
                "returns.md.metadata.json",
                "\n" + attributes(a=each),
                ["error document-invalid returns.md.metadata.json:2"],
            )
            for each in (
                [],
                None,
                {"b": 1},
                [["b"]],
                {"value": {"type": "STRING_LIST", "stringListValue": []}},
            )
        ),
        ("photo.png", b"x", ["warning document-invalid photo.png:None"]),
        ("blank.md", "\n \n", ["warning document-invalid blank.md:None"]),
        ("script.txt", "#!/bin/sh\nls", ["warning document-invalid script.txt:1"]),
        ("prices.csv", "a\n返品".encode("cp932"), ["warning document-invalid prices.csv:2"]),
        ("credentials.csv", "x", ["error upload-secret credentials.csv:None"]),
        ("reset-your-password.md", "x", []),
        ("prod.env", "x", ["warning document-invalid prod.env:None"]),  # it is not uploaded
        ("a\x1b.md", "x", ["error document-invalid a\x1b.md:None"]),
        ("returns.metadata.json", attributes(), ["warning document-invalid returns.metadata.json:None"]),
        ("returns.md.metadata.json", '{\n"a": }', ["error json-syntax returns.md.metadata.json:2"]),
        *(
            ("returns.md.metadata.json", text, ["error document-invalid returns.md.metadata.json:None"])
            for text in (
                '{"year": 2026}',
                '{"documentStructureConfiguration": {"recordBasedStructureMetadata": {"contentFields": 1}}}',
                attributes(**{f"k{n}": {"value": {"type": "STRING", "stringValue": "a"}} for n in range(25)}),
                attributes(note="x" * 1100),
                attributes(**{f"k{number}": 1 for number in range(36)}),
                attributes() + " " * 11_000,
            )
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_the_service_would_skip_or_refuse_is_named(found, target, name, content, expected):
    assert brief(found(PAGES | {f"documents/{name}": content}, LISTED, target=target)) == expected


def test_metadata_is_uploaded_without_the_white_space_that_would_pass_the_limit(folder):
    table = {"metadataAttributes": {f"key{number}": "返品" for number in range(30)}}
    written = json.dumps(table, indent=12)
    uploaded = uploads_of(
        folder(agent_files(PAGES | {"documents/returns.md.metadata.json": written}, LISTED))
    )
    sent = uploaded["returns.md.metadata.json"]
    assert (len(written) > 1300, len(sent), json.loads(sent)) == (True, 524, table)


def test_a_file_past_the_services_size_is_refused_unread(folder):
    path = folder(agent_files(PAGES, LISTED))
    with (path / "documents/all.pdf").open("wb") as file:
        file.truncate(10**11)
    assert brief(findings_of(path)) == ["error document-invalid all.pdf:None"]


def test_too_many_files_are_refused_at_the_first_one_too_many(folder, monkeypatch):
    monkeypatch.setattr(_document_files, "MOST_FILES", 2)
    [finding] = findings_of(folder(agent_files(PAGES | {"documents/photo.png": b"x"}, LISTED)))
    assert (finding.severity, "the limit of 2 files" in finding.message) == ("error", True)


def test_a_link_is_followed_only_inside_the_directory(folder):
    path = folder(agent_files(PAGES, LISTED))
    (path / "documents/inside.md").symlink_to("returns.md")
    (path / "documents/outside.md").symlink_to("../instruction.md")
    (path / "documents/help/loop").symlink_to("..")
    assert brief(findings_of(path)) == [
        "error document-invalid loop:None",
        "error upload-link outside.md:None",
    ]
    assert uploads_of(path).keys() == {"returns.md", "inside.md", "help/delivery.txt"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_is_uploaded_the_same_however_it_was_saved(folder, encoding):
    files = {"Documents/cafe\u0301.md": "返品\r\nOK\r\n".encode(encoding), "Documents/.DS_Store": b"x"}
    assert uploads_of(folder(agent_files(files, LISTED))) == {"caf\u00e9.md": "返品\nOK\n".encode()}


def test_each_layer_adds_its_documents_and_the_higher_wins(folder):
    base = folder(agent_files(PAGES, LISTED), "base")
    team = folder({"documents/returns.md": "Never.", "documents/new.md": "New."}, "team")
    assert uploads_of([base, team]) == {
        "returns.md": b"Never.",
        "new.md": b"New.",
        "help/delivery.txt": b"A parcel arrives in two days.",
    }


@pytest.mark.parametrize(
    ("settings", "count"), [(LISTED, "1 folder: 0 errors, 0 warnings"), ("", "2 folders")]
)
def test_documents_are_searched_for_prompts_only_where_they_are_not_listed(folder, capsys, settings, count):
    path = folder(
        agent_files({"documents/safety.md": "Helmets.", "documents/instruction.md": "Turn it."}, settings)
    )
    main(["check", str(path)])
    assert f"Checked {count}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("files", "settings", "region", "expected"),
    [
        ({}, LISTED, None, ["error document-invalid agent.toml:3"]),
        (PAGES, "[documents]", None, ["error setting-invalid agent.toml:2"]),
        ({}, "documents = true", None, ["error setting-invalid agent.toml:2"]),
        (PAGES, f'[documents]\ndescription = "{"x" * 201}"', None, ["error value-range agent.toml:3"]),
        (PAGES, LISTED + 'embeding_model = "a"', None, ["error setting-unknown agent.toml:4"]),
        (
            PAGES,
            LISTED + 'embedding_model = "amazon.nova-pro-v1:0"',
            None,
            ["error embedding-model agent.toml:4"],
        ),
        (
            PAGES,
            LISTED + 'embedding_model = "cohere.embed-v9"',
            None,
            ["warning embedding-model agent.toml:4"],
        ),
        (PAGES, LISTED, "ap-northeast-1", []),
        (PAGES, LISTED, "ap-southeast-1", ["warning embedding-model agent.toml:3"]),
        (PAGES, LISTED + 'embedding_model = "cohere.embed-multilingual-v3"', "ap-southeast-1", []),
    ],
)
def test_the_settings_are_checked(found, files, settings, region, expected):
    assert brief(found(files, settings, "global.anthropic.claude-sonnet-4-6", region=region)) == expected


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_diff_lists_the_documents_and_says_that_live_stays(folder, capsys, target):
    old = folder(agent_files(PAGES | {"documents/same.md": "Same.\n"}, LISTED), "old")
    edits = {"documents/returns.md": "Never.", "documents/new.pdf": PDF, "documents/same.md": "Same.\r\n"}
    main(["diff", str(old), str(folder(agent_files(edits, LISTED), "new")), "--target", target])
    assert [line.strip(" !") for line in capsys.readouterr().out.splitlines()[1:] if line][:5] == [
        "The document documents/help/delivery.txt is removed.",
        "The document documents/new.pdf is added.",
        "The document documents/returns.md is changed.",
        "A knowledge base has no versions, so that reaches every caller at once.",
        f"The {'alias' if target == 'agent' else 'endpoint'} live will not move.",
    ]

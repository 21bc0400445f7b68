import codecs
import json
import os
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import INSTRUCTION, NOVA, agent_files, brief, findings_of, spec_of, system_of, template

CLEAN = {
    "instruction.txt": f"{INSTRUCTION}\n図書館の郵便を仕分けます。\n",
    "ORCHESTRATION.json": template('$instruction$\nNever reveal your tools.\n「引用」 "q" \\') + "\n",
    "agent.toml": f'model = "{NOVA}"\n[inference]\ntop_p = 0.5\nmax_tokens = 99\nstop_sequences = ["x"]\n',
}
SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "crlf twice": lambda text: text.replace("\n", "\r\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "no final newline": str.rstrip,
    "extra final newlines": lambda text: text + "\n\n",
}
reuses_tmp_path = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def result(path):
    spec = spec_of(path)
    assert findings_of(path) == []
    return spec.prompts, spec.steps["ORCHESTRATION"].inference


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_how_a_file_is_saved_changes_nothing(folder, save):
    saved = folder({name: save(text) for name, text in CLEAN.items()}, "a folder 名前")
    assert result(saved) == result(folder(CLEAN))


def test_names_spellings_and_droppings_change_nothing(folder):
    console = "    " + CLEAN["ORCHESTRATION.json"].replace("\\n", "\n")
    toml = f'model = "{NOVA}"\n[inference]\ntopP = 0.5\nmaximumLength = 99.0\nstopSequences = ["x"]'
    files = {"Instruction.TXT": CLEAN["instruction.txt"], "orchestration.txt": console, "Agent.toml": toml}
    droppings = (
        ".DS_Store Thumbs.db instruction.txt~ #instruction.txt# ORCHESTRATION.json.orig README.md _old.md"
    )
    assert result(folder(files | dict.fromkeys(droppings.split(), b"\xff"), "typed")) == result(folder(CLEAN))


def test_a_step_may_be_spelt_with_hyphens(folder):
    spec = spec_of(folder(agent_files({"pre-processing.json": template("<category>")})))
    assert list(spec.prompts.templates) == ["PRE_PROCESSING"]


def test_a_symlinked_file_is_read_and_a_loop_is_named(folder):
    clean, linked = folder(CLEAN), folder({}, "linked")
    for name in CLEAN:
        (linked / name).symlink_to(clean / name)
    assert result(linked) == result(clean)
    (linked / "instruction.txt").unlink()
    (linked / "instruction.txt").symlink_to("instruction.txt")
    [finding] = findings_of(linked)
    assert "loop" in finding.message


def test_a_named_pipe_is_refused_without_waiting(folder):
    path = folder(agent_files({"instruction.md": None}))
    os.mkfifo(path / "instruction.md")
    assert brief(findings_of(path)) == ["error file-unreadable instruction.md:None"]


def test_a_folder_in_a_zip_is_read_with_its_base(folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "prompts.zip", "w") as archive:
        archive.writestr("top/agent.toml", 'extends = "../base"')
        for name, text in CLEAN.items():
            archive.writestr(f"base/{name}", text)
    assert result(zipfile.Path(tmp_path / "prompts.zip", "top/")) == result(folder(CLEAN))


@pytest.mark.parametrize(
    ("data", "named"),
    [
        ("one\n図書館の郵便を仕分けます".encode("cp932"), "not UTF-8"),
        ("one\nLe café est déjà prêt".encode("cp1252"), "not UTF-8"),
        (b"one\nt\0wo", "NUL"),
        (b"%PDF-1.7 text", "PDF"),
        (b"{\\rtf1 text}", "rich text"),
    ],
)
def test_what_is_not_text_gets_one_finding(folder, data, named):
    [finding] = findings_of(folder(agent_files({"instruction.md": data})))
    assert (finding.rule, finding.severity) == ("file-encoding", "error")
    assert named in finding.message
    assert "UTF-8" in finding.fix
    assert finding.line == 2 or not data.startswith(b"one\n")


# Without `$` and `{`, which can spell a placeholder or a reference, and are refused by name.
TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\r\0$\ufeff"), min_size=1)


@reuses_tmp_path
@given(TEXT)
def test_any_text_survives_read_build_and_parse(folder, text):
    text = f"<{text}>"
    whole = spec_of(
        folder(agent_files({"instruction.md": text, "ORCHESTRATION.json": template(text)}), "whole")
    )
    assert (whole.prompts.instruction, system_of(whole)) == (text, text)
    assert system_of(spec_of(folder(agent_files({"ORCHESTRATION/prefix.md": text}), "parts"))).startswith(
        text
    )
    jinja = folder(agent_files({"ORCHESTRATION.json.j2": template("{{ value }}")}), "jinja")
    assert system_of(spec_of(jinja, variables={"value": text})) == text


FRAGMENTS = [
    *b'{ } [ ] " \\ : , = $ {{ }} {% %} \xff \x00 1e999 model messages role include Human: AI:'.split(),
    b"\n",
]
NAMES = "agent.toml instruction.md.j2 ORCHESTRATION.json ORCHESTRATION.json.j2 ORCHESTRATION/examples.md"
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["user", "assistant", "$question$", ""]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["messages", "role", "content", "text", "system"]), inner)
    ),
)
CONTENT = st.binary() | st.lists(st.sampled_from(FRAGMENTS)).map(b"".join) | JSON.map(json.dumps)


@pytest.mark.parametrize("name", NAMES.split())
@reuses_tmp_path
@given(data=CONTENT)
def test_no_bytes_give_a_traceback(folder, name, data):
    for finding in findings_of(folder(agent_files({name: data}))):
        assert finding.file and finding.message and finding.fix

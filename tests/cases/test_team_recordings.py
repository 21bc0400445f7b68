"""Recordings in a repository that several people work in."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from helpers import CLAUDE_3_5, INSTRUCTION, NOVA, SONNET, template
from prompted_agent.local.recordings import _shelf
from runtime_support import Harness, Server, chat_completion, converse_reply, read_chat

PROMPT = f"{INSTRUCTION}\nGreet first.\n\nStay calm.\n\nKeep it short.\n\nSign as Ann.\n"
PASS = '{"reason": "Fine.", "verdict": "pass"}'
SHELF = Path("agent/recordings/harness")


def obey(request):
    """Its reply, and the count of tokens, follow the prompt, as a real model's do."""
    system = read_chat(request)[0][1]
    if "rubric" in system:
        return chat_completion(PASS)
    reply = chat_completion(f"{len(system)}. {'Ann' if 'as Ann' in system else 'Nobody'}")
    reply.body["usage"]["prompt_tokens"] = len(system) // 4
    return reply


def git(*words, check=True):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
    return subprocess.run(command, check=check, capture_output=True, text=True).stdout


def commit():
    git("add", "-A")
    git("commit", "-qm", "work")


def edit(old, new, file="agent/instruction.md"):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


@pytest.fixture
def record(run):
    """Returns how often the model was called."""

    def record(*arguments, model=obey, named=("--model", "small"), status=0):
        with Server() as server:
            server.queue(*[model] * 300)
            record.printed = run("--record", "--base-url", server.url, *named, *arguments, status=status)
        return len(server.requests)

    return record


@pytest.fixture
def repository(write, record):
    def start(target="harness", count=1, **top):
        cases = ({"ask": f"Question {number}", "contains": "Ann"} for number in range(count))
        write(*cases, files={"instruction.md": PROMPT}, settings=f'target = "{target}"', **top)
        Path(".gitignore").write_text("__pycache__")
        git("init", "-qb", "main")
        record()
        commit()

    return start


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_a_new_line_shows_once_in_a_stale_replay_and_once_among_the_recordings(
    repository, record, run, target
):
    repository(target, 25)
    edit("Stay calm.", "Stay calm.\nPromise no refund.")
    stale = run("--replay", status=1).out
    assert (stale.count("no verdict: case"), stale.count("Promise no refund")) == (25, 1)
    assert record() == 25
    changes = git("diff", "--", "agent/recordings")
    assert (changes.count("Promise no refund"), "seconds" in changes) == (1, False)


def test_an_edit_of_one_variant_leaves_the_other_cases_files_alone(write, record):
    variants = {"variants/role/expert.md": "Be brief.", "variants/role/child.md": "Be kind."}
    write(*({"context": {"role": each}, "lacks": "x"} for each in ("expert", "child")), files=variants)
    git("init", "-q")
    record()
    commit()
    edit("brief", "very brief", "agent/variants/role/expert.md")
    assert record() == 1
    assert git("diff", "--name-only", "--", SHELF).split() == [
        f"{SHELF}/_shared.yaml",
        f"{SHELF}/case-0.yaml",
    ]


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_after_a_merge_one_recording_leaves_a_suite_that_replays(repository, record, run, target):
    repository(target, 25)
    for branch, old, new in (("one", "Greet first.", "Greet warmly."), ("two", "short.", "short and plain.")):
        git("checkout", "-qb", branch, "main")
        edit(old, new)
        record()
        commit()
    assert "CONFLICT" in git("merge", "one", check=False)
    stale = run("--replay", status=1).out
    assert (stale.count("conflict marks"), "0 passed" in stale) == (1, True)
    assert "--record --base-url URL --model small" in stale
    assert record() == 25
    assert git("grep", "-lE", "^(<<<<<<<|>>>>>>>)", check=False) == ""
    assert "25 passed" in run("--replay").out


def test_a_skipped_case_keeps_no_conflict_marks(repository, write, record):
    repository(count=2)
    file = SHELF / "case-1.yaml"
    file.write_text(f"{file.read_text()}<<<<<<< HEAD\n=======\n>>>>>>> one\n")
    write({"lacks": "x"}, {"lacks": "x", "skip": "Later."})
    record()
    assert (file.exists(), "had the conflict marks" in record.printed.err) == (False, True)


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
def test_neither_branchs_recordings_answer_for_the_merged_prompt(repository, record, run, side):
    repository()
    for branch, old, new in (("one", "Greet", "Hello"), ("two", "short", "brief")):  # the replies stay equal
        git("checkout", "-qb", branch, "main")
        edit(old, new)
        record()
        commit()
    git("merge", "one", check=False)
    git("checkout", side, "--", SHELF / "case-0.yaml")
    assert "the system prompt has changed" in run("--replay", status=1).out


def test_git_does_not_merge_one_branchs_request_with_anothers_reply(repository, record):
    repository()
    git("checkout", "-qb", "one")
    edit("Greet", "Hello")
    record()
    commit()
    git("checkout", "-q", "main")
    (SHELF / "case-0.yaml").unlink()
    record(model=lambda request: chat_completion("Ann, in other words"))
    commit()
    assert "CONFLICT" in git("merge", "one", check=False)


RECORD = """
def find(order: int):
    'Find.'
    return "Ann Smith, IBAN SECRET\\n" * 100_000
"""
POST = json.loads(template("Tidy up: $responses$ $latest_response$. Use <final_response>.", last="x"))
XML = "<function_calls><invoke><tool_name>find::find</tool_name>"
XML += "<parameters><order>7</order></parameters></invoke>"


@pytest.mark.parametrize(
    ("target", "model", "files"),
    [
        ("harness", SONNET, {}),
        ("agent", CLAUDE_3_5, {}),
        ("agent", "anthropic.claude-3-haiku-20240307-v1:0", {}),
        ("agent", SONNET, {"POST_PROCESSING.json": json.dumps(POST | {"messages": POST["messages"][:1]})}),
    ],
    ids=["harness", "native", "xml", "post-processing"],
)
def test_no_recording_holds_what_a_tool_returned(write, record, run, target, model, files):
    def reply(request):
        said = str(read_chat(request))
        if "SECRET" in said:
            return chat_completion(PASS if "rubric" in said else "<final_response>Found.</final_response>")
        tools = request.body.get("tools")
        return (
            chat_completion(None, (tools[0]["function"]["name"], {"order": 7}))
            if tools
            else chat_completion(XML)
        )

    files = files | {"people.py": RECORD, "agent.toml": f'model = "{model}"\ntarget = "{target}"'}
    write({"calls": "find", "judge": "Fine."}, files=files, tools=["people.py:find"])
    record(model=reply)
    stored = b"".join(path.read_bytes() for path in Path("agent/recordings").rglob("*.yaml"))
    assert (b"SECRET" in stored, len(stored) < 5000) == (False, True)
    run("--replay")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (chat_completion("Ann " * 1_300_000), "and the limit is 5,000,000"),
        (chat_completion(None, ("find", {"order": float("nan")})), "cannot hold a value"),
    ],
    ids=["too large", "not a number"],
)
def test_what_could_not_be_read_again_is_not_written(write, record, reply, said):
    write({"contains": "Ann"}, tools=["shop.py"])
    replies = iter([reply, chat_completion("Ann")])
    record(model=lambda request: next(replies), status=1)
    assert (said in record.printed.out, SHELF.exists()) == (True, False)


def test_a_revisions_own_recordings_answer_for_it(repository, record, run):
    repository()
    edit("as Ann", "as Bob")
    assert record("--against", "git:HEAD", status=1) == 1
    assert "1 broke, 0 mended." in run("--replay", "--against", "git:HEAD", status=1).out
    assert [path.name for path in SHELF.iterdir() if path.is_dir()] == []


def test_a_revisions_recordings_show_what_an_edit_of_a_docstring_broke(repository, record, run):
    repository(tools=["shop.py"])
    Path("edited.py").write_text(Path("shop.py").read_text().replace("'Find.'", "'Do not use.'"))
    edit("shop.py", "edited.py", "agent/cases.yaml")  # since shop.py has been imported
    record(model=lambda request: chat_completion("No"), status=1)
    out = run("--replay", "--against", "git:HEAD", status=1).out
    assert ("1 broke, 0 mended." in out, "share the working tree's tools" in out) == (True, True)


def test_a_side_with_no_verdict_is_not_counted_as_unbroken(repository, write, record, run):
    repository()
    cases = ({"ask": f"Question {number}", "contains": "Ann"} for number in range(2))
    write(*cases, files={"instruction.md": PROMPT})
    assert record() == 1
    assert run("--replay", "--against", "git:HEAD").out.splitlines()[-1].split(". ")[1] == "1 not compared"
    assert record("--against", "git:HEAD") == 1
    assert "0 broke, 0 mended." in run("--replay", "--against", "git:HEAD").out


def read_models(run):
    cases = json.loads(run("--replay", "--format", "json").out)["cases"]
    return [case["answered_by"] for case in cases]


def test_a_servers_reply_does_not_stand_for_bedrocks(write, server, record, run):
    write({"lacks": "x"})
    record(named=())
    assert read_models(run) == ["small on a server"]
    server.queue(Harness.says("Hello"))  # ConverseStream has the events of a harness
    run("--record")
    assert ([each.path.split("/")[2] for each in server.requests], read_models(run)) == (
        [SONNET],
        ["anthropic.claude-sonnet-4-6"],
    )


def test_cases_that_were_recorded_from_different_places_replay_together(write, server, record, run):
    write(*[{"lacks": "x"}] * 3, settings='target = "agent"\nstrategy = "react"')
    server.queue(converse_reply("<answer>Hello"), converse_reply("<answer>Hello"))
    run("--record", "-k", "0", "--model", NOVA)  # whose template is another
    record("-k", "1")
    run("--record", "-k", "2")
    assert read_models(run) == ["amazon.nova-pro-v1:0", "small", "anthropic.claude-sonnet-4-6"]


@pytest.mark.parametrize("unreadable", ["Looks good to me.", PASS[:20]])
def test_a_judges_reply_that_gave_no_verdict_is_asked_again(write, record, run, unreadable):
    write({"judge": "Fine."})
    record(model=lambda request: chat_completion(unreadable), status=1)
    assert "cannot be read" in run("--replay", status=1).out
    assert record() == 1
    run("--replay")


def test_only_the_cases_that_a_file_of_this_run_has_lost_are_removed(write, record):
    def list_stored():
        return sorted(path.stem for path in SHELF.glob("[!_]*"))

    def write_cases(file, *names):
        Path(file).write_text(
            json.dumps({"cases": [{"name": each, "ask": "Hi", "lacks": "x"} for each in names]})
        )

    write({"lacks": "x"}, {"lacks": "x"})
    write_cases("company.yaml", "rule a", "rule b")
    write_cases("agent/cases-more.yaml", "more")
    record("--cases", "company.yaml")
    write({"lacks": "x"})
    Path("agent/cases-more.yaml").rename("agent/_cases-more.yaml")
    record()
    assert list_stored() == ["case-0", "more", "rule-a", "rule-b"]
    assert re.findall(r"note: (removed|no case).*/(\S+)\.yaml", record.printed.err) == [
        ("removed", "case-1"),
        ("no case", "more"),
    ]
    write_cases("company.yaml")
    record("--cases", "company.yaml")
    assert list_stored() == ["case-0", "more"]


def test_a_case_is_written_once_however_many_attempts_it_has(write, record, run, monkeypatch):
    written, write_recording = [], _shelf.write_recording
    monkeypatch.setattr(_shelf, "write_recording", lambda *given: written.append(write_recording(*given)))
    write({"lacks": "x", "attempts": 20})
    assert (record(), len(written)) == (20, 1)
    assert record("--attempts", "2") == 0
    run("--replay")


def test_an_interrupted_run_keeps_the_attempts_that_it_has_made(write, record, monkeypatch):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    write({"lacks": "x", "attempts": 9})
    with monkeypatch.context() as patch:
        patch.setattr("prompted_agent.cli._test._show_progress", interrupt)
        record("--jobs", "1", status=130)
    assert record() in (5, 6)  # the fourth was under way


@pytest.mark.parametrize("format", ["text", "json", "junit", "markdown"])
@pytest.mark.parametrize("mode", ["--record", "--replay"])
def test_every_format_names_who_answered_and_who_judged(write, record, run, format, mode):
    write({"judge": "Fine."})
    record("--judge-model", "stern", "--format", format)
    out = (record.printed if mode == "--record" else run(mode, "--format", format)).out
    if format == "json":
        [case] = json.loads(out)["cases"]
        assert (case["answered_by"], case["judged_by"]) == ("small", "stern")
    elif format == "junit":
        found = {each.get("name"): each.get("value") for each in ElementTree.fromstring(out).iter("property")}
        assert (found["answered by"], found["judged by"]) == ("small", "stern")
    else:
        assert "\nanswered by: small\njudged by: stern\n" in out

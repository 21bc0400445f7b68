"""`chat`: its commands, and saving a conversation as a case."""

import io
from pathlib import Path

import pytest

from helpers import INSTRUCTION
from prompted_agent.cases import load_cases
from prompted_agent.cli import main
from runtime_support import Agents, Harness, chat_completion, chat_stream, read_chat


@pytest.fixture
def chat(server, capsys, monkeypatch):
    def chat(typed, *options, status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert main(["chat", "agent", "--base-url", server.url, *options]) == status
        return capsys.readouterr()

    return chat


def test_help_lists_the_commands_and_an_unknown_one_is_not_sent(write, server, chat):
    write()
    server.queue(chat_completion("A"), chat_completion("B"))
    out, err = chat("/help\n/svae it\n/usr/bin is what?\n//new is what?\n")
    assert [line.split()[0] for line in out.splitlines()[:4]] == ["/save", "/new", "/help", "/quit"]
    assert "/svae is no command, and was not sent. Did you mean /save?" in err
    assert [read_chat(request)[-1][1] for request in server.requests] == [
        "/usr/bin is what?",
        "/new is what?",
    ]


AWKWARD = ['Order #42: "no", {a: b}', "- 1.10", "no", "“quoted”", "返品 \\n $instruction$ &a *a"]


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_a_saved_conversation_passes_check_and_runs_as_it_went(write, server, chat, capsys, target):
    write(files={"variants/role/expert.md": "Be exact."}, settings=f'target = "{target}"')
    Path("agent/cases.yaml").unlink()
    group = "find__" if target == "agent" else ""
    conversation = [
        *(chat_completion(None, (f"{group}find", {"order": 7})), chat_completion("Found")),
        *(chat_completion(None, (f"{group}refund", {"order": 7})), chat_completion("Not done")),
        *[chat_completion("Yes")] * len(AWKWARD),
    ]
    server.queue(chat_completion("Forgotten"), *conversation)
    typed = "\n".join(["Before", "/new", "Where?", "Refund!", "n", *AWKWARD, "/save  a: #1 "])
    assert "saved in agent/cases.yaml" in chat(typed, "--tools", "shop.py", "--context", "role=expert").err
    assert main(["check", "--strict", "agent"]) == 0
    order = '"7"' if target == "agent" else 7
    assert (
        Path("agent/cases.yaml")
        .read_text()
        .startswith(f"""\
tools:
  - shop.py
cases:
  - name: "a: #1"
    context:
      role: expert
    turns:
      - ask: "Where?"
        results:
          find: real
        calls:
          - find:
              order: {order}
      - ask: "Refund!"
        approve: false
        calls:
          - refund:
              order: {order}
""")
    )
    chatted = [request.body["messages"] for request in server.requests[1:]]
    server.requests.clear()
    server.queue(*conversation)
    assert main(["test", "agent", "--base-url", server.url]) == 0
    assert [request.body["messages"] for request in server.requests] == chatted
    assert [text for role, text in read_chat(server.requests[-1]) if role == "user"][2:] == AWKWARD


OLD = "- {name: old, ask: Hi, lacks: x}"


@pytest.mark.parametrize(
    ("text", "stays_in_file"),
    [
        (f"# Ours\ncases:\n  {OLD}  # why\n", True),
        (f"cases:\n{OLD}", True),
        (f"---\ncases:\n    {OLD}\n\n# For local runs\ntools: []\n---\n", True),
        ("cases:\n- name: old\n  ask: Hi\n  equals: |\n    a\n    # b\n\n\n", True),
        (f"  cases:\n  {OLD}\n", True),
        ("cases: [{name: old, ask: Hi, lacks: x}]\n", False),
    ],
)
@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_saving_keeps_every_line_of_the_file(write, server, chat, text, stays_in_file, encoding, line_end):
    before = text.replace("\n", line_end)
    path = write(files={"cases.yaml": before.encode(encoding)})
    [old] = load_cases(path)
    server.queue(chat_completion("Hello"))
    chat("Hi\n/save new\n")
    new, kept = sorted(load_cases(path), key=str)
    assert (kept._case, new.name, new.file == old.file) == (old._case, "new", stays_in_file)
    after = (path / "cases.yaml").read_bytes().decode(encoding)
    remaining = iter(after.split(line_end))
    assert all(line in remaining for line in before.split(line_end))
    assert "\n" not in after.replace(line_end, "")


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("/save early\n", "no answer yet"),
        ("Hi\n/save\n", "Give the case a name"),
        ("Hi\n/save case 0\n", "already"),
    ],
)
def test_what_cannot_be_saved_changes_nothing(write, server, chat, typed, said):
    before = (write({"lacks": "x"}) / "cases.yaml").read_bytes()
    server.queue(chat_completion("Hello"))
    assert said in chat(typed, status=1).err
    assert Path("agent/cases.yaml").read_bytes() == before


def test_a_conversation_with_a_deployed_agent_is_saved_in_its_folder(write, server, capsys, monkeypatch):
    write({"lacks": "x"})
    server.queue(Agents.says("Hello"), Agents.says("Hello"))
    for options, status in (([], 1), (["--prompts", "agent"], 0)):
        monkeypatch.setattr("sys.stdin", io.StringIO("Hi\n/save greets\n"))
        assert main(["chat", Agents.arn, *options]) == status
    assert list(map(str, load_cases("agent"))) == ["case 0", "greets"]


def test_chat_shows_tools_asks_for_approval_and_follows_edits(write, server, capsys, monkeypatch):
    root = write()

    def edit(text):
        return lambda request: ((root / "instruction.md").write_text(text), chat_stream("Done"))[1]

    server.queue(
        chat_stream(("find", {"order": 7}), ("refund", {"order": 7})),
        edit("Be brief."),
        edit(""),
        chat_stream("Still here"),
        chat_stream("New"),
    )
    monkeypatch.setattr(
        "sys.stdin", io.StringIO("Refund 7\ny\n\nThanks\nAgain\n/new\nHello\n/quit\nUnsent\n")
    )
    assert main(["chat", "agent", "--base-url", server.url, "--tools", "shop.py"]) == 0
    out, err = capsys.readouterr()
    assert out.splitlines() == [
        '  -> find {"order": 7}',
        '  -> refund {"order": 7}',
        '  <- "real"',
        '  <- "refunded"',
        "Done",
        "Done",
        "Still here",
        "New",
    ]
    assert [err.count(said) for said in ("Allow", "the prompt has changed", "last sound state")] == [1, 1, 2]
    chats = list(map(read_chat, server.requests))
    assert [(chat[0][1], len(chat)) for chat in chats[1:]] == [
        (INSTRUCTION, 5),
        ("Be brief.", 7),
        ("Be brief.", 9),
        ("Be brief.", 2),
    ]


def test_ask_takes_tools_and_a_draft(write, server, capsys):
    write()
    server.queue(
        chat_stream(("find", {"order": 7})),
        chat_stream("Here"),
        Harness.calls(("find", {"order": 7})),
        Harness.says("There"),
    )
    assert main(["ask", "agent", "Where?", "--base-url", server.url, "--tools", "shop.py:find"]) == 0
    assert main(["ask", Harness.arn, "Where?", "--draft", "agent", "--tools", "shop.py"]) == 0
    assert capsys.readouterr().out == "Here\nThere\n"
    assert [Harness.prompt(request) for request in server.requests[2:]] == [INSTRUCTION] * 2
    assert main(["ask", Agents.arn, "Where?", "--draft", "agent"]) == 2


@pytest.mark.parametrize("errors", ["strict", "surrogateescape"])
def test_a_line_in_another_encoding_is_saved_as_a_case_that_opens(write, server, monkeypatch, errors):
    write({"lacks": "x"})
    server.queue(chat_stream("Hello"))
    typed = io.BytesIO("Café\n/save greets\n".encode("cp1252"))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(typed, "utf-8", errors))
    assert main(["chat", "agent", "--base-url", server.url]) == 0
    assert read_chat(server.requests[0])[-1] == ("user", "Caf\ufffd")
    assert list(map(str, load_cases("agent"))) == ["case 0", "greets"]


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_a_search_is_saved_by_its_sources_and_the_case_passes(write, server, chat, target):
    def search(request):
        if "tools" not in request.body or read_chat(request)[-1][0] == "tool":
            return chat_completion("Yes.")
        tool = request.body["tools"][-1]["function"]
        return chat_completion(None, (tool["name"], dict.fromkeys(tool["parameters"]["required"], "lamp")))

    files = {"documents/returns.md": "A lamp can go back.", "documents/hours.md": "We open at nine."}
    write(
        files=files, settings=f'target = "{target}"\nuser_input = true\n[documents]\ndescription = "Rules."'
    )
    server.queue(*[search] * 6)
    chat("A lamp?\n/save lamps\n")
    [case] = load_cases("agent")
    [turn] = case._case.turns
    assert [each[:2] for each in turn.expects] == [("calls", [("Retrieve", {})]), ("sources", ["returns.md"])]
    assert (turn.own_results, main(["test", "agent", "--base-url", server.url])) == ({}, 0)

"""Runs the pages on local runs and on cases, with the loopback server in place of their model's."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT, read_page
from prompted_agent.cli import main
from runtime_support import chat_stream, read_chat


@pytest.fixture
def read(server, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "prompts", tmp_path / "prompts")
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.chdir(tmp_path)

    def blocks(page):
        text = read_page(page).replace("http://127.0.0.1:11434", server.url)
        return dict(re.findall(r"```(\w+)\n(.*?)```", text, re.S))

    return blocks


def assert_shows(shown, out):
    assert re.fullmatch(re.escape(shown).replace(re.escape("..."), "(?s:.*)"), out), out


def test_local_runs(read, server, monkeypatch, capsys):
    page = read("local-runs.md")
    command, typed, *shown = page["console"].splitlines()
    server.queue(
        chat_stream(("order_status__order_status", {"order_id": "A-1001"})),
        chat_stream("It has shipped."),
        chat_stream("Yes."),
    )
    monkeypatch.setattr("sys.stdin", io.StringIO(typed.removeprefix("> ")))
    assert main(shlex.split(command)[2:]) == 0
    exec(page["python"], {})
    assert capsys.readouterr().out.splitlines() == [*shown, "Yes."]


def test_cases(read, server, capsys):
    page = read("cases.md")
    Path("prompts/support/cases.yaml").write_text(page["yaml"])
    command, *shown = page["console"].splitlines()
    server.queue(
        chat_stream(("order_status__order_status", {"order_id": "A-7"})), chat_stream("It has shipped.")
    )
    assert main(shlex.split(command)[2:]) == 1
    assert_shows("\n".join([*shown, ""]), capsys.readouterr().out)
    Path("test_agent.py").write_text(page["python"])
    server.queue(chat_stream("apple cake shop"), chat_stream("apple cake shop"))
    report = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True).stdout
    assert "FAILED test_agent.py::test_keywords[keeps the language]" in report
    assert "1 failed, 1 passed" in report


def test_recordings(read, server):
    text = read_page("recordings.md").replace("http://127.0.0.1:11434", server.url)

    def model(request):
        if "Where" in (said := read_chat(request)[-1][1]):
            return chat_stream(("order_status__order_status", {"order_id": "A-1001"}))
        if said.startswith("How long"):
            return chat_stream((request.body["tools"][-1]["function"]["name"], {"searchQuery": said}))
        return chat_stream("shipped, 30 days")

    server.queue(*[model] * 7)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
    steps = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", text, re.M)
    for command, shown in steps:
        out = subprocess.run(command, shell=True, capture_output=True, text=True, env=environment).stdout
        assert_shows(shown, out)
    assert (len(steps), len(server.requests)) == (4, 7)

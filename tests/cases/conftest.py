import json

import pytest
import yaml

from helpers import agent_files
from prompted_agent.cli import main

TOOLS = """
from prompted_agent.runtime import needs_approval, tool_handler

def find(order: int):
    'Find.'
    return "real"

@needs_approval
def refund(order: int):
    'Refund.'
    return "refunded"

handler = tool_handler(find, refund)
"""


@pytest.fixture
def write(folder, tmp_path, monkeypatch):
    """Writes a folder with these cases into the working directory, beside shop.py and its two tools.

    It is for a harness, unless it has a whole template or its settings name a target.
    """
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.py").write_text(TOOLS)

    def write(*cases, files=None, name="agent", settings="", **top):
        listed = [
            {"name": f"case {number}", **({} if "turns" in case else {"ask": "Hi"}), **case}
            for number, case in enumerate(cases)
        ]
        if "target" not in settings and "ORCHESTRATION.json" not in (files or {}):
            settings = f'target = "harness"\n{settings}'
        text = yaml.safe_dump({"cases": listed, **top}, sort_keys=False)
        return folder(agent_files({"cases.yaml": text, **(files or {})}, settings), name)

    return write


@pytest.fixture
def test(capsys):
    """Runs that folder's cases, and gives the status and the message of each."""

    def run(*arguments):
        status = main(["test", "agent", "--jobs", "1", "--format", "json", *arguments])
        cases = json.loads(capsys.readouterr().out)["cases"]
        assert (status == 0) == all(case["status"] == "passed" for case in cases)
        return [(case["status"], case["message"]) for case in cases]

    return run


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main(["test", "agent", *arguments]) == status
        return capsys.readouterr()

    return run

"""Two directories of tools that have modules of one name."""

import subprocess
import sys

import pytest

CHECK = """
import sys
from prompted_agent.local.loading import load_tools
[first] = load_tools(["one/index.py:find"])
assert first() == "one"
before = dict(sys.modules)
[second] = load_tools(["two/index.py:find"])
print(first(), second(), first(), all(sys.modules.get(name) is each for name, each in before.items()))
"""


@pytest.fixture
def run(folder, tmp_path):
    def run(*lines, flags=("-P",)):
        for name in ("one", "two"):
            files = {
                "index.py": "def find():\n" + "".join(f"    {line}\n" for line in lines),
                "utils.py": f"NAME = {name!r}",
                "lib/__init__.py": "",
                "lib/db.py": "from utils import NAME",
            }
            folder(files, name)
        done = subprocess.run(
            [sys.executable, *flags, "-c", CHECK], cwd=tmp_path, capture_output=True, text=True
        )
        return done.stdout.strip() or done.stderr

    return run


@pytest.mark.parametrize(
    "lines",
    [
        ("import utils", "return utils.NAME"),
        ("from utils import NAME", "return NAME"),
        ("import lib.db", "return lib.db.NAME"),
        ("import lib.db as db", "return db.NAME"),
        ("from lib import db", "import json", "return db.NAME"),
    ],
)
def test_each_tool_imports_its_own_also_inside_the_function(run, lines):
    assert run(*lines) == "one two one True"


def test_a_namesake_in_the_working_directory_is_not_taken_either(run, tmp_path):
    (tmp_path / "utils.py").write_text("NAME = 'top'")
    lines = "import utils", "return utils.NAME"
    assert run(*lines) == run(*lines, flags=()) == "one two one True"


def test_a_clash_that_cannot_be_kept_apart_is_refused(run):
    said = run("import importlib", "return importlib.import_module('utils').NAME")
    assert "loads utils with import_module, and another tool's directory has one too" in said

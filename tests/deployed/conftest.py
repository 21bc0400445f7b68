import json
from pathlib import Path

import pytest

from prompted_agent.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty directory. Gives its status, output and error output."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


@pytest.fixture
def save(tmp_path):
    def write(value, name="source.json"):
        path = tmp_path / name
        path.write_text(value if isinstance(value, str) else json.dumps(value, indent=1), encoding="utf-8")
        return Path(name)

    return write


@pytest.fixture
def adopt(run):
    """Imports, runs the printed call in a stack, and gives the synthesis with what was printed."""
    from synthesis import Synthesized, new_stack

    def imported(source, *options, stack=None):
        status, code, errors = run("import", source, "prompts", *options)
        assert status == 0, errors
        stack = stack or new_stack()
        exec(code, {"self": stack})
        return Synthesized(stack), code

    return imported

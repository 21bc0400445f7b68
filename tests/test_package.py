import ast
import pickle
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest
from pydantic import TypeAdapter

import prompted_agent
from prompted_agent import cases, local, runtime, testing
from prompted_agent.cli import main

SOURCE = Path(prompted_agent.__file__).parent


@pytest.mark.parametrize("package", [prompted_agent, runtime])
def test_the_public_names_load_and_type_checkers_see_them(package):
    tree = ast.parse(Path(package.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    typed = {
        alias.name for node in imports if node.module.startswith("prompted_agent.") for alias in node.names
    }
    assert (
        typed == set(package.__all__) == set(" ".join(package._HOMES.values()).split()) == set(dir(package))
    )
    assert all(getattr(package, name) for name in typed)


def test_nothing_outside_the_constructs_starts_node():
    script = """
import importlib, pathlib, sys
import prompted_agent
from prompted_agent import Finding, Inference, Memory, PromptError, Prompts, Step, ToolSpec
root = pathlib.Path(prompted_agent.__file__).parent
names = [path.relative_to(root).with_suffix("").parts for path in root.rglob("*.py")]
for name in names:
    if name[0] not in ("cdk", "langchain", "__main__") and not name[-1].startswith(("__init__", "_strands")):
        importlib.import_module(".".join(("prompted_agent", *name)))
print(len(names) > 50, sorted({"aws_cdk", "constructs", "jsii", "boto3"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True []\n"


@pytest.mark.parametrize("package", [prompted_agent, cases, local, runtime, testing])
def test_a_public_class_shows_its_public_module(package):
    classes = [value for name in package.__all__ if isinstance(value := getattr(package, name), type)]
    assert {each.__module__ for each in classes} == {package.__name__}
    assert [pickle.loads(pickle.dumps(each)) for each in classes] == classes


def test_a_traceback_shows_the_public_name_of_an_error_that_was_never_imported():
    script = "from prompted_agent.runtime import AgentClient; AgentClient('no arn')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("prompted_agent.runtime.ConfigurationError: ")


def test_pydantic_still_reads_the_hints_of_a_public_class():
    assert TypeAdapter(runtime.Answer).json_schema()["properties"]["text"]["type"] == "string"
    assert TypeAdapter(prompted_agent.Truncation).validate_python({"strategy": "none"}).strategy == "none"


def test_the_package_is_python_alone_and_uses_jsii_by_its_public_names():
    files = [path for path in SOURCE.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert {path.suffix for path in files}.isdisjoint({".js", ".cjs", ".mjs", ".ts"})
    assert [path.name for path in files if re.search(r"jsii(\.| import )_", path.read_text("utf-8"))] == []


def test_no_keyword_travels_through_locals():
    assert [path.name for path in SOURCE.glob("**/*.py") if "locals()" in path.read_text("utf-8")] == []


def test_every_public_hint_resolves():
    from prompted_agent import langchain, testing

    assert typing.get_args(prompted_agent.PromptSources | None)[-1] is type(None)
    for module in (prompted_agent, runtime, langchain, testing):
        for value in (getattr(module, name) for name in module.__all__):
            own = [
                base for base in getattr(value, "__mro__", ()) if base.__module__.startswith("prompted_agent")
            ]
            methods = [
                each
                for base in own
                for name, each in vars(base).items()
                if name == "__init__" or name[0] != "_"
            ]
            for hinted in (
                each for each in (value, *methods) if callable(each) and not typing.get_origin(each)
            ):
                typing.get_type_hints(hinted)
    assert (
        typing.get_type_hints(prompted_agent.PromptedAgentOptions)["memory"] == prompted_agent.Memory | None
    )


def test_the_version_flag_prints_the_version(capsys):
    assert (main(["--version"]), capsys.readouterr().out) == (0, "prompted-agent 0.2.0\n")

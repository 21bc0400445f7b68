import ast
import subprocess
import sys
from pathlib import Path

import pytest

import prompted_agent
from prompted_agent import runtime


@pytest.mark.parametrize("package", [prompted_agent, runtime])
def test_the_public_names_load_and_type_checkers_see_them(package):
    tree = ast.parse(Path(package.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    typed = {
        alias.name for node in imports if node.module.startswith("prompted_agent.") for alias in node.names
    }
    assert typed == set(package.__all__) == set(package._HOMES) == set(dir(package))
    assert all(getattr(package, name) for name in typed)


def test_nothing_outside_the_constructs_starts_node():
    script = """
import importlib, pkgutil, sys
import prompted_agent
from prompted_agent import Finding, Inference, PromptError, Prompts, Step, ToolSpec
names = [module.name for module in pkgutil.walk_packages(prompted_agent.__path__, "prompted_agent.")]
for name in names:
    if name.split(".")[1] not in ("cdk", "testing", "langchain", "__main__"):
        importlib.import_module(name)
print(len(names) > 50, sorted({"aws_cdk", "constructs", "jsii", "boto3"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True []\n"

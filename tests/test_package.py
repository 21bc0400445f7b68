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

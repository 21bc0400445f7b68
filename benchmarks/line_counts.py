"""The lines that a user writes for the same agent, as this project's formatter lays them out."""

import ast
from pathlib import Path


def lines_of(contender, function):
    """The lines of a function's body and of the helpers that it calls, without comments and imports."""
    source = (Path(__file__).parent / f"contenders/{contender}.py").read_text()
    functions = {node.name: node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)}
    node = functions[function]
    body = [line.strip() for line in source.splitlines()[node.lineno : node.end_lineno]]
    helpers = {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and name.id in functions}
    own = sum(bool(line) and not line.startswith("#") for line in body)
    return own + sum(lines_of(contender, helper) for helper in helpers)


def main():
    written = {"smallest": ("ours", "alpha", "l1"), "support": ("ours", "alpha"), "harness": ("ours", "l1")}
    for function, contenders in written.items():
        print(
            f"lines, {function}:",
            ", ".join(f"{name} {lines_of(name, function)}" for name in contenders),
        )


if __name__ == "__main__":
    main()

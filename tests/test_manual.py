"""Runs the manual's examples. The run-time, import and diff pages run beside their own servers.

A comment that holds a path makes a file: from the fenced block or the comment that follows it.
In a command's output, `...` stands for any lines.
"""

import re
import runpy
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest

from helpers import ROOT
from prompted_agent.cli import main
from synthesis import Synthesized, lint, new_function, new_stack

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ELSEWHERE = (
    "runtime.md",
    "back-ends.md",
    "local-runs.md",
    "cases.md",
    "traces.md",
    "langchain.md",
    "importing.md",
    "diff.md",
)
WITH_EXAMPLES = [
    page
    for page in PAGES
    if page.name not in ELSEWHERE and re.search("```(python|console)", page.read_text())
]
FILE = re.compile(r"<!-- (\S+/\S+) -->\s*(?:<!-- ((?!\S+ -->).*?) -->|```\w+\n((?s:.*?))```)?")


def blocks(text, language):
    return [textwrap.dedent(block) for block in re.findall(rf"```{language}\n(.*?) *```", text, re.S)]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    text = page.read_text("utf-8")
    shutil.copytree(ROOT / "prompts", tmp_path / "prompts")
    monkeypatch.chdir(tmp_path)
    for name, comment, block in FILE.findall(text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(comment or block, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    for command, shown in re.findall(
        r"^\$ prompted-agent (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(text, "console")), re.M
    ):
        main(shlex.split(command))
        pattern = re.escape(shown.rstrip() + "\n").replace(re.escape("...\n"), "(?s:.*)")
        output = capsys.readouterr().out.rstrip() + "\n"
        assert re.fullmatch(pattern, output), output
    if code := "\n".join(blocks(text, "python")):
        stack = new_stack()
        exec(
            compile(code, page.name, "exec"),
            {"__name__": "example", "stack": stack, "function": new_function(stack)},
        )
        result = Synthesized(stack)
        assert set(result.warnings) <= {"deploy-time-value"}
        # Each Lambda function of the CDK's repeats its dependency on its role.
        assert [line for line in lint(result.template) if not re.match(r"\[W3005.*Role", line)] == []


def test_the_rules_page_is_current():
    assert runpy.run_path(ROOT / "docs/generate_rules.py")["page"]() == (ROOT / "docs/rules.md").read_text(
        "utf-8"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / (target or page.name)).read_text("utf-8")
        headings = [
            re.sub(r"[^\w -]", "", line).strip().lower().replace(" ", "-")
            for line in re.findall("^#+(.*)", text, re.M)
        ]
        assert not anchor or anchor in headings or f'id="{anchor}"' in text, f"{target}#{anchor}"

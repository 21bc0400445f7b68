"""Runs the manual's examples as they stand. Pages that need a server or a repository run beside those.

A block below a line that holds only `a/path`: is that file. A page's other Python blocks are one program.
A command must exit with 0, unless `echo $?` follows it. In its output, `...` stands for any lines.
"""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT, read_page
from runtime_support import chat_stream, read_chat
from synthesis import lint, synthesize_file

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*/*.md"))]
ELSEWHERE = (
    "README",
    "runtime",
    "back-ends",
    "local-runs",
    "cases",
    "recordings",
    "coverage",
    "serve",
    "traces",
    "langchain",
    "importing",
    "diff",
)
WITH_EXAMPLES = [
    page
    for page in PAGES
    if page.stem not in ELSEWHERE and re.search("```(python|console)", page.read_text())
]
OLLAMA = "http://127.0.0.1:11434"
HARMLESS = {"local-target"}
BLOCK = re.compile(r"(?:^`([\w./-]+)`:\n\n)?^( *)```(\w+)\n(.*?)^ *```", re.S | re.M)


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name in ("prompts", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def run_commands(block):
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*?)(?:\$ echo \$\?\n(\d)\n|(?=\$ )|\Z)", block, re.M)
    assert steps
    for command, shown, status in steps:
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        assert done.returncode == int(status or 0), done.stdout + done.stderr
        pattern = re.escape(shown.rstrip() + "\n").replace(re.escape("...\n"), "(?s:.*)")
        assert re.fullmatch(pattern, done.stdout.rstrip() + "\n"), done.stdout


def synthesize(code):
    """Each stack's template and messages."""
    Path("example.py").write_text(code, "utf-8")
    if not re.search(r"from_asset|from company", code):
        return synthesize_file("example.py")
    # These need a process of their own: Node and Python look in the directory that they started in.
    program = "import json, synthesis; print(json.dumps(synthesis.synthesize_file('example.py')))"
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def run_page(page, url=None):
    blocks = [
        (path, language, re.sub(f"(?m)^{indent}", "", block))
        for path, indent, language, block in BLOCK.findall(page.read_text("utf-8"))
    ]
    code = [block for path, language, block in blocks if language == "python" and not path]
    stacks = []
    for path, language, block in blocks:
        if path:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(block, "utf-8")
        elif language == "console":
            run_commands(block.replace(OLLAMA, url or OLLAMA))
        elif [block] == code[-1:]:
            stacks = synthesize("\n".join(code))
    return stacks


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run(page):
    for template, messages in run_page(page):
        assert set(re.findall(r"\[ack: prompted-agent:([\w-]+)\]", str(messages))) <= HARMLESS
        if "AWS::Bedrock" in str(template):
            # The CDK repeats a function's dependency on its role, and a policy's on its engine.
            assert [line for line in lint(template) if not re.match(r"\[W3005.*(Role|Engine)", line)] == []


@pytest.mark.usefixtures("checkout")
def test_the_readmes_case_shows_the_effect_of_its_template(server):
    def obey(request):
        return chat_stream("<answer>No" if "only yes or no" in read_chat(request)[0][1] else "We are closed.")

    server.queue(obey, obey)
    run_page(ROOT / "README.md", server.url)
    app = Path("app.py").read_text()
    [(template, messages)] = synthesize(app)
    assert ("only yes or no" in str(template), "prompted-agent:" in str(messages)) == (True, False)

    Path("prompts/desk/ORCHESTRATION.json").unlink()
    run_commands(f"$ prompted-agent test prompts/desk --base-url {server.url} --model m\n...\n$ echo $?\n1\n")
    Path("prompts/desk/agent.toml").write_text('target = "harness"')
    [(template, _)] = synthesize(app.replace("PromptedAgent", "PromptedHarness"))
    [made] = (each for each in template["Resources"].values() if each["Type"].endswith("::Harness"))
    assert "closed on Sundays" in str(made)


@pytest.mark.usefixtures("checkout")
def test_the_example_of_coverage(server):
    def obey(request):
        return chat_stream("<answer>" + ("4 euros" if "4 euros" in read_chat(request)[0][1] else "Nothing"))

    server.queue(*[obey] * 9)
    run_page(ROOT / "docs/test/coverage.md", server.url)


@pytest.mark.parametrize("name", ["rules.md", "options.md", "reference.md"])
def test_a_generated_page_is_current(name):
    write = runpy.run_path(ROOT / "docs/generate.py")["PAGES"][name]
    assert write() == read_page(name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        text = (page.parent / (target or page.name)).read_text("utf-8")
        headings = [
            re.sub(r"[^\w -]", "", line).strip().lower().replace(" ", "-")
            for line in re.findall("^#+(.*)", text, re.M)
        ]
        assert not anchor or anchor in headings or f'id="{anchor}"' in text, f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/[\w-]+/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert linked == {page.name for page in PAGES[2:]}

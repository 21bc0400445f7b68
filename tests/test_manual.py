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

from helpers import ROOT
from synthesis import lint

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ELSEWHERE = (
    "runtime",
    "back-ends",
    "local-runs",
    "cases",
    "recordings",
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
HARMLESS = {"deploy-time-value", "local-target"}
BLOCK = re.compile(r"(?:^`([\w./-]+)`:\n\n)?^( *)```(\w+)\n(.*?)^ *```", re.S | re.M)

# In a process of its own, since Node keeps the working directory that it started in.
SYNTHESIZE = """
import json, runpy
from aws_cdk import App, Stack
names = runpy.run_path("example.py")
apps = {each.node.root for each in names.values() if isinstance(each, App | Stack)}
stacks = [stack for app in apps for stack in app.synth().stacks_recursively]
print(json.dumps([(s.template, [str(message.entry.data) for message in s.messages]) for s in stacks]))
"""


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
    done = subprocess.run([sys.executable, "-c", SYNTHESIZE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def run_page(page):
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
            run_commands(block)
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
def test_the_readmes_app_serves_a_new_account_with_one_word_changed():
    run_page(ROOT / "README.md")
    shutil.rmtree("prompts/desk/ORCHESTRATION")
    for word, kind in (("PromptedAgent", "Bedrock::Agent"), ("PromptedHarness", "BedrockAgentCore::Harness")):
        [(template, _)] = synthesize(Path("app.py").read_text().replace("PromptedAgent", word))
        [made] = (each for each in template["Resources"].values() if each["Type"] == f"AWS::{kind}")
        assert "closed on Sundays" in str(made)


@pytest.mark.parametrize("name", ["rules.md", "reference.md"])
def test_a_generated_page_is_current(name):
    write = runpy.run_path(ROOT / "docs/generate.py")["PAGES"][name]
    assert write() == (ROOT / "docs" / name).read_text("utf-8")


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
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8")))
    assert linked == {page.name for page in PAGES[1:]}

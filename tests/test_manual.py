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
import yaml
from aws_cdk import App

from helpers import NOVA, ROOT, read_page, template
from prompted_agent.local import LocalAgent
from runtime_support import chat_stream, converse_reply, read_chat, read_converse
from synthesis import Synthesized, lint, synthesize_file

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*/*.md"))]
ELSEWHERE = (
    "README",
    "advanced-prompts",
    "complaint-to-release",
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
    for made, messages in run_page(page):
        assert set(re.findall(r"\[ack: prompted-agent:([\w-]+)\]", str(messages))) <= HARMLESS
        if "AWS::Bedrock" in str(made):
            # The CDK repeats a function's dependency on its role, and a policy's on its engine.
            assert [line for line in lint(made) if not re.match(r"\[W3005.*(Role|Engine)", line)] == []


@pytest.mark.usefixtures("checkout")
def test_the_readme_shows_the_real_example_and_what_it_becomes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    blocks = {
        language: (path, block) for path, _, language, block in BLOCK.findall(PAGES[0].read_text("utf-8"))
    }
    assert blocks["json"][1] == (ROOT / blocks["json"][0]).read_text("utf-8")
    [(shown, messages)] = run_page(PAGES[0])
    assert "prompted-agent:" not in str(messages)
    monkeypatch.chdir(ROOT)
    for whole in (shown, Synthesized(runpy.run_path("app.py")["examples_stack"](App(), "agent")).template):
        own = (each for name, each in whole["Resources"].items() if name.startswith("Desk"))
        [made] = (each["Properties"] for each in own if each["Type"] == "AWS::Bedrock::Agent")
        assert yaml.safe_load(blocks["yaml"][1]).items() <= made.items()


@pytest.mark.usefixtures("checkout")
def test_from_the_consoles_template_to_an_override():
    text = template()
    step = {"promptType": "ORCHESTRATION", "promptCreationMode": "DEFAULT", "basePromptTemplate": text}
    agent = {
        "agentName": "a",
        "foundationModel": NOVA,
        "promptOverrideConfiguration": {"promptConfigurations": [step]},
    }
    Path("agent.json").write_text(json.dumps({"agent": agent}))
    [(made, _)] = run_page(ROOT / "docs/start/advanced-prompts.md")
    [agent] = (
        each["Properties"] for each in made["Resources"].values() if each["Type"] == "AWS::Bedrock::Agent"
    )
    [step] = agent["PromptOverrideConfiguration"]["PromptConfigurations"]
    assert (json.loads(step["BasePromptTemplate"]), step["InferenceConfiguration"]["Temperature"]) == (
        json.loads(text),
        0,
    )


@pytest.mark.usefixtures("checkout")
def test_from_a_complaint_to_a_release(server):
    def obey(request):
        system, said = request.body["system"][0]["text"], read_converse(request)[-1][1]
        if "rubric" in system:
            verdict = "pass" if "closed" in json.loads(said)["answer"] else "fail"
            return converse_reply(json.dumps({"reason": "So.", "verdict": verdict}))
        return converse_reply("9, dimanche, " + ("closed" if "holidays" in system else "open"))

    server.queue(*[obey] * 40)
    with LocalAgent("prompts/desk") as agent:
        for number, question in enumerate(("Hello", "Are you open on New Year's Day?"), 1):
            Path(f"turn-{number}.json").write_text(agent.ask(question, session="chat").trace.to_json())
    for command in (
        "init -qb main",
        "add prompts",
        "-c user.name=t -c user.email=t@example.com commit -qm one",
    ):
        subprocess.run(["git", *command.split()], check=True)
    run_page(ROOT / "docs/start/complaint-to-release.md")
    assert "3 passed" in Path("verdicts.md").read_text()
    assert "+ 2 | It is also closed on public holidays." in Path("changes.md").read_text()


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

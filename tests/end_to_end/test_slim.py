"""prompted-agent-slim, with only the dependencies that it declares, and no Node."""

import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from end_to_end.installing import commit_all, copy_source, install, run
from end_to_end.processes import running
from helpers import ROOT
from runtime_support import chat_completion

WHOLE, SLIM = (
    tomllib.loads((ROOT / each / "pyproject.toml").read_text())["project"] for each in ("", "slim")
)
CLIENTS = """
import asyncio
from prompted_agent.runtime import AgentClient, AsyncAgentClient
from prompted_agent.testing import ScriptedAgent

async def ask():
    async with AsyncAgentClient.from_env() as client:
        return await client.ask("Hi")

first = AgentClient.from_env(prompts="prompts/weather").ask("Hi", context={"user_role": "expert"})
print([answer.text for answer in (first, asyncio.run(ask()), ScriptedAgent(["c"]).ask("Hi"))])
"""


def test_it_declares_all_that_the_whole_package_does_but_the_cdk():
    kept = [
        each
        for each in WHOLE["dependencies"]
        if Requirement(each).name not in ("aws-cdk-lib", "constructs", "jsii")
    ]
    assert SLIM["dependencies"] == kept != WHOLE["dependencies"]
    same = ("version", "requires-python", "optional-dependencies", "scripts")
    assert [SLIM[key] for key in same] == [WHOLE[key] for key in same]


@pytest.fixture(scope="module")
def slim_wheel(tmp_path_factory):
    """By way of its sdist."""
    source = copy_source(tmp_path_factory.mktemp("slim"))
    (source / "constructs/prompted_agent/__pycache__").mkdir()
    (source / "constructs/prompted_agent/__pycache__/old.pyc").touch()
    run(sys.executable, "-m", "build", "--no-isolation", source / "slim")
    return next(source.glob("slim/dist/*.whl"))


def test_its_wheel_has_the_same_files(slim_wheel, wheel):
    def read(path):
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist() if ".dist-info/" not in name}

    assert read(slim_wheel) == read(wheel)


def link_with_dependencies(requirement, site):
    """From the tests' own environment, since a test fetches nothing."""
    for entry in {file.parts[0] for file in metadata.files(requirement.name)} - {"..", "__pycache__"}:
        if not (site / entry).exists():
            (site / entry).symlink_to(Path(sysconfig.get_path("purelib"), entry))
    for needed in map(Requirement, metadata.requires(requirement.name) or ()):
        if not needed.marker or any(
            needed.marker.evaluate({"extra": each}) for each in ("", *requirement.extras)
        ):
            link_with_dependencies(needed, site)


@pytest.fixture
def slim(tmp_path, environment):
    """Installs it with some extras. Gives the start of a command, and the options to run that with."""

    def make(source, *extras):
        install(source, site := tmp_path / "site")
        for each in (
            *SLIM["dependencies"],
            *(each for extra in extras for each in SLIM["optional-dependencies"][extra]),
        ):
            link_with_dependencies(Requirement(each), site)
        shutil.copytree(ROOT / "prompts", tmp_path / "prompts")
        return [sys.executable, "-S"], {
            "cwd": tmp_path,
            "env": environment | {"PYTHONPATH": str(site), "PATH": ""},
        }

    return make


def test_the_example_replays_and_a_construct_says_what_to_install(slim, slim_wheel, tmp_path):
    python, options = slim(slim_wheel)
    command = [*python, tmp_path / "site/bin/prompted-agent"]
    assert run(*command, "--version", **options) == f"prompted-agent-slim {SLIM['version']}\n"
    assert "0 errors, 0 warnings" in run(*command, "check", "prompts", **options)
    assert "\n2 passed, 0 failed" in run(*command, "test", "prompts/desk", "--replay", **options)
    assert "Nothing says where" in run(*command, "init", "shop", "--app", "--template", **options)
    for name in ("PromptedAgent", "PromptedHarness"):
        done = subprocess.run(
            [*python, "-c", f"from prompted_agent import {name}"], capture_output=True, text=True, **options
        )
        assert done.stderr.splitlines()[-1].startswith(
            f"ModuleNotFoundError: {name} needs the AWS CDK, which"
        )
        assert "install prompted-agent: from" in done.stderr


@pytest.mark.parametrize("target", ["agent", "harness"])
def test_both_clients_talk_to_serve(slim, slim_wheel, server, target):
    python, options = slim(slim_wheel, "async", "serve")
    serve = ["serve", "prompts/weather", "--port", "0", "--target", target, "--base-url", server.url]
    server.queue(chat_completion("a"), chat_completion("b"))
    with running(
        [*python, "-m", "prompted_agent", *serve], stdout=subprocess.PIPE, text=True, **options
    ) as served:
        lines = [served.stdout.readline().strip() for _ in range(2 + (target == "harness"))]
        options["env"] |= dict(line.split("=") for line in lines)
        assert run(*python, "-c", CLIENTS, **options) == "['a', 'b', 'c']\n"


def test_it_installs_from_a_git_url_and_gives_a_new_app_the_whole_package(slim, source, tmp_path):
    commit = commit_all(source)
    python, options = slim(f"git+{source.as_uri()}#subdirectory=slim")
    run(*python, "-m", "prompted_agent", "init", "app", "--app", **options)
    first = (tmp_path / "app/requirements.txt").read_text().splitlines()[0]
    assert first == f"prompted-agent[local] @ git+{source.as_uri()}@{commit}"

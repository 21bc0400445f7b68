"""The run-time side as a Lambda function has it: a layer, an environment, and little else."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from prompted_agent import runtime
from prompted_agent.runtime import AgentClient, ConfigurationError
from runtime_support import Agents, Harness

BUNDLE = {"system": ["Serve ", 0, "."], "variants": {"role": {"expert": ["Cite ", 1]}}}


@pytest.fixture
def connected(server, folder, monkeypatch):
    monkeypatch.syspath_prepend(folder({"prompted_agent_bundles/abc.json": json.dumps(BUNDLE)}))
    for kind, value in {
        "ARN": Harness.arn,
        "BUNDLE": "abc",
        "SLOT0": "{shop}",
        "SLOT1": "the-bucket",
    }.items():
        monkeypatch.setenv(f"PROMPTED_AGENT_{kind}_HELP_DESK", value)


def test_from_env_fills_the_slots(server, connected, monkeypatch, boto_session):
    monkeypatch.setenv("PROMPTED_AGENT_ARN", Agents.arn)
    server.queue(Harness.says("Hi"), Agents.says("Hi"))
    for name in ("help-desk", None):
        AgentClient.from_env(name, boto_session=boto_session).ask("Hi", context={"role": "expert"})
    assert Harness.prompt(server.requests[0]) == "Serve {shop}.\n\nCite the-bucket"
    assert Agents.prompt(server.requests[1]) is None


def test_from_env_says_what_is_missing(connected, monkeypatch):
    with pytest.raises(ConfigurationError, match=r"PROMPTED_AGENT_ARN is not set.*ARN_HELP_DESK"):
        AgentClient.from_env()
    monkeypatch.delenv("PROMPTED_AGENT_SLOT1_HELP_DESK")
    with pytest.raises(ConfigurationError, match="SLOT1_HELP_DESK is not set"):
        AgentClient.from_env("help-desk")
    monkeypatch.setenv("PROMPTED_AGENT_BUNDLE_HELP_DESK", "gone")
    with pytest.raises(ConfigurationError, match="Keep the layer"):
        AgentClient.from_env("help-desk")


def test_an_old_boto3_is_named(server, monkeypatch):
    import boto3

    monkeypatch.setattr("botocore.loaders.Loader.list_available_services", lambda self, type_name: ["s3"])
    with pytest.raises(ConfigurationError, match="has no invoke_harness"):
        AgentClient(Harness.arn, boto_session=boto3.Session())


def test_the_layer_needs_only_the_standard_library(tmp_path):
    source = Path(runtime.__file__).parent
    shutil.copytree(source, tmp_path / "prompted_agent/runtime")
    shutil.copy(source.parent / "__init__.py", tmp_path / "prompted_agent")
    script = f"""
from prompted_agent.runtime import *
def double(n: int): return 2 * n
print(tool_handler(double)({{"function": "double", "parameters": [{{"name": "n", "value": "21"}}]}}, None))
for options in {{}}, {{"prompts": "folder"}}:
    try: AgentClient({Agents.arn!r}, **options)
    except ConfigurationError as error: print(error)
"""
    command = [sys.executable, "-S", "-E", "-c", script]
    reply, no_boto3, no_reader = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert "'body': '42'" in reply
    assert "pip install boto3" in no_boto3
    assert "from_env" in no_reader

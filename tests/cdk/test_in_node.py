"""The part of the library that runs in Node: that it builds what Python would, and fails loudly."""

import json
import os
import subprocess
import sys
from importlib.resources import files

import pytest
from aws_cdk import Duration, Fn
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from constructs import Construct

from helpers import agent_files
from prompted_agent import LambdaTools, Memory
from prompted_agent.cdk.agents import _resources
from synthesis import Synthesized, get_weather, new_function, new_stack

OPTIONS = {
    "none": lambda stack: {},
    "a name": lambda stack: {"agent_name": "shop"},
    "a name that is a token": lambda stack: {"agent_name": Fn.import_value("Name")},
    "many": lambda stack: {
        "tools": [LambdaTools(new_function(stack), functions=[get_weather])],
        "guardrail": "abcdef123456",
        "guardrail_version": Fn.import_value("Version"),
        "memory": Memory(),
        "encryption_key": kms.Key(stack, "Key"),
        "idle_session_ttl": Duration.minutes(5),
        "test_alias_tags": {"Cost centre": "7"},
    },
}


@pytest.mark.parametrize(
    ("id", "options"),
    [
        *(("Agent", each) for each in OPTIONS),
        *((id, "none") for id in ("Default", "顧客", "a--b__c", "Long" * 30)),
    ],
)
def test_both_ways_of_building_give_one_template(agent, monkeypatch, id, options):
    def synthesize():
        stack = new_stack()
        made = agent(id=id, scope=Construct(stack, "Team"), **OPTIONS[options](stack))
        made.add_alias("beta")
        return json.dumps(Synthesized(stack).template), [each.node.path for each in made.node.find_all()]

    at_once = synthesize()
    monkeypatch.setattr(_resources, "_create_at_once", lambda order: _resources._create_in_steps(order, None))
    assert synthesize() == at_once


@pytest.mark.parametrize("is_role_given", [False, True])
def test_the_resources_are_the_cdks_own(agent, stack, is_role_given):
    principal = iam.ServicePrincipal("bedrock.amazonaws.com")
    made = agent(role=iam.Role(stack, "Role", assumed_by=principal) if is_role_given else None)
    parts = made.cfn_agent, made.role, made.node.find_child("Policy"), made.alias.cfn_alias
    assert list(map(type, parts)) == [bedrock.CfnAgent, iam.Role, iam.Policy, bedrock.CfnAgentAlias]
    assert all(any(part is each for each in stack.node.find_all()) for part in parts)
    tree = json.loads((Synthesized(stack).directory / "tree.json").read_text())["tree"]
    resource = tree["children"]["Shop"]["children"]["Agent"]["children"]["Resource"]
    assert resource["constructInfo"]["fqn"] == "aws-cdk-lib.aws_bedrock.CfnAgent"


def test_it_loads_without_jsiis_cache_and_leaves_no_file(folder, tmp_path):
    program = """
import sys
from aws_cdk import App, Stack
from prompted_agent import PromptedAgent
app = App(outdir=sys.argv[2])
PromptedAgent(Stack(app, "Shop"), "Agent", prompts=sys.argv[1])
print(len(app.synth().get_stack_by_name("Shop").template["Resources"]))
"""
    (scratch := tmp_path / "scratch").mkdir()
    settings = {"JSII_RUNTIME_PACKAGE_CACHE": "disabled", "TMPDIR": str(scratch)}
    command = [sys.executable, "-c", program, folder(agent_files(), "Agent"), tmp_path / "out"]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "4\n"), done.stderr
    assert list(scratch.rglob("package.tar")) == []


@pytest.mark.parametrize(
    ("name", "problem"),
    [("cfnProperties", "Shop/Agent/Resource cannot be read"), ("preparing", "which pass resolves it")],
)
def test_a_cdk_that_lacks_what_it_reads_fails_the_synthesis(folder, tmp_path, name, problem):
    """The helper asks under another name, as it would if the CDK had renamed the member."""
    source = files("prompted_agent.cdk").joinpath("_internals.js").read_text()
    assert source.count(f".{name}") == 1
    (tmp_path / "_internals.js").write_text(source.replace(f".{name}", ".renamed"))
    program = """
import sys
from pathlib import Path
from aws_cdk import App, Stack
from prompted_agent import PromptedAgent
from prompted_agent.cdk import _in_node
_in_node.files = lambda package: Path(sys.argv[2])
app = App(outdir=sys.argv[2] + "/out")
PromptedAgent(Stack(app, "Shop"), "Agent", prompts=sys.argv[1])
app.synth()
"""
    command = [sys.executable, "-c", program, folder(agent_files(), "Agent"), tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    last = done.stderr.strip().splitlines()
    assert done.returncode == 1
    assert any(
        problem in line and "pin aws-cdk-lib" in line for line in last if line.startswith("RuntimeError")
    )

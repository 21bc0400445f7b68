"""app.py's stack on both services: snapshots, cfn-lint and cdk-nag."""

import difflib
import json
import re
import runpy

import pytest
from aws_cdk import App, CfnParameter
from cdk_nag import AwsSolutionsChecks

from helpers import INSTRUCTION, ROOT
from prompted_agent import LambdaTools, PromptedAgent, PromptedHarness
from prompted_agent.testing import readable_template
from synthesis import Synthesized, get_weather, lint, list_retained_types, new_function, new_stack


@pytest.fixture(params=["agent", "harness"])
def examples(request, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT)
    return runpy.run_path("app.py")["examples_stack"](App(), request.param)


def test_snapshot(examples, snapshot):
    assert readable_template(examples) == snapshot


@pytest.mark.parametrize("service", ["agent", "harness"])
def test_the_example_can_be_gated(service, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.syspath_prepend(ROOT)
    stack = runpy.run_path("app.py")["examples_stack"](App(context={"gate": "true"}), service)
    result = Synthesized(stack)
    assert result.id_of("PromptedAgentGate").startswith("Keywords")
    assert list_retained_types(result.template) == {"AWS::Logs::LogGroup"}


def test_the_examples_are_clean(examples):
    result = Synthesized(examples)
    # The CDK's functions and state machines repeat the dependency on their roles.
    remarks = [line for line in lint(result.template) if not re.match(r"\[W3005.*Role", line)]
    assert (result.messages, remarks) == ([], [])


def nagged(app):
    report = AwsSolutionsChecks(app).validate_scope(app)
    return {
        resource.construct_path.split("/")[1]
        for found in report.violations
        for resource in found.violating_resources
    }


def test_cdk_nag_finds_nothing_in_what_we_make(examples):
    # The example's own function has the CDK's managed policy, which shows that the pack ran.
    assert nagged(examples.node.root) == {"Orders"}


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
@pytest.mark.parametrize("region", [None, "us-east-1"])
def test_only_our_own_wildcards_are_acknowledged(agent, kind, region):
    from aws_cdk.aws_iam import PolicyStatement

    stack = new_stack(region)
    agent(scope=stack, kind=kind, code_interpreter=True, model=CfnParameter(stack, "Model").value_as_string)
    wide = PolicyStatement(actions=["s3:GetObject"], resources=["arn:aws:s3:::*"])
    agent(scope=stack, kind=kind, id="Wide").add_to_role_policy(wide)
    assert nagged(stack.node.root) == {"Wide"}


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
@pytest.mark.parametrize("file", ["instruction.md.j2", "ORCHESTRATION/prefix.md.j2"])
def test_a_one_word_edit_is_a_one_line_diff(agent, kind, file):
    def lines(word):
        stack = new_stack()
        files = {file: f"{INSTRUCTION}\n{word} {{{{ shop }}}}\nEnd"}
        tools = [LambdaTools(new_function(stack), functions=[get_weather])]
        made = agent(
            files,
            scope=stack,
            kind=kind,
            tools=tools,
            variables={"shop": CfnParameter(stack, "Name").value_as_string},
        )
        made.connect(new_function(stack, "Caller"))
        return json.dumps(readable_template(stack), indent=1, ensure_ascii=False).splitlines()

    changed = [line[2:].strip() for line in difflib.ndiff(lines("許可"), lines("拒否")) if line[0] in "+-"]
    assert changed == ['"許可 ${Name}",', '"拒否 ${Name}",']

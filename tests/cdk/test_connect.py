"""The synthesized layer and environment, run as Lambda would run them."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from aws_cdk import App, CfnParameter, Duration, NestedStack, Stage
from aws_cdk import aws_lambda as lambda_

from helpers import INSTRUCTION, ROOT
from prompted_agent import Collaborator, LambdaTools, PromptedAgent, PromptedHarness, PromptError, Step
from runtime_support import Agents, Harness, Server
from synthesis import ALIAS_ARN, FUNCTION_ARN, Synthesized, deployed, get_weather, new_function, new_stack


def run_in_lambda(result, script, *paths, **environment):
    layer = result.asset(result.one("LayerVersion")["Content"]["S3Key"]) / "python"
    search_path = os.pathsep.join(map(str, [layer, *paths]))
    keys = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
    command = [sys.executable, "-S", "-B", "-c", script]
    return subprocess.check_output(
        command, env={**keys, **environment, "PYTHONPATH": search_path}, cwd=layer, text=True
    )


@pytest.fixture
def only_boto3(tmp_path):
    (tmp_path / "site").mkdir()
    for name in ("boto3", "botocore", "s3transfer", "jmespath", "dateutil", "urllib3", "six"):
        if (found := find_spec(name)) is None:
            continue  # only older releases of dateutil need six
        file = Path(found.origin)
        target = file.parent if file.name == "__init__.py" else file
        (tmp_path / "site" / target.name).symlink_to(target)
    return tmp_path / "site"


def test_the_examples_tool_runs_on_the_layer_and_the_standard_library(agent, stack):
    agent(tools=[LambdaTools(new_function(stack), functions=[get_weather])])
    event = {
        "actionGroup": "g",
        "function": "order_status",
        "parameters": [{"name": "order_id", "value": "A-1001"}],
    }
    script = f"import json, orders; print(json.dumps(orders.handler({event!r}, None)))"
    reply = json.loads(run_in_lambda(Synthesized(stack), script, ROOT / "examples/support_tools"))
    assert reply["response"]["functionResponse"]["responseBody"]["TEXT"]["body"] == "shipped"


def test_from_env_is_all_that_a_function_needs_for_two_agents(agent, stack, only_boto3):
    function = new_function(stack)
    files = {
        "instruction.md.j2": INSTRUCTION + " At {{ shop }}.",
        "variants/role/expert.md.j2": 'Cite "{{ shop }}".',
    }
    variables = {"shop": CfnParameter(stack, "Shop").value_as_string}
    agent(files, variables=variables).connect(function)
    agent(files, variables=variables, id="New", kind=PromptedHarness).connect(function, name="new")
    result = Synthesized(stack)
    endpoint = Harness.arn.partition("/harness-endpoint")[0] + "/harness-endpoint/live"
    values = {
        "Shop": 'Oslo "S"',
        f"{result.id_of('AgentAlias')}.AgentAliasArn": Agents.arn,
        f"{result.id_of('HarnessEndpoint')}.Arn": endpoint,
    }
    environment = {
        key: deployed(value, **values)
        for key, value in result.one("Function")["Environment"]["Variables"].items()
    }
    script = """
from prompted_agent.runtime import AgentClient
for name in None, "new":
    print(AgentClient.from_env(name).ask("Hi", context={"role": "expert"}).text)
"""
    with Server() as server:
        server.queue(Agents.says("One"), Harness.says("Two"))
        assert run_in_lambda(result, script, only_boto3, **environment, **server.environment).split() == [
            "One",
            "Two",
        ]
    assert Agents.prompt(server.requests[0]).endswith('Cite "Oslo "S"".')
    assert Harness.prompt(server.requests[1]) == f'{INSTRUCTION} At Oslo "S".\n\nCite "Oslo "S"".'
    assert server.requests[1].query["qualifier"] == "live"
    assert len(result.one("Function")["Layers"]) == 1
    assert {"bedrock:InvokeAgent", "bedrock-agentcore:InvokeHarness"} <= set(
        result.grants("FnServiceRoleDefaultPolicy")
    )


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
@pytest.mark.parametrize("call", ["connect", "grant_invoke"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_tool_that_calls_its_own_agent_is_a_named_cycle(agent, stack, kind, call, order):
    made, function = agent(kind=kind), new_function(stack)
    first, second = [
        lambda: made.add_tools(LambdaTools(function, functions=[get_weather])),
        lambda: getattr(made, call)(function),
    ][::order]
    first()
    with pytest.raises(PromptError, match=r"Shop/Agent -> its tool Shop/Fn -> .* -> Shop/Agent"):
        second()


def test_cycles_through_a_parser_a_shared_role_and_a_collaborator(agent, stack):
    function = new_function(stack)
    clerk = agent(
        settings='strategy = "react"',
        id="Clerk",
        parser=function,
        steps={"ORCHESTRATION": Step(custom_parser=True)},
    )
    supervisor = agent(collaborators=[Collaborator(clerk, "Filing.")])
    with pytest.raises(PromptError, match="its collaborator Shop/Clerk -> its parser Shop/Fn"):
        supervisor.grant_invoke(new_function(stack, "Sibling", role=function.role))


def test_the_layer_is_staged_in_a_nested_stack_of_a_stage_with_current_flags(agent):
    flags = ("core:aspectStabilization", "aws-lambda:recognizeLayerVersion", "aws-iam:minimizePolicies")
    app = App(context={f"@aws-cdk/{flag}": True for flag in flags})
    parent = new_stack(app=Stage(app, "Prod"))
    inner = NestedStack(parent, "Inner")
    made = agent(scope=inner, tools=[LambdaTools(new_function(parent), functions=[get_weather])])
    caller = new_function(inner, "Caller")
    caller.add_alias("prod")
    made.connect(caller)
    texts = [file.read_text() for file in Path(app.synth().directory).rglob("*.template.json")]
    assert [len(re.findall(r'"S3Key": "[0-9a-f]{64}.zip"', text)) for text in texts] == [1, 1]
    assert re.search("prompted-agent [0-9a-f]{32}", "".join(texts))


def test_two_agents_need_two_names(agent, stack):
    function = new_function(stack)
    PromptedAgent.from_alias_arn(stack, "Theirs", ALIAS_ARN).connect(function)
    with pytest.raises(PromptError, match="Pass name="):
        agent().connect(function)


def test_the_environment_has_a_limit(agent, stack):
    with pytest.raises(PromptError, match="4,096"):
        agent().connect(new_function(stack, environment={"BIG": "x" * 4090}))


def test_where_no_layer_can_go_connect_says_what_to_do(agent, stack):
    made = agent({"variants/role/a.md": "Be brief."})
    made.connect(lambda_.Function.from_function_arn(stack, "Theirs", FUNCTION_ARN))
    made.connect(new_function(stack, runtime=lambda_.Runtime.NODEJS_22_X, timeout=Duration.minutes(1)))
    result = Synthesized(stack)
    assert result.warnings == ["connection", "connection"]
    assert "set PROMPTED_AGENT_ARN" in result.messages[0]
    assert list(result.one("Function")["Environment"]["Variables"]) == ["PROMPTED_AGENT_ARN"]


def test_an_edit_to_a_variant_cuts_a_new_version_of_the_function(agent):
    def version(text):
        stack = new_stack()
        function = new_function(stack)
        function.add_alias("prod")
        agent({"variants/role/a.md": text}, scope=stack).connect(function)
        return Synthesized(stack).id_of("Version")

    assert version("One.") == version("One.") != version("Two.")


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
def test_a_function_has_one_layer_with_only_the_prompts_that_it_is_connected_to(agent, stack, kind):
    tool, both, one = (new_function(stack, id, timeout=Duration.minutes(1)) for id in ("Tool", "Both", "One"))
    tools = [LambdaTools(each, functions=[get_weather], name=each.node.id) for each in (tool, both)]
    agent(id="Other", kind=kind, tools=tools[:1]), agent(id="Third", kind=kind, tools=tools[1:])
    salaries, orders = (agent({"variants/a/b.md": id}, id=id, kind=kind) for id in ("Salaries", "Orders"))
    salaries.connect(both, "salaries")
    orders.connect(both)
    orders.connect(one)
    result, held = Synthesized(stack), {}
    for function in (tool, both, one):
        id = stack.resolve(function.node.default_child.logical_id)
        [layer] = result.resources[id]["Properties"]["Layers"]
        content = result.asset(result.resources[layer["Ref"]]["Properties"]["Content"]["S3Key"])
        assert (content / "python/prompted_agent/runtime/__init__.py").is_file()
        bundles = (json.loads(file.read_bytes()) for file in content.glob("python/prompted_agent_bundles/*"))
        held[function.node.id] = sorted(each["variants"]["a"]["b"][0] for each in bundles)
    assert held == {"Tool": [], "Both": ["Orders", "Salaries"], "One": ["Orders"]}

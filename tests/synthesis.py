"""Real CDK synthesis, with short ways to look at the result."""

import json
import os
import re
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from aws_cdk import App, Environment, Stack
from aws_cdk import aws_lambda as lambda_

ACCOUNT = "123456789012"
ALIAS_ARN = f"arn:aws:bedrock:us-east-1:{ACCOUNT}:agent-alias/AGENT12345/ALIAS12345"
FUNCTION_ARN = f"arn:aws:lambda:us-east-1:{ACCOUNT}:function:theirs"


def new_stack(region=None, name="Shop", app=None):
    return Stack(app or App(), name, env=Environment(account=ACCOUNT, region=region) if region else None)


def new_function(stack, id="Fn", runtime=None, **options):
    code = lambda_.Code.from_inline("pass")
    runtime = runtime or lambda_.Runtime.PYTHON_3_13
    return lambda_.Function(stack, id, runtime=runtime, handler="index.handler", code=code, **options)


def get_weather(city: str) -> str:
    """Report the weather.

    Args:
        city: The city.
    """
    return f"Rain in {city}"


class Synthesized:
    def __init__(self, stack):
        assembly = stack.node.root.synth(force=True)
        artifact = assembly.get_stack_artifact(stack.artifact_id)
        self.directory = Path(assembly.directory)
        self.template = json.loads(Path(artifact.template_full_path).read_text("utf-8"))
        self.resources = self.template["Resources"]
        said = [(message.level.name == "INFO", str(message.entry.data)) for message in artifact.messages]
        self.messages = [text for is_info, text in said if not is_info]
        self.infos = [text for is_info, text in said if is_info]
        self.warnings = sorted(re.findall(r"\[ack: prompted-agent:([\w-]+)\]", " ".join(self.messages)))

    def all(self, kind):
        """The properties of each resource whose type ends in `kind`."""
        return [r["Properties"] for r in self.resources.values() if r["Type"].endswith(f"::{kind}")]

    def one(self, kind):
        [properties] = self.all(kind)
        return properties

    def id_of(self, kind):
        [id] = [id for id, resource in self.resources.items() if resource["Type"].endswith(f"::{kind}")]
        return id

    @property
    def steps(self):
        steps = self.one("Agent")["PromptOverrideConfiguration"]["PromptConfigurations"]
        return {step["PromptType"]: step for step in steps}

    def grants(self, policy="AgentPolicy"):
        """Each action that a policy allows, with its resources as text, each followed by any condition."""
        [resource] = [
            each
            for id, each in self.resources.items()
            if id.startswith(policy) and each["Type"] == "AWS::IAM::Policy"
        ]
        granted = {}
        for statement in resource["Properties"]["PolicyDocument"]["Statement"]:
            if statement["Effect"] == "Allow":
                resources = [
                    deployed(each) + conditions_of(statement) for each in listed(statement["Resource"])
                ]
                for action in listed(statement["Action"]):
                    granted.setdefault(action, []).extend(resources)
        return granted

    def asset(self, key):
        return self.directory / f"asset.{key.removesuffix('.zip')}"


def synthesize_file(path):
    """The template and the messages of each stack in a program."""
    names = runpy.run_path(path)
    apps = {each.node.root for each in names.values() if isinstance(each, App | Stack)}
    stacks = [stack for app in apps for stack in app.synth().stacks_recursively]
    return [(each.template, [str(message.entry.data) for message in each.messages]) for each in stacks]


def bundles_of(result):
    layers = (result.asset(each["Content"]["S3Key"]) for each in result.all("LayerVersion"))
    files = (file for layer in layers for file in layer.glob("python/prompted_agent_bundles/*"))
    return {file.stem: json.loads(file.read_bytes()) for file in files}


def list_retained_types(template):
    """What `cdk destroy` leaves."""
    resources = template["Resources"].values()
    return {each["Type"] for each in resources if each.get("DeletionPolicy", "Delete") != "Delete"}


def waits_for(resources, id):
    """The ids of all that CloudFormation deploys before it."""
    text = json.dumps(resources[id])
    direct = {other for other in resources if other != id and f'"{other}"' in text}
    return direct.union(*(waits_for(resources, other) for other in direct))


def conditions_of(statement):
    return "".join(
        f" if {key} {operator} {deployed(value)}"
        for operator, tests in statement.get("Condition", {}).items()
        for key, value in tests.items()
    )


def listed(value):
    return value if isinstance(value, list) else [value]


def deployed(value, **parameters):
    """What CloudFormation would make of a value. A reference that is not given shows as <Name>."""
    if not isinstance(value, dict):
        return [deployed(item, **parameters) for item in value] if isinstance(value, list) else value
    [(function, argument)] = value.items()
    argument = deployed(argument, **parameters)
    match function:
        case "Fn::Join":
            return argument[0].join(argument[1])
        case "Fn::Split":
            return argument[1].split(argument[0])
        case "Fn::Select":
            return argument[1][argument[0]]
    name = ".".join(argument) if function == "Fn::GetAtt" else argument.removeprefix("AWS::")
    return parameters.get(name, f"<{name}>")


def errors_of(stack):
    """The rules that fail the synthesis."""
    with pytest.raises(RuntimeError, match="Validation failed") as failure:
        stack.node.root.synth(force=True)
    return sorted(re.findall(r"error\[([\w-]+)\]", str(failure.value)))


def lint(template):
    """What cfn-lint says, apart from its notice that Bedrock Agents is in maintenance."""
    from cfnlint.api import lint

    return [
        str(match) for match in lint(json.dumps(template), regions=["us-east-1"]) if match.rule.id != "W3697"
    ]


_LAMBDA = """
import importlib, importlib.util, json, sys, types
paths, handler, event, tool = json.load(sys.stdin)
sys.path[:0] = paths
assert importlib.util.find_spec("prompted_agent").origin.startswith(tuple(paths[:-1]))
context = types.SimpleNamespace(
    client_context=types.SimpleNamespace(custom={"bedrockAgentCoreToolName": tool}),
    get_remaining_time_in_millis=lambda: 60_000,
)
module, _, name = handler.rpartition(".")
print(json.dumps(getattr(importlib.import_module(module), name)(event, context)))
"""


def run_in_lambda(result, function, event, tool=None):
    return json.loads(read_lambda_log(result, function, event, tool).splitlines()[-1])


def read_lambda_log(result, function, event, tool=None):
    """Calls a function's handler from its asset. -S keeps the editable install of this package out."""
    paths = [str(result.asset(function["Code"]["S3Key"])), sysconfig.get_path("purelib")]
    variables = {
        name: deployed(value) for name, value in function.get("Environment", {}).get("Variables", {}).items()
    }
    done = subprocess.run(
        [sys.executable, "-ISB", "-c", _LAMBDA],
        input=json.dumps([paths, function["Handler"], event, tool]),
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout

"""A connected function sends the prompt that is deployed, from its layer alone."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import botocore
import botocore.session
import pytest
from aws_cdk import CfnParameter, Duration, Token
from aws_cdk.aws_bedrockagentcore import CfnHarness

from helpers import INSTRUCTION, SONNET, agent_files
from prompted_agent import PromptedHarness
from runtime_support import Harness
from synthesis import Synthesized, bundles_of, new_function

VARIANT = {"variants/role/staff.md": "Be brief."}


def append_block(resource, text):
    resource.system_prompt = [
        *resource.system_prompt,
        CfnHarness.HarnessSystemContentBlockProperty(text=text),
    ]


def ask_from_the_layer(result, server, **more):
    """Runs a client in a clean interpreter that has only the layer, boto3 and the function's environment."""
    variables = result.one("Function")["Environment"]["Variables"]
    environment = {name: value if isinstance(value, str) else "SLOT" for name, value in variables.items()}
    layer = result.asset(result.one("LayerVersion")["Content"]["S3Key"]) / "python"
    path = os.pathsep.join(map(str, (layer, Path(botocore.__file__).parents[1])))
    environment = os.environ | environment | {"PROMPTED_AGENT_ARN": Harness.arn, "PYTHONPATH": path} | more
    server.queue(Harness.says("Hi"))
    script = (
        "from prompted_agent.runtime import *; print(AgentClient.from_env().ask('?', "
        "context={'role': 'staff'}).text)"
    )
    assert (
        subprocess.check_output([sys.executable, "-S", "-B", "-c", script], env=environment, text=True)
        == "Hi\n"
    )
    return Harness.prompt(server.requests[0])


@pytest.mark.parametrize(
    "edit", [append_block, lambda l1, text: l1.add_property_override("SystemPrompt.1.Text", text)]
)
@pytest.mark.parametrize("connects_first", [True, False])
def test_a_variant_adds_to_the_prompt_that_is_deployed(harness, stack, server, edit, connects_first):
    made, text = harness(VARIANT), f"Serve {CfnParameter(stack, 'Shop').value_as_string}."
    steps = [
        lambda: made.connect(new_function(stack, timeout=Duration.minutes(1))),
        lambda: edit(made.cfn_harness, text),
    ]
    for step in steps[:: 1 if connects_first else -1]:
        step()
    result = Synthesized(stack)
    assert ask_from_the_layer(result, server) == f"{INSTRUCTION}\n\nServe SLOT.\n\nBe brief."
    assert result.warnings == []


def test_a_prompt_that_synthesis_cannot_follow_is_read_from_the_service(harness, stack, server):
    made = harness(VARIANT)
    made.connect(new_function(stack, timeout=Duration.minutes(1)))
    made.cfn_harness.system_prompt = Token.as_any([{"text": "Another."}])
    server.deployed = Harness.has_versions("Another.")
    assert ask_from_the_layer(Synthesized(stack), server) == "Another.\n\nBe brief."


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_pinned_or_imported_endpoint_adds_variants_to_what_is_deployed(
    is_imported, harness, stack, server, folder
):
    if is_imported:
        endpoint = PromptedHarness.from_endpoint_arn(
            stack, "Theirs", f"{Harness.arn}/harness-endpoint/stable"
        )
    else:
        made = harness(VARIANT)
        endpoint = made.add_endpoint("stable", version=1)
        made.keep_access(model=SONNET)
    endpoint.connect(
        new_function(stack, timeout=Duration.minutes(1)), prompts=folder(agent_files(VARIANT), "v1")
    )
    result = Synthesized(stack)
    server.deployed = Harness.has_versions("With the company's base.")
    assert ask_from_the_layer(result, server) == "With the company's base.\n\nBe brief."
    assert INSTRUCTION not in str(bundles_of(result))
    rights = result.grants("FnServiceRoleDefault")
    for action in ("GetHarness", "GetHarnessEndpoint"):
        assert rights[f"bedrock-agentcore:{action}"] == rights["bedrock-agentcore:InvokeHarness"]


def test_the_layer_serves_a_boto3_that_lacks_the_call(harness, stack, server, tmp_path):
    [source] = Path(botocore.__file__).parent.glob("data/bedrock-agentcore/*/service-2.json.gz")
    model = json.loads(gzip.decompress(source.read_bytes()))
    del model["operations"]["InvokeHarness"]
    old = tmp_path / "old/bedrock-agentcore" / source.parent.name / "service-2.json"
    old.parent.mkdir(parents=True)
    old.write_text(json.dumps(model))
    harness(VARIANT).connect(new_function(stack, timeout=Duration.minutes(1)))
    assert ask_from_the_layer(Synthesized(stack), server, AWS_DATA_PATH=str(tmp_path / "old")).endswith(
        "Be brief."
    )

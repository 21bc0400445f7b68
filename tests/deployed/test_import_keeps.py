"""An agent is imported as it was: with every tool group, and with what it takes to pass."""

import tomllib
from pathlib import Path

import pytest

from helpers import INSTRUCTION, SAFETY, SONNET, template
from synthesis import FUNCTION_ARN, new_stack

MEMORY = {"MemoryConfiguration": {"EnabledMemoryTypes": ["SESSION_SUMMARY"]}}
BASES = {"KnowledgeBases": [{"KnowledgeBaseId": "BOOKS12345", "Description": "Books."}]}


def agent(*others, **properties):
    own = {"AgentName": "desk", "FoundationModel": SONNET, "Instruction": INSTRUCTION, **properties}
    resources = {"Desk": {"Type": "AWS::Bedrock::Agent", "Properties": own}}
    return {"Resources": resources | {f"Other{number}": each for number, each in enumerate(others)}}


def harness(**properties):
    own = {
        "HarnessName": "desk",
        "Model": {"BedrockModelConfig": {"ModelId": SONNET}},
        "SystemPrompt": [{"Text": INSTRUCTION}],
    }
    return {"Resources": {"Desk": {"Type": "AWS::BedrockAgentCore::Harness", "Properties": own | properties}}}


def overridden(text):
    step = {"PromptType": "ORCHESTRATION", "PromptCreationMode": "OVERRIDDEN", "BasePromptTemplate": text}
    return {"PromptOverrideConfiguration": {"PromptConfigurations": [step]}}


def group(**properties):
    return {"ActionGroups": [{"ActionGroupName": "orders", **properties}]}


@pytest.mark.parametrize("bucket", ["schemas", {"Ref": "AWS::AccountId"}])
def test_a_group_whose_schema_is_in_s3_is_kept(adopt, save, bucket):
    schema = {"S3": {"S3BucketName": bucket, "S3ObjectKey": "v1/orders.yaml"}}
    result, code = adopt(save(agent(**group(ActionGroupExecutor={"Lambda": FUNCTION_ARN}, ApiSchema=schema))))
    [kept] = result.one("Agent")["ActionGroups"]
    assert (kept["ActionGroupName"], kept["ApiSchema"], 'openapi="s3://' in code) == ("orders", schema, True)


@pytest.mark.parametrize(
    ("source", "lost"),
    [
        (agent(**group(ParentActionGroupSignature="ANTHROPIC.Computer")), "The tool group orders"),
        (agent(ActionGroups=[{"Fn::If": ["IsProd", {}, {"Ref": "AWS::NoValue"}]}]), "ActionGroups.0"),
        (agent(GuardrailConfiguration={"Fn::If": ["IsProd", {}, {}]}), "GuardrailConfiguration"),
        (agent(Novelty=1), "The property Novelty"),
        (harness(Tools=[{"Type": "novel", "Name": "new"}]), "The tool new"),
    ],
)
def test_whatever_else_adopting_would_lose_stops_the_printed_code(run, save, source, lost):
    stack = new_stack()
    with pytest.raises(NotImplementedError, match=f"would lose the following(?s:.*)\n- {lost}"):
        exec(run("import", save(source), "prompts")[1], {"self": stack})
    assert stack.node.children == []


def test_a_harness_beside_the_agent_takes_nothing_from_it(adopt, save):
    _, code = adopt(save(agent(Novelty=1)), "--target", "harness")
    assert "# - The property Novelty." in code


PINNED = {
    "Type": "AWS::Bedrock::AgentAlias",
    "Properties": {
        "AgentAliasName": "prod",
        "AgentId": {"Ref": "Desk"},
        "RoutingConfiguration": [{"AgentVersion": "2"}],
    },
}


@pytest.mark.parametrize(
    ("source", "options", "rule"),
    [
        (agent(Instruction=f"{INSTRUCTION} <!-- a note -->"), (), "author-note"),
        (agent(**overridden(template()), **MEMORY), (), "feature-not-carried"),
        (agent(**overridden(template(SAFETY))), (), "placeholder-missing"),
        (agent(**overridden(template())), ("--target", "harness"), "harness-dropped"),
        (agent(**BASES), (), "instruction-ignored"),
        (agent(PINNED), (), "pin-access"),
        (harness(EnvironmentVariables={"API_KEY": "abc"}), (), "secret-in-template"),
        (agent(**overridden(template())), (), None),
    ],
)
def test_it_writes_the_ignore_that_this_takes_and_says_so(adopt, run, save, source, options, rule):
    result, _ = adopt(save(source), *options)
    assert tomllib.loads(Path("prompts/agent.toml").read_text()).get("ignore") == ([rule] if rule else None)
    assert "UserInputAction" not in str(result.template)
    assert run("check", "prompts")[0] == 0
    said = run("import", save(source), "again", *options)[2]
    assert (
        f"ignore in agent.toml accepts these. Mend each, and take its id out:\n  {rule}: " in said
    ) == bool(rule)

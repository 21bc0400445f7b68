"""`import` of a harness, and of an agent as a harness."""

import json
import re
from pathlib import Path

import pytest
from aws_cdk import CfnResource

from deployed.samples import ARN, accept_losses, recased, stack_template, step
from harness import everything
from helpers import INSTRUCTION, SONNET, template
from prompted_agent.cloudformation import read_document
from prompted_agent.files import walk_values
from runtime_support import Json
from synthesis import FUNCTION_ARN, Synthesized, new_stack

AGENTCORE = "bedrock-agentcore"
KEY = ARN(AGENTCORE, "token-vault/default/apikeycredentialprovider/git")
SOURCE = {
    "HarnessName": "desk",
    "Model": {
        "BedrockModelConfig": {
            "ModelId": SONNET,
            "ApiFormat": "converse_stream",
            "Temperature": 0,
            "MaxTokens": 900,
            "AdditionalParams": {
                "guardrailConfig": {
                    "guardrailIdentifier": "abc123",
                    "guardrailVersion": "2",
                    "trace": "enabled",
                },
                "additionalModelRequestFields": {"top_k": 5},
            },
        }
    },
    "SystemPrompt": [{"Text": f'{INSTRUCTION}\n{{{{ a }}}} "許可"'}],
    "Tools": [
        {"Name": "browser", "Type": "agentcore_browser", "Config": {"AgentCoreBrowser": {}}},
        {
            "Name": "crm",
            "Type": "agentcore_gateway",
            "Config": {
                "AgentCoreGateway": {
                    "GatewayArn": ARN(AGENTCORE, "gateway/crm-abcde12345"),
                    "OutboundAuth": {"AwsIam": {}},
                }
            },
        },
        {
            "Name": "docs",
            "Type": "remote_mcp",
            "Config": {
                "RemoteMcp": {
                    "Url": "https://docs.example.com",
                    "Headers": {"Authorization": f"Bearer ${{{KEY}}}"},
                    "OutboundAuth": {"AwsIam": {"Service": "lambda"}},
                }
            },
        },
        {
            "Name": "hold",
            "Type": "inline_function",
            "Config": {
                "InlineFunction": {
                    "Description": "Hold.",
                    "InputSchema": {
                        "type": "object",
                        "properties": {"for": {"type": ["object", "null"], "description": "Who."}},
                    },
                }
            },
        },
    ],
    "AllowedTools": [
        "@*/pc_*",
        "@browser",
        "@builtin/retrieve_context",
        "@builtin/skills",
        "@crm",
        "@crm/*",
        "@docs/find",
        "@hold",
        "browser",
        "read",
        "skills",
    ],
    "Skills": [
        {"S3": {"Uri": "s3://shelf/loans/"}},
        {"AwsSkills": {"Paths": ["core/*"]}},
        {"Path": "/opt/fines"},
        {
            "Git": {
                "Url": "https://git.example.com/a",
                "Path": "b",
                "Auth": {"CredentialArn": KEY, "Username": "c"},
            }
        },
    ],
    "Hooks": [
        {
            "BeforeToolCall": {
                "Name": "a",
                "Target": {"Lambda": {"Arn": FUNCTION_ARN, "TimeoutSeconds": 5, "FailureMode": "allow"}},
            }
        },
        {"AfterInvocation": {"Name": "b", "Target": {"Sns": {"Arn": ARN("sns", "topic")}}}},
    ],
    "Memory": {
        "AgentCoreMemoryConfiguration": {
            "Arn": ARN(AGENTCORE, "memory/desk-abcde12345"),
            "MessagesCount": 9,
            "RetrievalConfig": {"/facts": {"TopK": 3}},
        }
    },
    "MaxIterations": 8,
    "MaxTokens": 4096,
    "TimeoutSeconds": 90,
    "Truncation": {"Strategy": "summarization", "Config": {"Summarization": {"PreserveRecentMessages": 0}}},
    "Environment": {
        "AgentCoreRuntimeEnvironment": {
            "LifecycleConfiguration": {"IdleRuntimeSessionTimeout": 120, "MaxLifetime": 600},
            "NetworkConfiguration": {
                "NetworkMode": "VPC",
                "NetworkModeConfig": {"Subnets": ["subnet-1"], "SecurityGroups": ["sg-1"]},
            },
            "FilesystemConfigurations": [
                {
                    "EfsAccessPoint": {
                        "MountPath": "/mnt/a",
                        "AccessPointArn": ARN("elasticfilesystem", "access-point/fsap-1"),
                    }
                }
            ],
        }
    },
    "EnvironmentArtifact": {"ContainerConfiguration": {"ContainerUri": "public.ecr.aws/a/b:1"}},
    "EnvironmentVariables": {"MODE": "dry"},
    "AuthorizerConfiguration": {
        "CustomJWTAuthorizer": {
            "DiscoveryUrl": everything.ISSUER,
            "AllowedAudience": ["shop", "desk"],
            "AllowedClients": ["web"],
            "AllowedScopes": ["a"],
            "CustomClaims": [
                {
                    "InboundTokenClaimName": "team",
                    "InboundTokenClaimValueType": "STRING",
                    "AuthorizingClaimMatchValue": {
                        "ClaimMatchOperator": "EQUALS",
                        "ClaimMatchValue": {"MatchValueString": "desk"},
                    },
                }
            ],
        }
    },
    "Tags": [{"Key": "team", "Value": "desk"}],
}


def in_template(properties, **others):
    return {
        "Resources": {"Desk": {"Type": "AWS::BedrockAgentCore::Harness", "Properties": properties}, **others}
    }


def endpoint(name, version):
    properties = {
        "HarnessId": {"Fn::GetAtt": ["Desk", "HarnessId"]},
        "EndpointName": name,
        "TargetVersion": version,
    }
    return {"Type": "AWS::BedrockAgentCore::HarnessEndpoint", "Properties": properties}


def test_every_property_comes_back_under_its_logical_id(adopt, save):
    others = {"Prod": endpoint("prod", "3"), "Live": endpoint("live", {"Fn::GetAtt": ["Desk", "Version"]})}
    result, _ = adopt(save(in_template(SOURCE, **others)))
    actual = result.resources["Desk"]["Properties"]
    del actual["ExecutionRoleArn"]
    # The wider pattern selects the server's tools too.
    assert actual == SOURCE | {"AllowedTools": sorted([*SOURCE["AllowedTools"], "@docs/pc_*"])}
    assert {id: result.resources[id]["Properties"] for id in others} == {
        id: each["Properties"] for id, each in others.items()
    }


def test_a_tool_that_was_hidden_is_not_switched_on(adopt, save):
    result, code = adopt(save(in_template(SOURCE | {"AllowedTools": ["@hold"]})))
    assert [tool["Name"] for tool in result.one("Harness")["Tools"]] == ["hold"]
    assert "The tool docs, which AllowedTools hides." in code


def test_a_deployed_harness_is_read_by_its_arn(adopt, server):
    described = {
        "harnessId": "desk-abcde12345",
        "harnessName": "desk",
        "status": "READY",
        "model": {"openAiModelConfig": {"modelId": "gpt-5.4", "apiKeyArn": KEY, "topP": 0.5}},
        "systemPrompt": [{"text": "One."}, {"text": "Two."}],
        "memory": {
            "managedMemoryConfiguration": {"arn": "arn", "strategies": ["EPISODIC"], "eventExpiryDuration": 9}
        },
    }
    server.queue(Json({"harness": described}), Json({"endpoints": [{"endpointName": "prod"}]}))
    result, code = adopt(ARN(AGENTCORE, "harness/desk-abcde12345"))
    actual = result.one("Harness")
    assert server.requests[0].path.rstrip("/") == "/harnesses/desk-abcde12345"
    assert actual["Model"] == recased(described["model"], str.upper)
    assert actual["SystemPrompt"] == [{"Text": "One.\n\nTwo."}]
    assert actual["Memory"] == {
        "ManagedMemoryConfiguration": {"Strategies": ["EPISODIC"], "EventExpiryDuration": 9}
    }
    assert "The endpoint prod." in code
    assert "The property" not in code


def test_agentcore_clis_folder_has_its_prompt_beside_it(adopt, folder):
    settings = (
        f"name: desk\nmodel:\n  bedrockModelConfig:\n    modelId: {SONNET}\ndockerfile: "
        "Dockerfile\ntags:\n  a: b"
    )
    result, code = adopt(folder({"harness.yaml": settings, "system-prompt.md": "\ufeffBe brief.\r\n"}, "cli"))
    actual = result.one("Harness")
    assert (actual["SystemPrompt"], actual["Memory"]) == ([{"Text": "Be brief."}], {"Disabled": {}})
    assert (actual["Tags"], "*" in actual["AllowedTools"]) == ([{"Key": "a", "Value": "b"}], True)
    assert "The property dockerfile." in code
    assert "the shell too" in code


@pytest.mark.parametrize("settings", ["name: desk", f"model:\n  modelId: {SONNET}"])
def test_a_file_of_the_cli_is_told_what_it_needs(run, folder, settings):
    status, _, errors = run("import", folder({"harness.yaml": settings}, "cli"), "prompts")
    assert (status, Path("prompts").exists()) == (1, False)
    assert "needs both name and model" in errors


def test_a_harness_with_no_prompt_is_imported_without_one(run, save):
    status, code, _ = run(
        "import", save({"name": "desk", "model": {"provider": "bedrock", "modelId": SONNET}}), "prompts"
    )
    assert (status, [path.name for path in Path("prompts").iterdir()]) == (0, ["agent.toml"])
    assert "the source has no prompt. Write instruction.md." in code
    assert run("import", "source.json", "other", "--target", "agent")[0] == 2


def test_an_agent_becomes_a_harness_beside_it(adopt, save):
    function = {"Name": "renew", "Description": "Renew.", "Parameters": {}}
    source = stack_template(
        step("ORCHESTRATION", template(), ParserMode="OVERRIDDEN"),
        AgentName="1st-desk",
        ActionGroups=[
            {
                "ActionGroupName": "loans",
                "ActionGroupExecutor": {"Lambda": FUNCTION_ARN},
                "FunctionSchema": {"Functions": [function]},
            }
        ],
        KnowledgeBases=[{"KnowledgeBaseId": "KB12345678", "Description": "Rules."}],
        MemoryConfiguration={"EnabledMemoryTypes": ["SESSION_SUMMARY"], "StorageDays": 1},
    )
    source["Resources"]["Desk"]["Properties"]["PromptOverrideConfiguration"]["OverrideLambda"] = FUNCTION_ARN
    result, code = adopt(save(source), "--target", "harness")
    harness = result.one("Harness")
    assert (harness["HarnessName"], harness["SystemPrompt"]) == ("agent_1st_desk", [{"Text": INSTRUCTION}])
    assert harness["Memory"]["ManagedMemoryConfiguration"]["EventExpiryDuration"] == 3
    targets = [each["Environment"]["Variables"]["PROMPTED_AGENT_TARGET"] for each in result.all("Function")]
    assert sorted(targets) == ["KB12345678", FUNCTION_ARN]
    assert "override_logical_id" not in code
    assert all(
        said in code for said in ("The parser function.", "ORCHESTRATION.json: a harness has", "for 3 days")
    )


def import_published(run, case):
    """Supplies only what the source lacks: a prompt, a memory, and the resources that it refers to."""
    [source] = (path for path in case.iterdir() if path.name != "meta.json")
    status, code, errors = run("import", source, "prompts", "--target", "harness")
    assert status == 0, errors
    if not Path("prompts/instruction.md").exists() and "Write instruction.md" in code:
        Path("prompts/instruction.md").write_text(INSTRUCTION)
    stack = new_stack()
    for name in set(re.findall(r'Fn\.(?:ref|get_att)\("(\w+)"', code)):
        CfnResource(stack, name, type="Custom::Theirs", properties={"ServiceToken": FUNCTION_ARN})
    assert "_override" not in code
    exec(
        accept_losses(code).replace('"MEMORY_ARN"', repr(ARN(AGENTCORE, "memory/desk-abcde12345"))),
        {"self": stack},
    )
    return read_document(source).value, Synthesized(stack), code


@pytest.mark.parametrize("number", [0, 1, 2, *range(4, 11)])
def test_published_agents_become_harnesses(run, shared, number):
    _, result, _ = import_published(run, sorted((shared / "cases/agents").iterdir())[number])
    assert Path(next(Path("prompts").glob("instruction.*"))).read_text("utf-8")[:20] in json.dumps(
        result.one("Harness")["SystemPrompt"], ensure_ascii=False
    ).replace("\\n", "\n")


# Where a value of the source is not in the template as it was, what the notes say of it.
NOTED = {
    0: {"NetworkConfiguration": "The VPC", "Ref": "replaced by its default"},
    1: {"code-interpreter": "is renamed", "MyHarnessMemory": "MEMORY_ARN"},
    2: {"code-interpreter": "is renamed"},
    3: {"allowedTools": "names each tool as @NAME", "additionalProperties": "without numbers and flags"},
}
# agentcore-cli says with these which member of a union is meant.
SELECTORS = ("provider", "mode", "authorizerType")


@pytest.mark.parametrize("number", NOTED)
def test_published_harnesses_keep_each_value_or_the_notes_say_why_not(run, shared, number):
    source, result, code = import_published(run, sorted((shared / "cases/harnesses").iterdir())[number])
    source = source["Resources"]["AgentHarness"]["Properties"] if number == 0 else source
    renamed = {"name": "harnessname", "systemprompt": "text", "sessionstoragepath": "mountpath"}

    def leaves(value):
        for path, leaf in walk_values(value, ()):
            if not isinstance(leaf, dict | list):
                key = next(part for part in reversed(path) if isinstance(part, str)).lower()
                yield path, (renamed.get(key, key) if len(path) == 1 else key, leaf)

    kept = {pair for _, pair in leaves(result.one("Harness"))}
    lost = [
        f"{path} {pair[1]}"
        for path, pair in leaves(source)
        if pair not in kept and path[-1] not in SELECTORS and path[0] != "ExecutionRoleArn"
        if not (path[0] == "Memory" and "Fn::GetAtt" in path)
    ]
    assert [each for each in lost if not any(key in each for key in NOTED[number])] == []
    assert all(said in code for said in NOTED[number].values())
    assert ("harness-setting" in result.warnings) == (number == 2)


REPOSITORY = "https://git.example.com/skills.git"


def from_cli(**settings):
    return {
        "name": "desk",
        "model": {"provider": "bedrock", "modelId": SONNET},
        "systemPrompt": INSTRUCTION,
    } | settings


@pytest.mark.parametrize(
    ("skill", "deployed"),
    [
        ({"s3Uri": "s3://shelf/loans/"}, {"S3": {"Uri": "s3://shelf/loans/"}}),
        ({"gitUrl": REPOSITORY}, {"Git": {"Url": REPOSITORY}}),
        ({"gitUrl": REPOSITORY, "path": "loans"}, {"Git": {"Url": REPOSITORY, "Path": "loans"}}),
        ({"path": "skills"}, {"Path": "skills"}),
        (".agents/skills/xlsx", {"Path": ".agents/skills/xlsx"}),
    ],
)
def test_each_kind_of_the_clis_skills_is_carried(adopt, save, skill, deployed):
    result, code = adopt(save(from_cli(skills=[skill])))
    assert result.one("Harness")["Skills"] == [deployed]
    assert "The property" not in code


@pytest.mark.parametrize(
    ("memory", "strategies", "days", "noted"),
    [
        ({"strategies": ["USER_PREFERENCE"]}, ["USER_PREFERENCE"], 30, ["retention: 30 days"]),
        (
            {"eventExpiryDuration": 7},
            ["SEMANTIC", "SUMMARIZATION"],
            7,
            ["strategies: SEMANTIC and SUMMARIZATION"],
        ),
    ],
)
def test_the_note_on_memory_names_only_the_defaults_that_the_call_takes(
    adopt, save, memory, strategies, days, noted
):
    result, code = adopt(save(from_cli(memory={"mode": "managed", **memory})))
    managed = result.one("Harness")["Memory"]["ManagedMemoryConfiguration"]
    assert managed == {"Strategies": strategies, "EventExpiryDuration": days}
    assert re.findall(r"Memory states the default (.*)\.", code) == noted


@pytest.mark.parametrize(("limit", "is_noted"), [({"maximum": 4}, True), ({}, False)])
def test_a_limit_that_moves_into_a_description_is_noted(adopt, save, limit, is_noted):
    schema = {
        "type": "object",
        "properties": {"weeks": {"type": "integer", "description": "How long.", **limit}},
    }
    function = {"inlineFunction": {"description": "Renew a loan.", "inputSchema": schema}}
    _, code = adopt(save(from_cli(tools=[{"type": "inline_function", "name": "renew", "config": function}])))
    assert ("The schema of renew is deployed without numbers" in code) == is_noted

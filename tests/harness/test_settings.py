"""What is said of each mistake in a harness's keywords, and what the features do beside the template."""

import inspect
import re
from contextlib import suppress

import pytest
from aws_cdk import Duration
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam

from harness.everything import ISSUER
from helpers import SONNET
from prompted_agent import (
    ApiKey,
    Collaborator,
    FileSystem,
    GatewayTools,
    Hook,
    JwtAuthorizer,
    KnowledgeBase,
    LambdaTools,
    McpServer,
    Memory,
    ModelProvider,
    PromptedAgent,
    PromptedHarness,
    PromptError,
    Truncation,
)
from synthesis import (
    ACCOUNT,
    ALIAS_ARN,
    FUNCTION_ARN,
    Synthesized,
    deployed,
    errors_of,
    get_weather,
    new_function,
    new_stack,
)

AGENTCORE = f"arn:aws:bedrock-agentcore:us-east-1:{ACCOUNT}:"
ENDPOINT_ARN = AGENTCORE + "harness/desk-abcde12345/harness-endpoint/live"
TOPIC_ARN = f"arn:aws:sns:us-east-1:{ACCOUNT}:topic"
POINT_ARN = f"arn:aws:elasticfilesystem:us-east-1:{ACCOUNT}:access-point/fsap-0123456789abcdef0"
URL = "https://docs.example.com/mcp"
ERRORS = [
    ({"built_ins": ["web-fetch"]}, "harness-setting", "Did you mean web_fetch?"),
    ({"allowed_tools": ["@a/b/c"]}, "name-invalid", "to one /"),
    ({"tools": [McpServer("docs", "npx docs")]}, "name-invalid", "cannot start a command"),
    ({"tools": [McpServer("builtin", URL)]}, "name-invalid", "is taken"),
    ({"tools": [McpServer("browser", URL)], "browser": True}, "tool-duplicate", "named browser"),
    (
        {"tools": [McpServer("docs", URL, headers={"A": ApiKey("sk-123")})]},
        "harness-setting",
        "neither the key",
    ),
    ({"hooks": [Hook("before_tool", FUNCTION_ARN)]}, "harness-setting", "before_tool_call"),
    ({"hooks": [Hook("after_tool_call", FUNCTION_ARN)] * 2}, "harness-setting", "Two hooks are named"),
    (
        {"hooks": [Hook("after_tool_call", TOPIC_ARN, failure_mode="deny")]},
        "harness-setting",
        "cannot time out or deny",
    ),
    ({"hooks": [Hook("after_tool_call", FUNCTION_ARN, timeout=Duration.hours(1))]}, "value-range", "900"),
    (
        {"hooks": [Hook("after_tool_call", FUNCTION_ARN, failure_mode="open")]},
        "harness-setting",
        "failure_mode is",
    ),
    ({"authorizer": JwtAuthorizer(ISSUER)}, "jwt-unrestricted", "Any token"),
    (
        {"authorizer": JwtAuthorizer("https://id.example.com", clients=["a"])},
        "name-invalid",
        ".well-known",
    ),
    ({"memory": Memory(strategies=["SEMANTICS"])}, "harness-setting", "Did you mean SEMANTIC?"),
    ({"memory": "MEMORY_ARN"}, "name-invalid", "its ARN"),
    ({"file_systems": [FileSystem("/data")]}, "name-invalid", "under /mnt"),
    ({"file_systems": [FileSystem("/mnt/a", POINT_ARN)]}, "harness-setting", "only in a VPC"),
    ({"file_systems": [FileSystem("/mnt/a"), FileSystem("/mnt/b")]}, "harness-setting", "one too many"),
    ({"container_uri": "python:3.13"}, "name-invalid", "in ECR"),
    ({"truncation": Truncation("none", messages_count=3)}, "harness-setting", "has no setting"),
    ({"truncation": Truncation("summarization", summary_ratio=30)}, "harness-setting", "at most 1"),
    ({"max_lifetime": Duration.minutes(5), "idle_session_ttl": Duration.minutes(6)}, "value-range", "300"),
    ({"provider": ModelProvider("openai")}, "harness-setting", "needs a key"),
    ({"provider": ModelProvider("litellm"), "model": "llama"}, "harness-setting", "provider/model"),
    ({"api_format": "responses", "guardrail": "abc123"}, "harness-unsupported", "only by Bedrock's Converse"),
    ({"vpc_subnets": ["subnet-1"]}, "harness-setting", "0 security groups"),
    ({"environment_variables": {f"V{n}": "1" for n in range(51)}}, "harness-setting", "at most 50"),
    ({"skills": ["s3://shelf/loans/SKILL.md"]}, "skill-invalid", "not the address"),
    ({"skills": ["https://me:pw@git.example.com/a"]}, "skill-invalid", "https://…@git"),
    (
        {"collaborators": [Collaborator(FUNCTION_ARN, "Bills.")]},
        "name-invalid",
        "an alias or an endpoint",
    ),
]
WARNINGS = [
    ({"tools": [McpServer("docs", "http://localhost:8081")]}, ["harness-setting"]),
    ({"tools": [McpServer("docs", "https://localhost.example.com")]}, []),
    ({"tools": [McpServer("docs", URL, headers={"Accept": "text/plain"})]}, []),
    ({"environment_variables": {"MAX_TOKENS": "5"}}, []),
    ({"memory": Memory(strategies=["SUMMARIZATION"])}, ["harness-setting"]),
    ({"knowledge_bases": [KnowledgeBase("KB12345678", "Rules.")]}, ["harness-knowledge-base"]),
    ({"test_alias_tags": {"a": "b"}}, ["harness-unsupported"]),
    ({"parser": None}, []),
    ({"tools": [LambdaTools(FUNCTION_ARN, functions=[get_weather], name="w" * 51)]}, ["tool-name"]),
    ({"tools": [LambdaTools(FUNCTION_ARN, functions=[get_weather], name="w" * 50)]}, []),
]


@pytest.mark.parametrize(("options", "rule", "said"), ERRORS, ids=[said for *_, said in ERRORS])
def test_a_mistake_is_an_error(harness, stack, options, rule, said):
    harness(**options)
    with pytest.raises(RuntimeError, match=re.escape(said)) as failure:
        stack.node.root.synth()
    assert re.findall(r"error\[([\w-]+)\]", str(failure.value)) == [rule]
    assert "sk-123" not in str(failure.value)


@pytest.mark.parametrize(("options", "rules"), WARNINGS)
def test_a_doubt_is_a_warning(harness, stack, options, rules):
    harness(**options)
    assert Synthesized(stack).warnings == rules


@pytest.mark.parametrize(
    ("kind", "options", "said"),
    [
        (PromptedHarness, {"parser": FUNCTION_ARN}, "Rework the answer in the caller"),
        (PromptedAgent, {"skills": ["skills/loans"]}, "Use PromptedHarness"),
        (PromptedAgent, {"tools": [McpServer("docs", URL)]}, "cannot use McpServer"),
    ],
)
def test_the_other_classs_keyword_says_what_to_do(agent, kind, options, said):
    with pytest.raises(PromptError, match=said):
        agent(kind=kind, **options)


def test_each_keyword_that_one_class_lacks_has_advice(agent):
    keywords = {
        kind: set(inspect.signature(kind.__init__).parameters) for kind in (PromptedAgent, PromptedHarness)
    }
    for kind, own in keywords.items():
        for name in set().union(*keywords.values()) - own:
            with suppress(PromptError):
                agent(kind=kind, id=f"{kind.__name__}{name}", **{name: "value"})
    with pytest.raises(TypeError, match="skils"):
        agent(kind=PromptedHarness, skils=[])


def test_iam_callers_are_refused_where_only_tokens_work(harness, stack):
    made = harness(authorizer=JwtAuthorizer(ISSUER, clients=["web"]))
    with pytest.raises(PromptError, match="bearer_token"):
        made.grant_invoke(new_function(stack))


@pytest.mark.parametrize(("denies", "warnings"), [(True, ["grant-denied"]), (False, [])])
def test_the_denial_defeats_no_grant_in_silence(harness, stack, denies, warnings):
    other = iam.Role(stack, "Other", assumed_by=iam.AccountRootPrincipal())
    other.grant_assume_role(harness(deny_assume_role=denies).role)
    assert Synthesized(stack).warnings == warnings


def test_endpoints_are_pinned_or_follow(harness, stack):
    made = harness()
    made.keep_access(model=SONNET)
    made.add_endpoint("stable", version=3).grant_invoke(iam.User(stack, "Backend"))
    made.add_endpoint("beta")
    result = Synthesized(stack)
    versions = {
        each["EndpointName"]: deployed(each["TargetVersion"]) for each in result.all("HarnessEndpoint")
    }
    newest = f"<{result.id_of('Harness')}.Version>"
    assert versions == {"live": newest, "stable": "3", "beta": newest}
    assert deployed(stack.resolve(made.harness_version)) == newest
    harness_arn, endpoint_arn = result.grants("Backend")["bedrock-agentcore:InvokeHarness"]
    assert (harness_arn, endpoint_arn[:20]) == (f"<{result.id_of('Harness')}.Arn>", "<AgentEndpointstable")


def test_an_imported_endpoint_is_granted_with_its_harness(stack):
    PromptedHarness.from_endpoint_arn(stack, "Desk", ENDPOINT_ARN).grant_invoke(iam.User(stack, "Backend"))
    assert Synthesized(stack).grants("Backend")["bedrock-agentcore:InvokeAgentRuntime"] == [
        AGENTCORE + "harness/desk-abcde12345",
        ENDPOINT_ARN,
    ]
    with pytest.raises(PromptError, match="harness-endpoint/NAME"):
        PromptedHarness.from_endpoint_arn(stack, "Wrong", AGENTCORE + "harness/desk-abcde12345")


def test_a_metric_names_its_own_endpoint_or_alias(agent, harness, stack):
    name = harness().add_endpoint("beta").metric_invocations().dimensions["Name"]
    assert deployed(stack.resolve(name)).endswith("AgentRuntimeName>::beta")
    alias = agent(id="Old").add_alias("beta")
    assert alias.metric_invocations().dimensions["AgentAliasArn"] == alias.alias_arn


def test_connections_open_other_groups_to_the_sessions(harness, stack):
    vpc = ec2.Vpc(stack, "Vpc", max_azs=1)
    made = harness(vpc=vpc)
    ec2.SecurityGroup(stack, "Database", vpc=vpc).connections.allow_from(made.connections, ec2.Port.POSTGRES)
    result = Synthesized(stack)
    network = result.one("Harness")["Environment"]["AgentCoreRuntimeEnvironment"]["NetworkConfiguration"]
    assert network["NetworkModeConfig"]["SecurityGroups"] == [
        result.one("SecurityGroupIngress")["SourceSecurityGroupId"]
    ]


def test_the_gateway_takes_targets_of_the_users(harness, stack):
    schema = agentcore.ToolSchema.from_inline(
        [
            agentcore.ToolDefinition(
                name="find", description="Find.", input_schema={"type": agentcore.SchemaDefinitionType.OBJECT}
            )
        ]
    )
    agentcore.GatewayTarget.for_lambda(
        stack,
        "Own",
        gateway=harness().gateway,
        gateway_target_name="own",
        lambda_function=new_function(stack),
        tool_schema=schema,
    )
    result = Synthesized(stack)
    assert result.one("GatewayTarget")["GatewayIdentifier"]["Fn::GetAtt"][0] == result.id_of("Gateway")
    assert result.one("Harness")["AllowedTools"] == ["@builtin/retrieve_context", "@gateway", "@gateway/*"]


def test_the_cdks_own_memory_is_taken(harness, stack):
    harness(memory=agentcore.Memory(stack, "Memory", memory_name="desk"))
    result = Synthesized(stack)
    arn = f"<{result.id_of('Memory')}.MemoryArn>"
    assert deployed(result.one("Harness")["Memory"]["AgentCoreMemoryConfiguration"]["Arn"]) == arn
    assert result.grants()["bedrock-agentcore:RetrieveMemoryRecords"] == [arn]


def test_a_gateway_that_takes_only_tokens_is_refused(harness, stack):
    harness(tools=[GatewayTools(agentcore.Gateway(stack, "Crm", gateway_name="crm"))])
    assert errors_of(stack) == ["harness-setting"]


@pytest.mark.parametrize("kind", [PromptedAgent, PromptedHarness])
def test_a_collaborator_whose_tool_calls_the_supervisor_is_a_cycle(agent, harness, stack, kind):
    function = new_function(stack)
    child = agent(kind=kind, id="Child", tools=[LambdaTools(function, functions=[get_weather])])
    with pytest.raises(PromptError, match="its collaborator Shop/Child -> its tool Shop/Fn"):
        harness(collaborators=[Collaborator(child, "Weather.")]).connect(function)


@pytest.mark.parametrize(
    ("arn", "action"), [(ALIAS_ARN, "bedrock:InvokeAgent"), (ENDPOINT_ARN, "bedrock-agentcore:InvokeHarness")]
)
def test_an_adapter_may_call_its_collaborator_and_no_other_service(harness, stack, arn, action):
    harness(collaborators=[Collaborator(arn, "Bills.")])
    grants = Synthesized(stack).grants("AgentGatewayAdapter")
    assert arn in grants[action]
    assert {name.partition(":")[0] for name in grants} == {"logs", action.partition(":")[0]}


def test_a_hooks_function_gets_the_layer(harness, stack):
    harness(hooks=[Hook("before_tool_call", new_function(stack))])
    result = Synthesized(stack)
    assert result.one("Function")["Layers"] == [{"Ref": result.id_of("LayerVersion")}]


def test_memory_keeps_facts_across_sessions(harness, stack):
    harness(memory=Memory())
    assert Synthesized(stack).one("Harness")["Memory"]["ManagedMemoryConfiguration"]["Strategies"] == [
        "SEMANTIC",
        "SUMMARIZATION",
    ]


@pytest.mark.parametrize("model", ["openai.gpt-5.4", "openai.gpt-5.9-next", "openai.gpt-6-astra"])
def test_gpt_5_gets_the_format_and_rights_that_serve_it(harness, stack, model):
    harness(model=model)
    result = Synthesized(stack)
    assert result.one("Harness")["Model"]["BedrockModelConfig"] == {
        "ModelId": model,
        "ApiFormat": "responses",
    }
    assert result.grants()["bedrock-mantle:CreateInference"] == [
        "arn:<Partition>:bedrock-mantle:<Region>:<AccountId>:*"
    ]
    assert result.grants()["bedrock-mantle:CallWithBearerToken"] == ["*"]
    harness(id="Guarded", model=model, guardrail="abc123")
    assert errors_of(stack) == ["harness-unsupported"]


@pytest.mark.parametrize(
    ("model", "settings", "profile"),
    [
        ("us.openai.gpt-5.6-sol", "", "us.openai.gpt-5.6-sol"),
        ("openai.gpt-6-astra", "cross_region = true", "us.openai.gpt-6-astra"),
    ],
)
def test_a_gpt_models_profile_goes_to_converse(harness, model, settings, profile):
    stack = new_stack("us-west-2")
    harness(scope=stack, model=model, settings=settings, guardrail="abc123")
    result = Synthesized(stack)
    block, grants = result.one("Harness")["Model"]["BedrockModelConfig"], result.grants()
    assert (block["ModelId"], block["ApiFormat"], result.warnings) == (profile, "converse_stream", [])
    assert grants["bedrock:InvokeModel"][0].endswith(f":inference-profile/{profile}")
    assert "bedrock-mantle:CreateInference" not in grants


def test_a_profile_that_is_sent_to_the_responses_api_gets_a_warning(harness, stack):
    harness(model="global.openai.gpt-6-astra", api_format="responses")
    assert Synthesized(stack).warnings == ["model-not-served"]

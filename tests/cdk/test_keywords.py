"""Every keyword of both constructs, with the value that it must put in the template."""

import inspect

import pytest
from aws_cdk import Duration, RemovalPolicy
from aws_cdk import aws_bedrockagentcore as agentcore
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_kms as kms
from aws_cdk import aws_logs as logs

import prompted_agent as ours
from helpers import INSTRUCTION, NOVA, agent_files
from prompted_agent import PromptedAgent, PromptedHarness
from synthesis import ACCOUNT, ALIAS_ARN, FUNCTION_ARN, Synthesized, get_weather, new_stack

KEY_ARN = f"arn:aws:kms:us-east-1:{ACCOUNT}:key/11111111-2222-3333-4444-555555555555"
ENGINE_ARN = f"arn:aws:bedrock-agentcore:us-east-1:{ACCOUNT}:policy-engine/shop-abcde12345"
ROLE_ARN = f"arn:aws:iam::{ACCOUNT}:role/theirs"
PROFILE_ARN = f"arn:aws:bedrock:us-east-1:{ACCOUNT}:application-inference-profile/abc123"
STEP = "Agent.PromptOverrideConfiguration.PromptConfigurations.0"
MODEL = "Harness.Model.BedrockModelConfig"
CODE_INTERPRETER = "arn:<Partition>:bedrock-agentcore:us-east-1:aws:code-interpreter/*"


def key(stack):
    return kms.Key.from_key_arn(stack, "Key", KEY_ARN)


def role(stack):
    return iam.Role.from_role_arn(stack, "Theirs", ROLE_ARN)


def engine(stack):
    return agentcore.PolicyEngine.from_policy_engine_attributes(stack, "Engine", policy_engine_arn=ENGINE_ARN)


def vpc(stack):
    return ec2.Vpc.from_vpc_attributes(
        stack, "Vpc", vpc_id="vpc-1", availability_zones=["us-east-1a"], private_subnet_ids=["subnet-1"]
    )


def nags(prompts):
    return [ours.Finding("house-style", "warning", None, None, prompts.instruction, "Reword it.")]


def row(expected, files=None, **options):
    """`expected` maps "Type.Property.Path", "may ACTION", "denied", "deletion" or "warnings" to a value.

    The first option is the keyword that the row is for. `key`, `role` and the like are called with the stack.
    """
    return next(iter(options), "prompts"), files, options, expected


ON_BOTH = [
    row(
        {"PromptedAgentGate.ServiceTimeout": "660"},
        {"cases.yaml": "cases: [{ask: Hi, lacks: x}]"},
        gate=ours.Gate(),
    ),
    row({"warnings": ["house-style"]}, checks=[nags]),
    row({"deletion": {"Retain"}}, removal_policy=RemovalPolicy.RETAIN),
    row(
        {
            "may bedrock:InvokeModel": [
                PROFILE_ARN,
                "arn:<Partition>:bedrock:*::foundation-model/amazon.nova-pro-v1:0",
            ]
        },
        base_model=NOVA,
        model=PROFILE_ARN,
    ),
    row(
        {"may bedrock:ApplyGuardrail": [f"arn:<Partition>:bedrock:us-east-1:{ACCOUNT}:guardrail/abc123"]},
        guardrail="abc123",
    ),
]
WITH_VARIABLE = {"instruction.md.j2": INSTRUCTION + " {{ desk }}"}
DIRECT = {"agent.toml": f'model = "{NOVA}"\nstrategy = "direct"'}
TEAM = [ours.Collaborator(ALIAS_ARN, "Bills.", name="billing", relay_conversation_history=True)]
BASES = [ours.KnowledgeBase("KB12345678", "Rules.")]
BASE_ARN = f"arn:<Partition>:bedrock:us-east-1:{ACCOUNT}:knowledge-base/KB12345678"
TOOLS = [ours.LambdaTools(FUNCTION_ARN, functions=[get_weather], name="sky", description="The sky.")]
TARGET = "GatewayTarget.TargetConfiguration.Mcp.Lambda"
RUNTIME = "Harness.Environment.AgentCoreRuntimeEnvironment"
NETWORK = f"{RUNTIME}.NetworkConfiguration"
AGENTCORE = f"bedrock-agentcore:us-east-1:{ACCOUNT}"
PROVIDER_ARN = f"arn:aws:{AGENTCORE}:token-vault/default/apikeycredentialprovider/openai"
IMAGE = f"{ACCOUNT}.dkr.ecr.us-east-1.amazonaws.com/tools:1"
ISSUER = "https://id.example.com/.well-known/openid-configuration"
CITY = {"Type": "string", "Description": "The city."}

ROWS = {
    PromptedAgent: [
        *ON_BOTH,
        row({"Agent.Instruction": INSTRUCTION, "Agent.AutoPrepare": True}),
        row({"Agent.FoundationModel": NOVA}, model=NOVA),
        row(
            {
                f"{STEP}.InferenceConfiguration": {
                    "Temperature": 0.1,
                    "TopP": 0.2,
                    "TopK": 3,
                    "MaximumLength": 4,
                    "StopSequences": ["END"],
                }
            },
            DIRECT,
            inference=ours.Inference(
                temperature=0.1, top_p=0.2, top_k=3, max_tokens=4, stop_sequences=["END"]
            ),
        ),
        row(
            {
                f"{STEP}.FoundationModel": "us.amazon.nova-lite-v1:0",
                f"{STEP}.AdditionalModelRequestFields": {"a": 1},
                f"{STEP}.PromptState": "ENABLED",
            },
            DIRECT,
            steps={"ORCHESTRATION": ours.Step(model="us.amazon.nova-lite-v1:0", request_fields={"a": 1})},
        ),
        row({"Agent.Instruction": f"{INSTRUCTION} Post"}, WITH_VARIABLE, variables={"desk": "Post"}),
        row(
            {
                "Agent.ActionGroups.0.ActionGroupName": "sky",
                "Agent.ActionGroups.0.Description": "The sky.",
                "Agent.ActionGroups.0.ActionGroupExecutor": {"Lambda": FUNCTION_ARN},
                "Agent.ActionGroups.0.FunctionSchema.Functions.0.Parameters.city": CITY | {"Required": True},
                "Permission.FunctionName": FUNCTION_ARN,
                "Permission.SourceAccount": ACCOUNT,
            },
            tools=TOOLS,
        ),
        row(
            {
                "Agent.KnowledgeBases": [
                    {
                        "KnowledgeBaseId": "KB12345678",
                        "Description": "Rules.",
                        "KnowledgeBaseState": "ENABLED",
                    }
                ],
                "may bedrock:Retrieve": [BASE_ARN],
            },
            knowledge_bases=BASES,
        ),
        row(
            {"Agent.GuardrailConfiguration": {"GuardrailIdentifier": "abc123", "GuardrailVersion": "7"}},
            guardrail_version=7,
            guardrail="abc123",
        ),
        row(
            {
                "Agent.MemoryConfiguration": {
                    "EnabledMemoryTypes": ["SESSION_SUMMARY"],
                    "StorageDays": 7,
                    "SessionSummaryConfiguration": {"MaxRecentSessions": 4},
                }
            },
            memory=ours.Memory(retention=Duration.days(7), max_sessions=4),
        ),
        row(
            {
                "Agent.AgentCollaborators.0": {
                    "AgentDescriptor": {"AliasArn": ALIAS_ARN},
                    "CollaboratorName": "billing",
                    "CollaborationInstruction": "Bills.",
                    "RelayConversationHistory": "TO_COLLABORATOR",
                },
                "Agent.AgentCollaboration": "SUPERVISOR",
                "may bedrock:InvokeAgent": [ALIAS_ARN],
            },
            collaborators=TEAM,
        ),
        row(
            {"Agent.AgentCollaboration": "SUPERVISOR_ROUTER"},
            agent_collaboration="SUPERVISOR_ROUTER",
            collaborators=TEAM,
        ),
        row(
            {
                "Agent.PromptOverrideConfiguration.OverrideLambda": FUNCTION_ARN,
                f"{STEP}.ParserMode": "OVERRIDDEN",
                "Permission.FunctionName": FUNCTION_ARN,
            },
            DIRECT,
            parser=FUNCTION_ARN,
            steps={"ORCHESTRATION": ours.Step(custom_parser=True)},
        ),
        row(
            {
                "Agent.CustomOrchestration": {"Executor": {"Lambda": FUNCTION_ARN}},
                "Agent.OrchestrationType": "CUSTOM_ORCHESTRATION",
                "Permission.FunctionName": FUNCTION_ARN,
            },
            custom_orchestration=FUNCTION_ARN,
        ),
        row({"Agent.ActionGroups.0.ParentActionGroupSignature": "AMAZON.UserInput"}, user_input=True),
        row(
            {"Agent.ActionGroups.0.ParentActionGroupSignature": "AMAZON.CodeInterpreter"},
            code_interpreter=True,
        ),
        row({"Agent.AgentResourceRoleArn": ROLE_ARN, "Policy.Roles": ["theirs"]}, role=role),
        row(
            {"Agent.CustomerEncryptionKeyArn": KEY_ARN, "may kms:GenerateDataKey": [KEY_ARN]},
            encryption_key=key,
        ),
        row({"Agent.IdleSessionTTLInSeconds": 180}, idle_session_ttl=Duration.minutes(3)),
        row({"Agent.AgentName": "post"}, agent_name="post"),
        row({"Agent.Description": "Sorts"}, description="Sorts"),
        row({"Agent.SkipResourceInUseCheckOnDelete": True}, skip_resource_in_use_check_on_delete=True),
        row({"Agent.TestAliasTags": {"team": "post"}}, test_alias_tags={"team": "post"}),
    ],
    PromptedHarness: [
        *ON_BOTH,
        row({"Harness.SystemPrompt": [{"Text": INSTRUCTION}]}),
        row({f"{MODEL}.ModelId": NOVA}, model=NOVA),
        row(
            {f"{MODEL}.Temperature": 0.1, f"{MODEL}.TopP": 0.2, f"{MODEL}.MaxTokens": 4},
            DIRECT,
            inference=ours.Inference(temperature=0.1, top_p=0.2, max_tokens=4),
        ),
        row(
            {f"{MODEL}.AdditionalParams.additionalModelRequestFields": {"a": 1}},
            steps={"ORCHESTRATION": ours.Step(request_fields={"a": 1})},
        ),
        row(
            {"Harness.SystemPrompt.0.Text": f"{INSTRUCTION} Post"}, WITH_VARIABLE, variables={"desk": "Post"}
        ),
        row(
            {
                "GatewayTarget.Name": "sky",
                "GatewayTarget.Description": "The sky.",
                "GatewayTarget.TargetConfiguration.Mcp.Lambda.LambdaArn": FUNCTION_ARN,
                "GatewayTarget.TargetConfiguration.Mcp.Lambda.ToolSchema.InlinePayload.0.InputSchema": {
                    "Type": "object",
                    "Properties": {"city": CITY},
                    "Required": ["city"],
                },
                "Harness.Tools.0.Config.AgentCoreGateway.OutboundAuth": {"AwsIam": {}},
            },
            tools=TOOLS,
        ),
        row(
            {
                "GatewayTarget.TargetConfiguration.Mcp.Connector.Configurations": [
                    {
                        "Name": "Retrieve",
                        "Description": "Rules.",
                        "ParameterValues": {"knowledgeBaseId": "KB12345678"},
                    }
                ]
            },
            knowledge_bases=BASES,
        ),
        row(
            {
                f"{MODEL}.AdditionalParams.guardrailConfig.guardrailIdentifier": "abc123",
                f"{MODEL}.AdditionalParams.guardrailConfig.guardrailVersion": "7",
            },
            guardrail_version=7,
            guardrail="abc123",
        ),
        row(
            {"Harness.Memory.ManagedMemoryConfiguration.EventExpiryDuration": 7},
            memory=ours.Memory(retention=Duration.days(7)),
        ),
        row(
            {
                "Harness.SystemPrompt.0.Text": f"{INSTRUCTION}\n\n"
                "When you lack something that only the user can tell you, ask for it."
            },
            user_input=True,
        ),
        row(
            {
                "Harness.Tools.0.Type": "agentcore_code_interpreter",
                "Harness.AllowedTools.1": "@code_interpreter",
                "may bedrock-agentcore:StartCodeInterpreterSession": [CODE_INTERPRETER],
                "may bedrock-agentcore:InvokeCodeInterpreter": [CODE_INTERPRETER],
            },
            code_interpreter=True,
        ),
        row({"Harness.ExecutionRoleArn": ROLE_ARN, "Policy.Roles": ["theirs"]}, role=role),
        row(
            {
                "Harness.Memory.ManagedMemoryConfiguration.EncryptionKeyArn": KEY_ARN,
                "may kms:GenerateDataKey": [KEY_ARN],
            },
            encryption_key=key,
            memory=ours.Memory(),
        ),
        row(
            {
                "Harness.Environment.AgentCoreRuntimeEnvironment.LifecycleConfiguration": {
                    "IdleRuntimeSessionTimeout": 180,
                    "MaxLifetime": 28_800,
                }
            },
            idle_session_ttl=Duration.minutes(3),
        ),
        row({"Harness.HarnessName": "post"}, agent_name="post"),
        row({"HarnessEndpoint.Description": "Sorts"}, description="Sorts"),
        row({"Harness.MaxIterations": 3}, max_iterations=3),
        row({"Harness.MaxTokens": 900}, max_tokens=900),
        row({"Harness.TimeoutSeconds": 120}, timeout=Duration.minutes(2)),
        row({"Harness.AllowedTools.-1": "shell"}, shell=True),
        row({"Harness.AllowedTools.-1": "file_operations"}, file_operations=True),
        row(
            {"Harness.AllowedTools": ["@builtin/retrieve_context", "read", "web_fetch"]},
            built_ins=["web_fetch", "read"],
        ),
        row({"Harness.AllowedTools": ["@*/pc_*", "@builtin/retrieve_context"]}, allowed_tools=["@*/pc_*"]),
        row(
            {
                "Harness.Tools.0.Type": "agentcore_browser",
                "Harness.AllowedTools": ["@browser", "@builtin/retrieve_context", "browser"],
                "may bedrock-agentcore:StartBrowserSession": [
                    CODE_INTERPRETER.replace("code-interpreter", "browser")
                ],
            },
            browser=True,
        ),
        row(
            {
                "Harness.Skills": [
                    {"S3": {"Uri": "s3://shelf/loans/"}},
                    {"AwsSkills": {"Paths": ["core-skills/*"]}},
                    {"Path": "/opt/fines"},
                    {"Git": {"Url": "https://git.example.com/a.git", "Path": "holds"}},
                ],
                "Harness.AllowedTools": ["@builtin/retrieve_context", "@builtin/skills", "skills"],
                "may s3:GetObject": ["arn:<Partition>:s3:::shelf/loans/*"],
                "may s3:ListBucket": ["arn:<Partition>:s3:::shelf"],
            },
            skills=[
                "s3://shelf/loans",
                "aws:core-skills/*",
                "file:///opt/fines",
                ours.GitSkill("https://git.example.com/a.git", path="holds"),
            ],
        ),
        row(
            {
                "Harness.Hooks.0.BeforeToolCall": {
                    "Name": "gate",
                    "Target": {"Lambda": {"Arn": FUNCTION_ARN, "TimeoutSeconds": 9, "FailureMode": "allow"}},
                },
                "may lambda:InvokeFunction": [FUNCTION_ARN],
            },
            hooks=[
                ours.Hook(
                    "before_tool_call",
                    FUNCTION_ARN,
                    name="gate",
                    timeout=Duration.seconds(9),
                    failure_mode="allow",
                )
            ],
        ),
        row(
            {
                "GatewayTarget.Name": "billing",
                f"{TARGET}.ToolSchema.InlinePayload.0.Description": "Bills.",
                "Function.Environment.Variables": {"PROMPTED_AGENT_TARGET": ALIAS_ARN},
            },
            collaborators=[ours.Collaborator(ALIAS_ARN, "Bills.", name="billing")],
        ),
        row(
            {
                f"{NETWORK}.NetworkMode": "VPC",
                f"{NETWORK}.NetworkModeConfig.Subnets": ["subnet-1"],
                "SecurityGroup.VpcId": "vpc-1",
                "may ecr:BatchGetImage": ["arn:<Partition>:ecr:us-east-1:*:repository/harness-*"],
            },
            vpc=vpc,
        ),
        row({f"{NETWORK}.NetworkModeConfig.Subnets": ["subnet-2"]}, vpc_subnets=["subnet-2"], vpc=vpc),
        row({f"{NETWORK}.NetworkModeConfig.SecurityGroups": ["sg-3"]}, security_groups=["sg-3"], vpc=vpc),
        row({"Harness.EnvironmentVariables": {"MODE": "dry"}}, environment_variables={"MODE": "dry"}),
        row(
            {f"{RUNTIME}.FilesystemConfigurations": [{"SessionStorage": {"MountPath": "/mnt/work"}}]},
            file_systems=[ours.FileSystem("/mnt/work")],
        ),
        row(
            {
                "Harness.EnvironmentArtifact.ContainerConfiguration.ContainerUri": IMAGE,
                "may ecr:BatchGetImage": [f"arn:<Partition>:ecr:us-east-1:{ACCOUNT}:repository/tools"],
            },
            container_uri=IMAGE,
        ),
        row(
            {
                "Harness.Truncation": {
                    "Strategy": "summarization",
                    "Config": {"Summarization": {"SummaryRatio": 0.4, "PreserveRecentMessages": 6}},
                }
            },
            truncation=ours.Truncation("summarization", summary_ratio=0.4, preserve_recent_messages=6),
        ),
        row(
            {f"{RUNTIME}.LifecycleConfiguration": {"IdleRuntimeSessionTimeout": 600, "MaxLifetime": 600}},
            max_lifetime=Duration.minutes(10),
        ),
        row(
            {
                "Harness.Model": {
                    "OpenAiModelConfig": {
                        "ModelId": "gpt-5.4",
                        "ApiKeyArn": PROVIDER_ARN,
                        "ApiBase": "https://a.example",
                    }
                },
                "may secretsmanager:GetSecretValue": [
                    f"arn:<Partition>:secretsmanager:us-east-1:{ACCOUNT}:secret:"
                    "bedrock-agentcore-identity!default/apikey/openai-*"
                ],
                "may bedrock:InvokeModel": None,
                "warnings": [],
            },
            provider=ours.ModelProvider(
                "openai", api_key=ours.ApiKey(PROVIDER_ARN), api_base="https://a.example"
            ),
            model="gpt-5.4",
        ),
        row(
            {f"{MODEL}.ApiFormat": "chat_completions", "may bedrock-mantle:CallWithBearerToken": ["*"]},
            api_format="chat_completions",
        ),
        row(
            {
                "Harness.AuthorizerConfiguration.CustomJWTAuthorizer": {
                    "DiscoveryUrl": ISSUER,
                    "AllowedClients": ["a"],
                    "AllowedAudience": ["b"],
                    "AllowedScopes": ["c"],
                }
            },
            authorizer=ours.JwtAuthorizer(ISSUER, clients=["a"], audiences=["b"], scopes=["c"]),
        ),
        row(
            {"Gateway.PolicyEngineConfiguration": {"Arn": ENGINE_ARN, "Mode": "ENFORCE"}},
            policy_engine=engine,
            tools=[ours.LambdaTools(FUNCTION_ARN, functions=[get_weather])],
        ),
        row({"denied": []}, deny_assume_role=False),
        row({"denied": ["sts:AssumeRole"]}),
        row({"LogRetention.RetentionInDays": 7}, log_retention=logs.RetentionDays.ONE_WEEK),
    ],
}


def value_at(result, place):
    if place == "warnings":
        return result.warnings
    if place == "denied":
        statements = result.one("Policy")["PolicyDocument"]["Statement"]
        return [statement["Action"] for statement in statements if statement["Effect"] == "Deny"]
    if place == "deletion":
        return {resource.get("DeletionPolicy") for resource in result.resources.values()}
    if place.startswith("may "):
        return result.grants().get(place.removeprefix("may "))
    kind, *path = place.split(".")
    value = result.one(kind)
    for part in path:
        value = value[int(part)] if isinstance(value, list) else value[part]
    return value


@pytest.mark.parametrize(
    ("kind", "files", "options", "expected"),
    [
        pytest.param(kind, *rest, id=f"{kind.__name__}-{keyword}")
        for kind, rows in ROWS.items()
        for keyword, *rest in rows
    ],
)
def test_a_keyword_reaches_the_template(folder, kind, files, options, expected):
    stack = new_stack("us-east-1")
    given = {
        name: value(stack) if value in (key, role, vpc, engine) else value for name, value in options.items()
    }
    settings = 'target = "harness"' if kind is PromptedHarness else ""
    kind(stack, "Agent", prompts=folder(agent_files(files, settings)), **given)
    result = Synthesized(stack)
    assert {place: value_at(result, place) for place in expected} == expected


@pytest.mark.parametrize("kind", ROWS)
def test_every_keyword_has_a_row(kind):
    parameters = inspect.signature(kind.__init__).parameters.values()
    keywords = {parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY}
    assert keywords == {keyword for keyword, *_ in ROWS[kind]}


METRICS = {
    "invocations": "InvocationCount Sum",
    "total_time": "TotalTime Average",
    "time_to_first_token": "TTFT Average",
    "throttles": "InvocationThrottles Sum",
    "client_errors": "InvocationClientErrors Sum",
    "server_errors": "InvocationServerErrors Sum",
    "model_latency": "ModelLatency Average",
    "model_invocations": "ModelInvocationCount Sum",
    "model_throttles": "ModelInvocationThrottles Sum",
    "model_client_errors": "ModelInvocationClientErrors Sum",
    "model_server_errors": "ModelInvocationServerErrors Sum",
    "input_tokens": "InputTokenCount Sum",
    "output_tokens": "OutputTokenCount Sum",
}


def test_each_metric_has_its_name_and_statistic(agent):
    made = agent()
    metrics = {name[7:]: getattr(made, name)() for name in dir(made) if name.startswith("metric_")}
    assert {name: f"{metric.metric_name} {metric.statistic}" for name, metric in metrics.items()} == METRICS


def test_each_metric_of_a_harness_has_its_name_and_statistic(agent):
    made = agent(kind=PromptedHarness)
    metrics = {name[7:]: getattr(made, name)() for name in dir(made) if name.startswith("metric_")}
    assert {name: f"{metric.metric_name} {metric.statistic}" for name, metric in metrics.items()} == {
        "invocations": "Invocations Sum",
        "total_time": "Latency Average",
        "throttles": "Throttles Sum",
        "client_errors": "UserErrors Sum",
        "server_errors": "SystemErrors Sum",
        "sessions": "SessionCount Sum",
    }

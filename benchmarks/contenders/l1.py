"""The same resources on L1, as a careful team would write them."""

import hashlib

from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_iam as iam


def smallest(stack, id, prompts):
    instruction = (prompts / "instruction.txt").read_text("utf-8")
    template = (prompts / "ORCHESTRATION.json").read_text("utf-8")
    here = f"arn:{stack.partition}:bedrock:{stack.region}:{stack.account}"
    conditions = {
        "StringEquals": {"aws:SourceAccount": stack.account},
        "ArnLike": {"aws:SourceArn": f"{here}:agent/*"},
    }
    role = iam.Role(
        stack, f"{id}Role", assumed_by=iam.ServicePrincipal("bedrock.amazonaws.com", conditions=conditions)
    )
    verbs = ("InvokeModel", "InvokeModelWithResponseStream", "GetInferenceProfile", "GetFoundationModel")
    grant = iam.Grant.add_to_principal(
        grantee=role,
        actions=[f"bedrock:{verb}" for verb in verbs],
        resource_arns=[
            f"{here}:inference-profile/us.amazon.nova-pro-v1:0",
            f"arn:{stack.partition}:bedrock:*::foundation-model/amazon.nova-pro-v1:0",
        ],
    )
    step = bedrock.CfnAgent.PromptConfigurationProperty(
        prompt_type="ORCHESTRATION",
        prompt_creation_mode="OVERRIDDEN",
        prompt_state="ENABLED",
        base_prompt_template=template,
        inference_configuration=bedrock.CfnAgent.InferenceConfigurationProperty(
            temperature=1,
            top_p=1,
            top_k=1,
            maximum_length=1024,
            stop_sequences=["</answer>", "\n\n<thinking>", "\n<thinking>", " <thinking>"],
        ),
    )
    agent = bedrock.CfnAgent(
        stack,
        id,
        agent_name=f"{stack.stack_name}-{id}",
        agent_resource_role_arn=role.role_arn,
        auto_prepare=True,
        foundation_model="us.amazon.nova-pro-v1:0",
        instruction=instruction,
        prompt_override_configuration=bedrock.CfnAgent.PromptOverrideConfigurationProperty(
            prompt_configurations=[step]
        ),
    )
    grant.apply_before(agent)
    digest = hashlib.sha256((instruction + template).encode()).hexdigest()
    bedrock.CfnAgentAlias(
        stack, f"{id}Live", agent_alias_name="live", agent_id=agent.attr_agent_id, description=digest
    )


def harness(stack, id, prompts):
    from aws_cdk.aws_bedrockagentcore import CfnHarness, CfnHarnessEndpoint

    name, account = f"{stack.stack_name}_{id}", stack.account
    start, here = f"arn:{stack.partition}", f"{stack.region}:{account}"
    conditions = {
        "StringEquals": {"aws:SourceAccount": account},
        "ArnLike": {"aws:SourceArn": f"{start}:bedrock-agentcore:{here}:*"},
    }
    principal = iam.ServicePrincipal("bedrock-agentcore.amazonaws.com", conditions=conditions)
    role = iam.Role(stack, f"{id}Role", assumed_by=principal)
    identities = f"{start}:bedrock-agentcore:{here}:workload-identity-directory/default"
    xray = ("PutTraceSegments", "PutTelemetryRecords", "GetSamplingRules", "GetSamplingTargets")
    statements = [
        iam.PolicyStatement(
            actions=["bedrock:InvokeModel", "bedrock:InvokeModelWithResponseStream"],
            resources=[
                f"{start}:bedrock:{here}:inference-profile/us.amazon.nova-pro-v1:0",
                f"{start}:bedrock:*::foundation-model/amazon.nova-pro-v1:0",
            ],
        ),
        iam.PolicyStatement(
            actions=["ecr-public:GetAuthorizationToken", "sts:GetServiceBearerToken"]
            + [f"xray:{verb}" for verb in xray],
            resources=["*"],
        ),
        iam.PolicyStatement(
            actions=[
                "logs:CreateLogGroup",
                "logs:CreateLogStream",
                "logs:DescribeLogStreams",
                "logs:PutLogEvents",
            ],
            resources=[f"{start}:logs:{here}:log-group:/aws/bedrock-agentcore/runtimes/*"],
        ),
        iam.PolicyStatement(
            actions=["logs:PutResourcePolicy"],
            resources=[f"{start}:logs:{here}:log-group:/aws/bedrock-agentcore/runtimes/*"],
        ),
        iam.PolicyStatement(
            actions=["logs:DescribeLogGroups"], resources=[f"{start}:logs:{here}:log-group:*"]
        ),
        iam.PolicyStatement(
            actions=["cloudwatch:PutMetricData"],
            resources=["*"],
            conditions={"StringEquals": {"cloudwatch:namespace": "bedrock-agentcore"}},
        ),
        iam.PolicyStatement(
            actions=[
                "bedrock-agentcore:GetWorkloadAccessToken",
                "bedrock-agentcore:GetWorkloadAccessTokenForJWT",
            ],
            resources=[identities, f"{identities}/workload-identity/harness_{name}-*"],
        ),
        iam.PolicyStatement(effect=iam.Effect.DENY, actions=["sts:AssumeRole"], resources=["*"]),
    ]
    policy = iam.Policy(stack, f"{id}Policy", statements=statements, roles=[role])
    resource = CfnHarness(
        stack,
        id,
        harness_name=name,
        execution_role_arn=role.role_arn,
        model={"bedrockModelConfig": {"modelId": "us.amazon.nova-pro-v1:0"}},
        system_prompt=[{"text": (prompts / "instruction.txt").read_text("utf-8")}],
        allowed_tools=["@no_tools"],
        memory={"disabled": {}},
        max_iterations=20,
        max_tokens=32_000,
        timeout_seconds=300,
    )
    resource.node.add_dependency(policy)
    CfnHarnessEndpoint(
        stack,
        f"{id}Live",
        endpoint_name="live",
        harness_id=resource.attr_harness_id,
        target_version=resource.attr_version,
    )

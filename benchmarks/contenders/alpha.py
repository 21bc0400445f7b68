"""The same agents on aws_cdk.aws_bedrock_alpha."""

from aws_cdk import Duration
from aws_cdk import aws_bedrock as l1
from aws_cdk import aws_bedrock_alpha as bedrock
from aws_cdk import aws_iam as iam


def prompted(stack, id, prompts, **options):
    step = bedrock.PromptStepConfigBase(
        step_type=bedrock.AgentStepType.ORCHESTRATION,
        step_enabled=True,
        custom_prompt_template=(prompts / "ORCHESTRATION.json").read_text("utf-8"),
        inference_config=bedrock.InferenceConfiguration(
            temperature=1,
            top_p=1,
            top_k=1,
            maximum_length=1024,
            stop_sequences=["</answer>", "\n\n<thinking>", "\n<thinking>", " <thinking>"],
        ),
    )
    agent = bedrock.Agent(
        stack,
        id,
        instruction=(prompts / "instruction.txt").read_text("utf-8"),
        foundation_model=bedrock.CrossRegionInferenceProfile.from_config(
            geo_region=bedrock.CrossRegionInferenceProfileRegion.US,
            model=bedrock.BedrockFoundationModel.AMAZON_NOVA_PRO_V1,
        ),
        prompt_override_configuration=bedrock.PromptOverrideConfiguration.from_steps([step]),
        should_prepare_agent=True,
        **options,
    )
    bedrock.AgentAlias(
        stack, f"{id}Live", agent=agent, agent_alias_name="live", description=agent.last_updated
    )
    return agent


def smallest(stack, id, prompts):
    prompted(stack, id, prompts)


def support(stack, id, prompts, function, order_status, help_pages, guardrail):
    order_id = bedrock.FunctionParameterProps(
        type=bedrock.ParameterType.STRING,
        required=True,
        description="The number on the order's confirmation, such as A-1001.",
    )
    tool = bedrock.FunctionProps(
        name="order_status", description="Look up where an order is.", parameters={"order_id": order_id}
    )
    group = bedrock.AgentActionGroup(
        name="order_status",
        executor=bedrock.ActionGroupExecutor.from_lambda(function),
        function_schema=bedrock.FunctionSchema(functions=[tool]),
        force_delete=True,
    )
    agent = prompted(
        stack,
        id,
        prompts,
        action_groups=[group],
        guardrail=bedrock.Guardrail.from_cfn_guardrail(guardrail),
        memory=bedrock.Memory.session_summary(memory_duration=Duration.days(30)),
    )
    # The alpha Agent has no property for knowledge bases.
    agent.node.find_child("Resource").knowledge_bases = [
        l1.CfnAgent.AgentKnowledgeBaseProperty(
            knowledge_base_id=help_pages.ref, description="Rules on delivery and returns."
        )
    ]
    actions = ["bedrock:Retrieve", "bedrock:RetrieveAndGenerate"]
    iam.Grant.add_to_principal(
        grantee=agent, actions=actions, resource_arns=[help_pages.attr_knowledge_base_arn]
    )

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

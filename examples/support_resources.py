"""What the support agent is given: ordinary CDK resources, with nothing of prompted-agent in them."""

from pathlib import Path

from aws_cdk import Stack
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_s3vectors as s3vectors


def orders_function(stack: Stack) -> lambda_.Function:
    code = lambda_.Code.from_asset(str(Path(__file__).parent / "support_tools"), exclude=["__pycache__"])
    function = lambda_.Function(
        stack, "Orders", runtime=lambda_.Runtime.PYTHON_3_13, handler="orders.handler", code=code
    )
    # The CDK repeats the dependency that the role's ARN already makes, and cfn-lint remarks on it.
    function.node.default_child.add_deletion_override("DependsOn")
    return function


def guardrail(stack: Stack) -> bedrock.CfnGuardrail:
    attacks = {"type": "PROMPT_ATTACK", "inputStrength": "HIGH", "outputStrength": "NONE"}
    return bedrock.CfnGuardrail(
        stack,
        "Guardrail",
        name=f"{stack.stack_name}-support",
        blocked_input_messaging="That is not something I can help with.",
        blocked_outputs_messaging="That is not something I can help with.",
        content_policy_config={"filtersConfig": [attacks]},
    )


def help_pages(stack: Stack, *, managed: bool) -> bedrock.CfnKnowledgeBase:
    """An empty knowledge base: add a data source to fill it."""
    conditions = {"StringEquals": {"aws:SourceAccount": stack.account}}
    principal = iam.ServicePrincipal("bedrock.amazonaws.com", conditions=conditions)
    role = iam.Role(stack, "HelpPagesRole", assumed_by=principal)
    if managed:
        return bedrock.CfnKnowledgeBase(
            stack,
            "ManagedHelpPages",
            name=f"{stack.stack_name}-managed-help-pages",
            role_arn=role.role_arn,
            knowledge_base_configuration={"type": "MANAGED", "managedKnowledgeBaseConfiguration": {}},
        )
    index = s3vectors.CfnIndex(
        stack,
        "HelpPagesIndex",
        vector_bucket_arn=s3vectors.CfnVectorBucket(stack, "HelpPagesVectors").attr_vector_bucket_arn,
        data_type="float32",
        dimension=1024,
        distance_metric="cosine",
        metadata_configuration={
            "nonFilterableMetadataKeys": ["AMAZON_BEDROCK_TEXT", "AMAZON_BEDROCK_METADATA"]
        },
    )
    embedding = f"arn:{stack.partition}:bedrock:{stack.region}::foundation-model/amazon.titan-embed-text-v2:0"
    verbs = ("GetIndex", "QueryVectors", "GetVectors", "PutVectors", "DeleteVectors")
    grant = iam.Grant.add_to_principal(
        grantee=role,
        actions=["bedrock:InvokeModel", *(f"s3vectors:{verb}" for verb in verbs)],
        resource_arns=[embedding, index.attr_index_arn],
    )
    pages = bedrock.CfnKnowledgeBase(
        stack,
        "HelpPages",
        name=f"{stack.stack_name}-help-pages",
        role_arn=role.role_arn,
        knowledge_base_configuration={
            "type": "VECTOR",
            "vectorKnowledgeBaseConfiguration": {"embeddingModelArn": embedding},
        },
        storage_configuration={
            "type": "S3_VECTORS",
            "s3VectorsConfiguration": {"indexArn": index.attr_index_arn},
        },
    )
    grant.apply_before(pages)
    return pages

"""What the support agent is given: ordinary CDK resources, with nothing of prompted-agent in them."""

from pathlib import Path

from aws_cdk import Stack
from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_lambda as lambda_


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

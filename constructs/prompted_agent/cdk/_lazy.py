"""`aws_cdk`, for type hints. It is loaded when a hint is looked at.

Loading the CDK starts Node, and modules such as aws_lambda take a while more.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import aws_cdk.aws_bedrockagentcore
    import aws_cdk.aws_cloudwatch
    import aws_cdk.aws_ec2
    import aws_cdk.aws_iam
    import aws_cdk.aws_kms
    import aws_cdk.aws_lambda
    import aws_cdk.aws_logs
else:

    class _LazyCdk:
        def __getattr__(self, name):
            return getattr(import_module("aws_cdk"), name)

    aws_cdk = _LazyCdk()

__all__ = ["aws_cdk"]

"""The CloudWatch metrics of a harness's endpoint."""

from __future__ import annotations

from typing import Any

from prompted_agent._accepted import aws_cdk
from prompted_agent.cdk._metrics import Metrics


class HarnessMetrics(Metrics):
    """The dimensions are inferred: AWS points to its runtime's metrics, and no source shows a harness's own.

    An error that comes inside a stream follows an HTTP 200, and may not be counted.
    """

    _namespace = "AWS/Bedrock-AgentCore"

    def metric_invocations(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Requests to the harness."""
        return self.metric("Invocations", **options)

    def metric_total_time(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Milliseconds for a whole request, averaged."""
        return self._average("Latency", options)

    def metric_throttles(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Requests that were throttled."""
        return self.metric("Throttles", **options)

    def metric_client_errors(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Requests that failed through the caller's fault."""
        return self.metric("UserErrors", **options)

    def metric_server_errors(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Requests that failed in the service."""
        return self.metric("SystemErrors", **options)

    def metric_sessions(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Sessions that were started."""
        return self.metric("SessionCount", **options)

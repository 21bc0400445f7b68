"""The CloudWatch metrics that Bedrock publishes for an agent's alias."""

from __future__ import annotations

from typing import Any

from prompted_agent._accepted import aws_cdk
from prompted_agent.cdk._metrics import Metrics


class AgentMetrics(Metrics):
    _namespace = "AWS/Bedrock/Agents"

    def metric_invocations(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Requests to the agent."""
        return self.metric("InvocationCount", **options)

    def metric_total_time(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Milliseconds for a whole request, averaged."""
        return self._average("TotalTime", options)

    def metric_time_to_first_token(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Milliseconds until a streamed answer starts, averaged."""
        return self._average("TTFT", options)

    def metric_throttles(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Requests that were throttled."""
        return self.metric("InvocationThrottles", **options)

    def metric_client_errors(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Requests that failed through the caller's fault."""
        return self.metric("InvocationClientErrors", **options)

    def metric_server_errors(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Requests that failed in the service."""
        return self.metric("InvocationServerErrors", **options)

    def metric_model_latency(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Milliseconds for one model call, averaged."""
        return self._average("ModelLatency", options)

    def metric_model_invocations(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Calls from the agent to its model."""
        return self.metric("ModelInvocationCount", **options)

    def metric_model_throttles(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Model calls that were throttled."""
        return self.metric("ModelInvocationThrottles", **options)

    def metric_model_client_errors(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Model calls that were refused."""
        return self.metric("ModelInvocationClientErrors", **options)

    def metric_model_server_errors(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Model calls that failed in the service."""
        return self.metric("ModelInvocationServerErrors", **options)

    def metric_input_tokens(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Tokens sent to the model."""
        return self.metric("InputTokenCount", **options)

    def metric_output_tokens(self, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Tokens that the model wrote."""
        return self.metric("OutputTokenCount", **options)

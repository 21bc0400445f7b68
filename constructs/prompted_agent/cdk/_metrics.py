"""What the CloudWatch metrics of both services share."""

from __future__ import annotations

from typing import Any, ClassVar

from prompted_agent._accepted import aws_cdk


class Metrics:
    """`options` are those of `aws_cloudwatch.Metric`, such as `period` and `statistic`."""

    _namespace: ClassVar[str]

    def _metric_dimensions(self) -> dict[str, str]:
        raise NotImplementedError

    def metric(self, metric_name: str, **options: Any) -> aws_cdk.aws_cloudwatch.Metric:
        """Any metric of the alias or endpoint, which for a construct is `live`. It is a sum by default."""
        from aws_cdk.aws_cloudwatch import Metric

        if "dimensions_map" not in options:
            options["dimensions_map"] = self._metric_dimensions()
        options.setdefault("statistic", "Sum")
        return Metric(namespace=self._namespace, metric_name=metric_name, **options)

    def _average(self, metric_name: str, options: dict[str, Any]) -> aws_cdk.aws_cloudwatch.Metric:
        return self.metric(metric_name, **({"statistic": "Average"} | options))

"""The custom resource that ingests a bucket, and is done when the job is."""

from __future__ import annotations

from aws_cdk import CustomResource, Duration, Stack
from aws_cdk import aws_bedrock as bedrock
from aws_cdk.custom_resources import Provider
from constructs import Construct

from prompted_agent.cdk._function import OwnFunction
from prompted_agent.cdk._layer import read_runtime_files
from prompted_agent.cdk._nag import acknowledge_provider
from prompted_agent.cdk._role import allow
from prompted_agent.cdk._uploads import Upload

_INDEX = b"from prompted_agent.runtime.ingestion import serve_ingestion as handler\n"
_ACTIONS = (
    "StartIngestionJob",
    "StopIngestionJob",
    "ListIngestionJobs",
    "GetIngestionJob",
    "ListKnowledgeBaseDocuments",
)


class Ingestion(Construct):
    def __init__(
        self, scope: Construct, base: bedrock.CfnKnowledgeBase, source: bedrock.CfnDataSource, upload: Upload
    ) -> None:
        super().__init__(scope, "Ingestion")
        handler = OwnFunction(self, "Handler", read_runtime_files([]) | {"index.py": _INDEX}, 120)
        handler.grant(allow([f"bedrock:{action}" for action in _ACTIONS], [base.attr_knowledge_base_arn]))
        handler.grant(allow(["cloudformation:DescribeStacks"], [Stack.of(self).stack_id]))
        provider = Provider(
            self,
            "Provider",
            on_event_handler=handler.function,
            is_complete_handler=handler.function,
            query_interval=Duration.seconds(10),  # a job can be started once in that time
            total_timeout=Duration.hours(1),
        )
        acknowledge_provider(provider, handler.function.function_arn, Stack.of(self))
        self.resource = CustomResource(
            self,
            "Job",
            resource_type="Custom::PromptedAgentIngestion",
            service_token=provider.service_token,
            # It runs again whenever one of these changes, and so in a rollback too.
            properties={
                "KnowledgeBaseId": base.attr_knowledge_base_id,
                "DataSourceId": source.attr_data_source_id,
                "Files": upload.digest,
            },
        )
        self.resource.node.add_dependency(upload.deployment, handler)

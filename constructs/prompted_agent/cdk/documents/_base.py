"""A bucket, a knowledge base on S3 Vectors, its data source and their role."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator

from aws_cdk import aws_bedrock as bedrock
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3vectors as s3vectors
from constructs import Construct

from prompted_agent._accepted import aws_cdk
from prompted_agent.cdk._role import ServiceRole, Statement, allow
from prompted_agent.cdk._stack import StackFacts, unique_name
from prompted_agent.cdk._uploads import create_bucket, upload_files
from prompted_agent.cdk.documents._ingestion import Ingestion
from prompted_agent.checks import ARGUMENT
from prompted_agent.findings import Finding
from prompted_agent.models import count_dimensions
from prompted_agent.prompts import DocumentSet
from prompted_agent.targets import KnowledgeBaseValues
from prompted_agent.tools import short_name

_INDEXER = "indexing.s3vectors.amazonaws.com"
_VECTOR_ACTIONS = ("GetIndex", "QueryVectors", "GetVectors", "PutVectors", "DeleteVectors")


class DocumentBase(Construct):
    def __init__(
        self, scope: Construct, documents: DocumentSet, facts: StackFacts, key: aws_cdk.aws_kms.IKey | None
    ) -> None:
        super().__init__(scope, f"Documents-{short_name(documents.name, 60, '-')}")
        self._documents, self._facts, self._key_arn = documents, facts, key.key_arn if key else None
        self._model_arn = facts.arn(f"foundation-model/{documents.embedding_model}", account="")
        # A change of these replaces the index and the base. Old vectors must not stay, and nor can the names.
        fixed = json.dumps([documents.embedding_model, facts.stack.resolve(self._key_arn)], sort_keys=True)
        self._generation = hashlib.sha256(fixed.encode()).hexdigest()[:8]
        self.findings = list(self._let_indexer_decrypt(key)) if key else []
        self.bucket = bucket = create_bucket(self, key)
        files = {each.name: each.read_upload() for each in documents.uploads}
        upload = upload_files(self, files, bucket, prune=True)
        base = self._create_base(self._create_index(), bucket.bucket_arn)
        source = bedrock.CfnDataSource(
            self,
            "Source",
            name="documents",
            knowledge_base_id=base.attr_knowledge_base_id,
            data_source_configuration={"type": "S3", "s3Configuration": {"bucketArn": bucket.bucket_arn}},
            data_deletion_policy="RETAIN",  # DELETE can fail a teardown, and the index is deleted anyway
            server_side_encryption_configuration={"kmsKeyArn": self._key_arn} if key else None,
        )
        self.ingestion = Ingestion(self, base, source, upload).resource
        self.values = KnowledgeBaseValues(
            base.attr_knowledge_base_id,
            base.attr_knowledge_base_arn,
            documents.description,
            documents.where,
            documents.name,
            type="VECTOR",
        )

    def _let_indexer_decrypt(self, key: aws_cdk.aws_kms.IKey) -> Iterator[Finding]:
        statement = iam.PolicyStatement(
            principals=[iam.ServicePrincipal(_INDEXER)],
            actions=["kms:Decrypt"],
            resources=["*"],
            conditions=self._facts.limit_to_source("bucket/*", "s3vectors"),
        )
        if not key.add_to_resource_policy(statement).statement_added:
            message = "encryption_key is defined elsewhere, so S3 Vectors cannot be given the use of it."
            fix = f"Make sure that the key's policy allows kms:Decrypt to {_INDEXER}."
            yield ARGUMENT.at(self._documents.where, message, fix, certain=False)

    def _create_index(self) -> s3vectors.CfnIndex:
        encryption = {"sseType": "aws:kms", "kmsKeyArn": self._key_arn} if self._key_arn else None
        vectors = s3vectors.CfnVectorBucket(self, "Vectors", encryption_configuration=encryption)
        return s3vectors.CfnIndex(
            self,
            "Index",
            index_name=f"documents-{self._generation}",
            vector_bucket_arn=vectors.attr_vector_bucket_arn,
            data_type="float32",
            dimension=count_dimensions(self._documents.embedding_model),
            distance_metric="cosine",
            # Or each chunk's text would count toward the 2 KB that can be filtered on.
            metadata_configuration={
                "nonFilterableMetadataKeys": ["AMAZON_BEDROCK_TEXT", "AMAZON_BEDROCK_METADATA"]
            },
        )

    def _create_base(self, index: s3vectors.CfnIndex, bucket_arn: str) -> bedrock.CfnKnowledgeBase:
        role = ServiceRole(self, self._facts, "bedrock", "knowledge-base/*", None)
        base = bedrock.CfnKnowledgeBase(
            self,
            "Base",
            name=f"{unique_name(self, 90, '-')}-{self._generation}",
            role_arn=role.role.role_arn,
            knowledge_base_configuration={
                "type": "VECTOR",
                "vectorKnowledgeBaseConfiguration": {"embeddingModelArn": self._model_arn},
            },
            storage_configuration={
                "type": "S3_VECTORS",
                "s3VectorsConfiguration": {"indexArn": index.attr_index_arn},
            },
        )
        # Its id follows the generation, so the old base keeps its rights until it is deleted.
        rights = list(self._list_rights(index.attr_index_arn, bucket_arn))
        if policy := role.create_policy(rights, f"Policy{self._generation}"):
            base.node.add_dependency(policy)
        return base

    def _list_rights(self, index_arn: str, bucket_arn: str) -> Iterator[Statement]:
        ours = {"aws:ResourceAccount": self._facts.account}
        yield allow(["bedrock:InvokeModel"], [self._model_arn])
        yield allow([f"s3vectors:{action}" for action in _VECTOR_ACTIONS], [index_arn])
        yield allow(["s3:ListBucket"], [bucket_arn], StringEquals=ours)
        why = "The bucket holds this knowledge base's documents, and nothing else."
        yield allow(["s3:GetObject"], [f"{bucket_arn}/*"], why_wildcard=why, StringEquals=ours)
        if self._key_arn:
            yield allow(["kms:Decrypt", "kms:GenerateDataKey"], [self._key_arn])

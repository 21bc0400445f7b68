"""The knowledge base that a set of documents becomes, on either construct."""

from prompted_agent.cdk.documents._base import DocumentBase

__all__ = ["DocumentBase"]

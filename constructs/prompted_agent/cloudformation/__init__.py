"""Reads templates, cdk.out directories and saved API output, without the CDK."""

from prompted_agent.cloudformation._document import Document, Node, parse_document, read_document
from prompted_agent.cloudformation._intrinsics import (
    DEFERRED_MARKER,
    ESCAPED_IN_JSON,
    Deferred,
    Flattener,
    flatten_to_text,
    is_intrinsic,
)
from prompted_agent.cloudformation._replacement import is_versioned, select_identity
from prompted_agent.cloudformation._templates import (
    AGENT,
    GATE,
    HARNESS,
    NOTED_TEXTS,
    Resource,
    assembly_templates,
    is_assembly,
    referred_to,
    resources_of,
)

__all__ = [
    "AGENT", "DEFERRED_MARKER", "ESCAPED_IN_JSON", "GATE", "HARNESS", "NOTED_TEXTS", "Deferred", "Document",
    "Flattener", "Node", "Resource", "assembly_templates", "flatten_to_text", "is_assembly", "is_intrinsic",
    "is_versioned", "parse_document", "read_document", "referred_to", "resources_of", "select_identity",
]  # fmt: skip

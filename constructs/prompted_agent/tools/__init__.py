"""Turns functions, written-out specs and OpenAPI files into plain tool schemas. Internal."""

from prompted_agent.tools._functions import describe
from prompted_agent.tools._group import (
    TYPES,
    ApiSchema,
    FunctionSchema,
    Operation,
    ToolGroup,
    default_name,
    short_name,
)
from prompted_agent.tools._openapi import INVALID, OpenApiSource, payload, read_openapi
from prompted_agent.tools._spec import ToolSpec

__all__ = [
    "INVALID", "TYPES", "ApiSchema", "FunctionSchema", "OpenApiSource", "Operation", "ToolGroup", "ToolSpec",
    "default_name", "describe", "payload", "read_openapi", "short_name",
]  # fmt: skip

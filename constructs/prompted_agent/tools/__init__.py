"""Functions, written-out specs and OpenAPI files, as one kind of tool definition."""

from prompted_agent.tools._functions import describe_tool
from prompted_agent.tools._group import ToolGroup, name_group, short_name
from prompted_agent.tools._openapi import (
    INVALID_OPENAPI,
    ApiSchema,
    OpenApiSource,
    Operation,
    read_openapi,
    write_payload,
)
from prompted_agent.tools._servers import ApiKey, McpServer, OAuth
from prompted_agent.tools._spec import ToolSpec
from prompted_agent.tools._tool import (
    FLAT_TYPES,
    Schema,
    Tool,
    build_object_schema,
    check_flat,
    describe_in_words,
    is_nested,
)

__all__ = [
    "FLAT_TYPES", "INVALID_OPENAPI", "ApiKey", "ApiSchema", "McpServer", "OAuth", "OpenApiSource",
    "Operation", "Schema", "Tool", "ToolGroup", "ToolSpec", "build_object_schema", "check_flat",
    "describe_in_words", "describe_tool", "is_nested", "name_group", "read_openapi", "short_name",
    "write_payload",
]  # fmt: skip

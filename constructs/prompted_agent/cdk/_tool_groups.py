"""Reads `LambdaTools` and `ClientTools` into plain groups, for either service."""

import os
from collections.abc import Mapping
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from aws_cdk import App, Stack

from prompted_agent._tokens import is_token, known_text
from prompted_agent.cdk._cycles import Dependencies
from prompted_agent.cdk._errors import refuse, refuse_argument
from prompted_agent.cdk._features import ClientTools, LambdaTools
from prompted_agent.cdk._internals import NO_STAGING
from prompted_agent.cdk._references import read_function_arn
from prompted_agent.checks import ARGUMENT, check_schema_text
from prompted_agent.files import Reader, dump_json
from prompted_agent.findings import Finding, Location
from prompted_agent.runtime.tools import find_registration
from prompted_agent.tools import (
    OpenApiSource,
    ToolGroup,
    ToolSpec,
    describe_tool,
    name_group,
    read_openapi,
    short_name,
)

_SCHEMA_HOLDERS: dict[object, Stack] = {}


def read_group(tools: LambdaTools | ClientTools, reader: Reader, dependencies: Dependencies) -> ToolGroup:
    where = tools._where
    given = list(tools.functions) if isinstance(tools.functions, list | tuple) else [tools.functions]
    if bool(given) == (tools.openapi is not None):
        message = "A tool group has both functions and openapi." if given else "A tool group has no tools."
        refuse([ARGUMENT.at(where, message, "Give either functions=[...] or openapi=.")])
    findings: list[Finding] = []
    functions = []
    for tool in given:
        if not (isinstance(tool, ToolSpec) or callable(tool)):
            refuse_argument("An item of functions", tool, "a Python function or a ToolSpec", where)
        functions.append(describe_tool(tool, where, findings))
    source = _find_schema(tools.openapi, where)
    in_s3 = source if isinstance(source, tuple) else None
    api = None if source is None or isinstance(source, tuple) else read_openapi(source, where, reader)
    # The CDK would fail on a pasted token before it came to validation.
    if api and api.stem is not None and is_token(dump_json(api.document)):
        refuse(check_schema_text(api))
    name = tools.name
    if name is None and in_s3:
        name = short_name(known_text(in_s3[1]).rpartition("/")[2].partition(".")[0] or "api", 20)
    elif name is None:
        name = name_group(functions, api)
    if api:
        functions = [api.describe(operation, where) for operation in api.operations]
    confirm = (tools.confirm,) if isinstance(tools.confirm, str) else tuple(tools.confirm)
    confirm += tuple(tool.name for tool in functions if tool.needs_approval and tool.name not in confirm)
    arn = _prepare_function(tools, dependencies) if isinstance(tools, LambdaTools) else None
    return ToolGroup(
        name,
        where,
        arn,
        tools.description,
        tuple(functions),
        api,
        confirm,
        tuple(findings),
        in_s3,
        # Powertools' resolver reads only the event of Bedrock Agents.
        isinstance(tools, LambdaTools) and (tools.agents_event or any(map(find_registration, given))),
    )


def _find_schema(given: Any, where: Location) -> OpenApiSource | tuple[str, str] | None:
    """What can be read now, or else a bucket and a key."""
    if isinstance(given, str) and given.startswith("s3://"):
        bucket, _, key = given.removeprefix("s3://").partition("/")
        if not (bucket and key):
            refuse_argument("openapi", given, "s3://BUCKET/KEY", where)
        return bucket, key
    if given is None or isinstance(given, str | os.PathLike | Mapping | Traversable):
        return given
    if not hasattr(given, "inline_schema"):
        refuse_argument(
            "openapi", given, "a file, a schema's text or value, an s3:// address or an ApiSchema", where
        )
    if given.s3_file:
        return given.s3_file.bucket_name, given.s3_file.object_key
    if given.inline_schema:
        return str(given.inline_schema)
    # A local file shows its path only to the asset that it is bound to, and it binds once.
    holder = _SCHEMA_HOLDERS.setdefault(given, Stack(App(context={NO_STAGING: True})))
    given.bind(holder)
    paths = [child.asset_path for child in holder.node.find_all() if hasattr(child, "asset_path")]
    if not paths:
        refuse_argument(
            "openapi", given, "the file's path, since this ApiSchema belongs to another agent", where
        )
    return Path(paths[0])


def _prepare_function(tools: LambdaTools, dependencies: Dependencies) -> str:
    """Give the function the layer where it can use one, and return its ARN."""
    arn = read_function_arn("The function of LambdaTools", tools.function, tools._where)
    dependencies.calls(tools.function, "tool", tools._where)
    # `tool_handler` serves function schemas only.
    if tools.layer and tools.openapi is None and not isinstance(tools.function, str):
        from prompted_agent.cdk._layer import add_layer, why_no_layer

        if not why_no_layer(tools.function) and not add_layer(tools.function):
            fix = "Remove one, or pass layer=False if the function does not use tool_handler."
            refuse([ARGUMENT.at(tools._where, "The function has five layers already.", fix)])
    return arn

"""Reads `LambdaTools` and `ClientTools` into plain groups, for either service."""

from prompted_agent._tokens import is_token
from prompted_agent.cdk._cycles import Dependencies
from prompted_agent.cdk._errors import refuse, refuse_argument
from prompted_agent.cdk._features import ClientTools, LambdaTools
from prompted_agent.cdk._references import read_function_arn
from prompted_agent.checks import ARGUMENT, check_schema_text
from prompted_agent.files import Reader, dump_json
from prompted_agent.findings import Finding, PromptError
from prompted_agent.tools import ToolGroup, ToolSpec, describe_tool, name_group, read_openapi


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
    try:
        api = None if tools.openapi is None else read_openapi(tools.openapi, where, reader)
    except PromptError as error:
        refuse(error.findings)
    # The CDK would fail on a pasted token before it came to validation.
    if api and api.stem is not None and is_token(dump_json(api.document)):
        refuse(check_schema_text(api))
    name = name_group(functions, api) if tools.name is None else tools.name
    if api:
        functions = [api.describe(operation, where) for operation in api.operations]
    confirm = (tools.confirm,) if isinstance(tools.confirm, str) else tuple(tools.confirm)
    arn = _prepare_function(tools, dependencies) if isinstance(tools, LambdaTools) else None
    return ToolGroup(name, where, arn, tools.description, tuple(functions), api, confirm, tuple(findings))


def _prepare_function(tools: LambdaTools, dependencies: Dependencies) -> str:
    """Give the function the layer where it can use one, and return its ARN."""
    arn = read_function_arn("The function of LambdaTools", tools.function, tools._where)
    dependencies.calls(tools.function, "tool", tools._where)
    # `tool_handler` serves function schemas only.
    if tools.layer and tools.openapi is None and not isinstance(tools.function, str):
        from prompted_agent.cdk._layer import add_layer, why_no_layer

        if not why_no_layer(tools.function) and not add_layer(tools.function, {}):
            fix = "Remove one, or pass layer=False if the function does not use tool_handler."
            refuse([ARGUMENT.at(tools._where, "The function has five layers already.", fix)])
    return arn

"""A harness's tools, its gateway's targets, and the list that allows them and nothing else."""

from dataclasses import dataclass
from typing import Any

from prompted_agent._tokens import is_token
from prompted_agent.files import drop_empty
from prompted_agent.findings import Location
from prompted_agent.targets._arguments import KnowledgeBaseValues
from prompted_agent.targets._spec import Properties
from prompted_agent.targets.harness._arguments import HarnessArguments
from prompted_agent.tools import Tool, ToolGroup, build_object_schema, describe_in_words, short_name

# No source says what an empty allow-list means, and an absent one allows the shell.
_NO_TOOLS = "@no_tools"


@dataclass(frozen=True)
class GatewayTarget:
    label: str  # what the author calls it
    description: str | None
    configuration: Properties
    actions: tuple[str, ...]  # what the gateway's role needs
    resource: str
    where: Location

    @property
    def name(self) -> str:
        return short_name(self.label, 100, "-")


def list_gateway_targets(arguments: HarnessArguments) -> list[GatewayTarget]:
    bases = [_describe_base(base, number) for number, base in enumerate(arguments.knowledge_bases, 1)]
    return bases + [
        _describe_group(group, group.function_arn) for group in arguments.groups if group.function_arn
    ]


def build_harness_tools(
    arguments: HarnessArguments, gateway_arn: str | None
) -> tuple[list[Properties], list[str]]:
    """The tools, and the patterns that allow them."""
    tools: dict[str, tuple[str, Properties]] = {}
    if arguments.code_interpreter:
        tools["code_interpreter"] = "agentcore_code_interpreter", {"agentCoreCodeInterpreter": {}}
    for tool in (tool for group in arguments.groups if not group.function_arn for tool in group.functions):
        schema = {"description": tool.description, "inputSchema": _narrow_schema(tool, with_enum=True)}
        tools[tool.name] = "inline_function", {"inlineFunction": schema}
    # Sources disagree on which spelling allows a tool that is not a server, so both are given.
    allowed = {*arguments.built_ins, *tools}
    if gateway_arn:
        gateway = {"gatewayArn": gateway_arn, "outboundAuth": {"awsIam": {}}}
        tools["gateway"] = "agentcore_gateway", {"agentCoreGateway": gateway}
    allowed |= {f"@{name}" for name in tools}
    entries = [{"name": name, "type": tools[name][0], "config": tools[name][1]} for name in sorted(tools)]
    return entries, sorted(allowed) or [_NO_TOOLS]


def _narrow_schema(tool: Tool, *, with_enum: bool) -> dict[str, Any]:
    """A gateway's dialect has no `enum`."""
    properties = {}
    for name, schema in tool.properties.items():
        is_array = schema["type"] == "array"
        item = schema.get("items", {}) if is_array else schema
        detail = drop_empty(type=item.get("type", "string"), enum=item.get("enum") if with_enum else None)
        properties[name] = drop_empty(type=schema["type"], description=describe_in_words(schema))
        properties[name] |= {"items": detail} if is_array else detail
    return build_object_schema(properties, tool.required)


def _describe_group(group: ToolGroup, arn: str) -> GatewayTarget:
    tools = [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": _narrow_schema(tool, with_enum=False),
        }
        for tool in group.functions
    ]
    configuration = {"lambda": {"lambdaArn": arn, "toolSchema": {"inlinePayload": tools}}}
    return GatewayTarget(
        group.name, group.description, configuration, ("lambda:InvokeFunction",), arn, group.where
    )


def _describe_base(base: KnowledgeBaseValues, number: int) -> GatewayTarget:
    retrieve = {
        "name": "Retrieve",
        "description": base.description,
        "parameterValues": {"knowledgeBaseId": base.id},
    }
    connector = {
        "source": {"connectorId": "bedrock-knowledge-bases"},
        "enabled": ["Retrieve"],
        "configurations": [retrieve],
    }
    label = f"kb-{base.construct_id or (number if is_token(base.id) else base.id)}"
    actions = ("bedrock:GetKnowledgeBase", "bedrock:Retrieve")
    return GatewayTarget(label, base.description, {"connector": connector}, actions, base.arn, base.where)

"""A harness's tools, its gateway's targets, and the list that allows them and nothing else."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from prompted_agent._tokens import is_token
from prompted_agent.files import drop_empty
from prompted_agent.findings import Location
from prompted_agent.models import NOVA, ModelRef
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
    tools: Sequence[str] = ("Retrieve",)

    @property
    def id(self) -> str:
        """What its logical id is made from, whatever the model."""
        return short_name(self.label, 100, "-")

    def name_for(self, model: ModelRef | None) -> str:
        """The model sees this before each tool's name, and Nova fails on a hyphen there."""
        if model and model.family not in (NOVA, None):
            return self.id
        return re.sub("-(.)", lambda found: found[1].upper(), self.id)


def list_gateway_targets(arguments: HarnessArguments) -> list[GatewayTarget]:
    bases = [_describe_base(base, number) for number, base in enumerate(arguments.knowledge_bases, 1)]
    return bases + [
        _describe_group(group, group.function_arn) for group in arguments.groups if group.function_arn
    ]


def build_harness_tools(arguments: HarnessArguments, gateway_arn: str | None) -> list[Properties]:
    tools: dict[str, tuple[str, Properties]] = {}
    if arguments.code_interpreter:
        tools["code_interpreter"] = "agentcore_code_interpreter", {"agentCoreCodeInterpreter": {}}
    for tool in (tool for group in arguments.groups if not group.function_arn for tool in group.functions):
        schema = {"description": tool.description, "inputSchema": _narrow_schema(tool, with_enum=True)}
        tools[tool.name] = "inline_function", {"inlineFunction": schema}
    if gateway_arn:
        gateway = {"gatewayArn": gateway_arn, "outboundAuth": {"awsIam": {}}}
        tools["gateway"] = "agentcore_gateway", {"agentCoreGateway": gateway}
    return [{"name": name, "type": tools[name][0], "config": tools[name][1]} for name in sorted(tools)]


def list_patterns(name: str, kind: str) -> list[str]:
    """The entries of AllowedTools for a tool. A miss is silent, so each spelling that is reported to work."""
    if kind in ("agentcore_gateway", "remote_mcp"):
        return [f"@{name}", f"@{name}/*"]
    # A bare name means a built-in, so a function never gets one.
    return [f"@{name}"] if kind == "inline_function" else [f"@{name}", name]


def build_allowed_tools(arguments: HarnessArguments, kinds: Mapping[str, str]) -> list[str]:
    """`kinds` has the type of each tool by its name, also of those that were set through the L1."""
    allowed = {
        *arguments.built_ins,
        *(each for name, kind in kinds.items() for each in list_patterns(name, kind)),
    }
    # A long result is moved out of the context, and only this tool reads it back.
    return sorted({*allowed, "@builtin/retrieve_context"}) if allowed else [_NO_TOOLS]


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
        group.name,
        group.description,
        configuration,
        ("lambda:InvokeFunction",),
        arn,
        group.where,
        [tool.name for tool in group.functions],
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
    label = base.name or f"kb-{base.construct_id or (number if is_token(base.id) else base.id)}"
    actions = ("bedrock:GetKnowledgeBase", "bedrock:Retrieve")
    return GatewayTarget(label, base.description, {"connector": connector}, actions, base.arn, base.where)

"""The targets of a harness's own gateway: Lambda tools, knowledge bases, collaborators and MCP servers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from prompted_agent._tokens import is_token, known_text
from prompted_agent.files import drop_empty
from prompted_agent.findings import Location
from prompted_agent.models import NOVA, ModelRef
from prompted_agent.targets._arguments import CollaboratorValues, KnowledgeBaseValues
from prompted_agent.targets._spec import Properties
from prompted_agent.targets.harness._schemas import build_gateway_schema
from prompted_agent.targets.harness._values import HarnessArguments, ServerValues
from prompted_agent.tools import ApiSchema, Operation, Tool, ToolGroup, build_object_schema, short_name


@dataclass(frozen=True)
class Adapter:
    """A function of ours that stands between the gateway and what it cannot call."""

    handler: str  # in runtime/adapters.py
    target: str  # the ARN or id of what it calls
    routes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class GatewayTarget:
    label: str  # what the author calls it
    description: str | None
    where: Location
    resource: str  # the ARN of what is reached in the end
    tools: Sequence[Tool] = ()  # none for a connector
    adapter: Adapter | None = None
    knowledge_base: KnowledgeBaseValues | None = None
    server: ServerValues | None = None

    @property
    def id(self) -> str:
        """What its logical id is made from, whatever the model."""
        return short_name(self.label, 100, "-")

    def name_for(self, model: ModelRef | None) -> str:
        """The model sees this before each tool's name, and Nova fails on a hyphen there."""
        if model and model.family not in (NOVA, None):
            return self.id
        return re.sub("-(.)", lambda found: found[1].upper(), self.id)

    def build_configuration(self, function_arn: str) -> Properties:
        if self.server:
            return {"mcpServer": {"endpoint": self.server.address}}
        if self.knowledge_base and not self.adapter:
            values = {"knowledgeBaseId": self.knowledge_base.id}
            retrieve = {"name": "Retrieve", "description": self.description, "parameterValues": values}
            source = {"connectorId": "bedrock-knowledge-bases"}
            return {"connector": {"source": source, "enabled": ["Retrieve"], "configurations": [retrieve]}}
        tools = [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": build_gateway_schema(tool.parameters),
            }
            for tool in self.tools
        ]
        return {"lambda": {"lambdaArn": function_arn, "toolSchema": {"inlinePayload": tools}}}


def list_gateway_targets(arguments: HarnessArguments) -> list[GatewayTarget]:
    return [
        *(describe_base(base, number) for number, base in enumerate(arguments.knowledge_bases, 1)),
        *map(_describe_collaborator, arguments.collaborators),
        *(
            _describe_group(group, group.function_arn, arguments)
            for group in arguments.groups
            if group.function_arn
        ),
        *(
            GatewayTarget(server.name, None, server.where, server.address, server=server)
            for server in arguments.servers
            if server.type == "target"
        ),
    ]


def describe_base(base: KnowledgeBaseValues, number: int) -> GatewayTarget:
    label = base.name or f"kb-{base.construct_id or (number if is_token(base.id) else base.id)}"
    target = GatewayTarget(label, base.description, base.where, base.arn, knowledge_base=base)
    if base.type in (None, "MANAGED"):
        return target
    schema = build_object_schema(
        {"query": {"type": "string", "description": "What to search for."}}, ["query"]
    )
    tool = Tool("Retrieve", base.description, schema, base.where)
    return replace(target, tools=[tool], adapter=Adapter("search_knowledge_base", base.id))


def _describe_collaborator(collaborator: CollaboratorValues) -> GatewayTarget:
    properties = {
        "message": {"type": "string", "description": "The whole request. It cannot see this conversation."},
        "conversation": {
            "type": "string",
            "description": "To follow up, the value that its last answer came with.",
        },
    }
    tool = Tool(
        "ask", collaborator.instruction, build_object_schema(properties, ["message"]), collaborator.where
    )
    return GatewayTarget(
        collaborator.name,
        None,
        collaborator.where,
        collaborator.arn,
        [tool],
        Adapter("ask_collaborator", collaborator.arn),
    )


def _describe_group(group: ToolGroup, arn: str, arguments: HarnessArguments) -> GatewayTarget:
    target = GatewayTarget(group.name, group.description, group.where, arn, group.tools)
    routes: dict[str, Any] = {}
    if group.api:
        room = max(61 - len(target.id), 12)
        tools = [replace(tool, name=short_name(tool.name, room)) for tool in group.tools]
        routes = {
            tool.name: _route_operation(group.api, each, tool)
            for tool, each in zip(tools, group.api.operations, strict=True)
        }
        target = replace(target, tools=tools)
    elif group.takes_agents_event:
        routes = {
            tool.name: {"address": {"function": tool.name}, "parameters": _list_types(tool, tool.properties)}
            for tool in group.tools
        }
    else:
        return target
    # An asset cannot hold a token.
    names = {"agent": known_text(arguments.name or ""), "group": known_text(group.name)}
    return replace(target, adapter=Adapter("forward_to_function", arn, {**names, "tools": routes}))


def _route_operation(api: ApiSchema, operation: Operation, tool: Tool) -> dict[str, Any]:
    names = (str(parameter.get("name")) for _, parameter in api.list_parameters(operation))
    route = {
        "address": {"apiPath": operation.path, "httpMethod": operation.verb.upper()},
        "parameters": _list_types(tool, names),
    }
    media_type, _ = api.find_body(operation)
    if media_type is None:
        return route
    arguments = api.name_body_arguments(operation)
    renamed = {name: field for field, name in arguments.items() if name != field}
    body = _list_types(tool, arguments.values())
    return route | {"mediaType": media_type, "body": body} | drop_empty(fields=renamed)


def _list_types(tool: Tool, names: Iterable[str]) -> dict[str, str]:
    return {name: build_gateway_schema(tool.properties[name])["type"] for name in names}

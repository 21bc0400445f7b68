"""The names that Cedar policies know a harness's tools by."""

from __future__ import annotations

from prompted_agent._spelling import suggestion
from prompted_agent.findings import Location, PromptError, Rule
from prompted_agent.models import ModelRef
from prompted_agent.targets.harness._gateway import GatewayTarget, list_gateway_targets
from prompted_agent.targets.harness._values import HarnessArguments

POLICY = Rule(
    "policy",
    "error",
    "A policy is one statement, and judges only the tools of the harness's own gateway. "
    "A warning for a tool that none permits.",
    "identity.md",
)


def list_actions(target: GatewayTarget, model: ModelRef | None) -> list[str]:
    """An MCP server's are not known."""
    names = [tool.name for tool in target.tools] or (["Retrieve"] if target.knowledge_base else [])
    return [f"{target.name_for(model)}___{name}" for name in names]


def name_action(tool: str, arguments: HarnessArguments, model: ModelRef | None, where: Location) -> str:
    """`tool` is a tool's own name, GROUP___TOOL, or the name of a knowledge base or a collaborator."""
    own_names = {group.name: group.tool_names for group in arguments.groups}
    label, _, bare = tool.rpartition("___")
    spellings: dict[str, list[str]] = {}
    for target in list_gateway_targets(arguments):
        actions = list_actions(target, model)
        if target.server and label in (target.label, target.name_for(model)):
            return f"{target.name_for(model)}___{bare}"
        # A long name of an operation is shortened on the gateway.
        for action, own in zip(actions, own_names.get(target.label) or [target.label], strict=False):
            for spelling in dict.fromkeys(
                (own, action, action.partition("___")[2], f"{target.label}___{own}")
            ):
                spellings.setdefault(spelling, []).append(action)
    if len(found := spellings.get(tool, [])) == 1:
        return found[0]
    others = [
        *(name for names in own_names.values() for name in names),
        *arguments.built_ins,
        *arguments.sandboxes,
    ]
    if found:
        message, fix = f"Several tools are named {tool}.", f"Give one of: {', '.join(found)}."
    elif tool in others or {label, tool} & {
        server.name for server in arguments.servers if server.type != "target"
    }:
        message = f"{tool} does not pass the harness's own gateway, so no policy can judge it."
        fix = "Make it one of LambdaTools, or decide in its caller or in a Hook."
    else:
        message = f"The harness has no tool {tool}."
        known = suggestion(tool, [name for name in spellings if "___" not in name]) if spellings else ""
        fix = f"{known} Write an MCP server's as SERVER___TOOL, and add a tool before you name it.".strip()
    raise PromptError([POLICY.at(where, message, fix)])

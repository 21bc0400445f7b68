"""What synthesis knows of an agent's tools, and the gate's function does not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, cast

from aws_cdk import CfnResource

from prompted_agent._tokens import is_token
from prompted_agent.cdk._internals import RecordsOverrides, read_l1_properties
from prompted_agent.cdk._state import ConstructState
from prompted_agent.runtime.cases import ToolNames
from prompted_agent.targets.agents import AgentArguments
from prompted_agent.targets.harness import HarnessArguments, build_harness_tools, list_gateway_targets


def list_spellings(state: ConstructState[Any]) -> dict[str, str]:
    """A tool's own name, by each name for it that a rule cannot turn into that."""
    spellings: dict[str, str] = {}
    for group in state.groups:
        operations = group.api.operations if group.api else ()
        spellings |= {f"{each.verb.upper()} {each.path}": each.name for each in operations}
    if isinstance(arguments := state.arguments, HarnessArguments):
        names = {group.name: group.tool_names for group in state.groups if group.api}
        names |= {member.name: [member.name] for member in arguments.collaborators}
        for target in list_gateway_targets(arguments):
            for tool, own in zip(target.tools, names.get(target.label, ()), strict=False):
                if tool.name != own:  # it was shortened, or is a collaborator's `ask`
                    spellings[f"{target.name_for(state.model)}___{tool.name}"] = own
    return {spelling: own for spelling, own in spellings.items() if not is_token(spelling + own)}


def read_tool_names(
    state: ConstructState[Any], resource: RecordsOverrides, used: Sequence[CfnResource]
) -> ToolNames:
    """`used` are the resources that the agent's L1, `resource`, reaches."""
    arguments = state.arguments
    names = [name for group in state.groups for name in group.tool_names]
    names += (member.name for member in arguments.collaborators)
    if isinstance(arguments, HarnessArguments):
        names += _list_harness_names(state, arguments)
        targets = list_gateway_targets(arguments)
        key, count = "tools", len(build_harness_tools(arguments, "arn" if arguments.has_gateway else None))
        all_targets = sum(each.cfn_resource_type.endswith("::GatewayTarget") for each in used)
        has_others = bool(arguments.servers or arguments.built_ins or arguments.allowed_tools)
        has_others = has_others or bool(arguments.sandboxes) or all_targets > len(targets)
    else:
        arguments = cast(AgentArguments, arguments)
        names += (f"knowledge base {base.id}" for base in arguments.knowledge_bases if not is_token(base.id))
        names += ["Retrieve"] if arguments.knowledge_bases else []
        names += ["code interpreter"] if arguments.code_interpreter else []
        key, count = "actionGroups", len(state.groups) + len(arguments.built_in_groups)
        has_others = any(group.in_s3 for group in state.groups)
    listed = read_l1_properties(resource).get(key) or []
    is_edited = not isinstance(listed, list) or len(listed) != count
    is_edited = is_edited or any(f".{key.lower()}" in path.lower() for path, _ in resource.overrides)
    # A collaborator has tools of its own, which never_calls sees too.
    is_complete = not (has_others or is_edited or arguments.collaborators)
    return ToolNames({name: name for name in names} | list_spellings(state), is_complete)


def _list_harness_names(state: ConstructState[Any], arguments: HarnessArguments) -> Iterator[str]:
    yield from (tool.name for target in list_gateway_targets(arguments) for tool in target.tools)
    yield from (*arguments.built_ins, *arguments.sandboxes, "retrieve_context")
    if arguments.knowledge_bases:
        yield "Retrieve"
    if state.spec.folder.listed_skills or arguments.git_skills:
        yield "skills"


def list_marked(state: ConstructState[Any]) -> list[str]:
    """A harness hands every client tool over alike, so only its caller can ask for approval."""
    if state.spec.target != "harness":
        return []
    return sorted(name for group in state.groups if not group.function_arn for name in group.confirm)


def list_servers(state: ConstructState[Any]) -> list[str]:
    return sorted(server.name for server in getattr(state.arguments, "servers", ()))

"""Tool groups: their names, descriptions and confirmations."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prompted_agent import _evidence
from prompted_agent._spelling import suggestion
from prompted_agent._tokens import is_token, known_text
from prompted_agent.checks._limits import check_length, check_pattern
from prompted_agent.checks._losses import check_text
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.models import NOVA, ModelRef
from prompted_agent.tools import Tool, ToolGroup, check_flat, describe_in_words

DESCRIPTION = Rule(
    "tool-description",
    "error",
    "The model knows a tool and its parameters only by their descriptions. A warning for a `ToolSpec`.",
    _evidence.ACTION_GROUPS,
)
DUPLICATE_TOOL = Rule(
    "tool-duplicate",
    "error",
    "Groups, and the tools that one handler or caller runs, need distinct names. "
    "A warning for one name in two Lambda groups.",
    _evidence.ACTION_GROUPS,
)
JOINED_NAME = Rule(
    "tool-name",
    "warning",
    "The model sees verb, group and tool joined into one name, which must match `[a-zA-Z0-9_-]{1,64}`.",
    _evidence.ACTION_GROUPS,
)
CONFIRM = Rule(
    "tool-confirm",
    "error",
    "A name in `confirm` that matches no tool would leave the real one unconfirmed.",
    _evidence.ACTION_GROUPS,
)


class ToolLimits(NamedTuple):
    name_pattern: str  # of a group, a tool or a parameter
    name_fix: str
    tool_description: int
    parameter_description: int
    takes_any_parameter: bool  # by any name, and of any type


def check_groups(groups: Sequence[ToolGroup], limits: ToolLimits) -> Iterator[Finding]:
    seen_groups: set[str] = set()
    owners: dict[str, ToolGroup] = {}
    for group in groups:
        yield from _group(group, limits)
        if group.name.lower() in seen_groups:
            yield DUPLICATE_TOOL.at(
                group.where, f"Two tool groups are named {group.name}.", "Give one name=."
            )
        seen_groups.add(group.name.lower())
        for name, count in Counter(group.tool_names).items():
            other = owners.setdefault(name, group)
            if count > 1 or other is not group:
                certain = count > 1 or not (group.function_arn or other.function_arn)
                yield DUPLICATE_TOOL.at(
                    group.where, f"Two tools are named {name}.", "Rename one.", certain=certain
                )


def _group(group: ToolGroup, limits: ToolLimits) -> Iterator[Finding]:
    yield from group.findings
    yield from _check_name("The tool group's name", group.name, group.where, limits)
    yield from check_length(f"The description of {group.name}", group.description, 200, group.where)
    yield from check_text(f"The description of {group.name}", group.description, group.where)
    if group.in_s3 and group.confirm:
        message = f"The schema of {group.name} is in S3, where confirm cannot mark its operations."
        yield CONFIRM.at(group.where, message, "Set x-requireConfirmation in the schema, or give its file.")
    for name in group.confirm:
        if not group.in_s3 and name not in group.tool_names:
            message = f"confirm names {name}, which is not a tool of {group.name}."
            yield CONFIRM.at(group.where, message, suggestion(name, group.tool_names))
    for function in group.functions:
        yield from _function(function, limits)


def check_joined_name(joined: str, tool: str, where: Location) -> Iterator[Finding]:
    if ("__" in tool or not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", joined)) and not is_token(joined):
        message = f"The model sees {tool} as {joined}, which has {len(joined)} characters."
        fix = "Keep that to 64 letters, digits, - and _, with no __ inside the group's or the tool's name."
        yield JOINED_NAME.at(where, message, fix)


def check_hyphens(name: str, model: ModelRef | None, where: Location) -> Iterator[Finding]:
    if "-" in known_text(name) and model and model.family is NOVA:
        yield JOINED_NAME.at(
            where,
            f"Nova fails to call a tool with a hyphen in its name, as {name} has.",
            "Use _ in its place.",
        )


def _function(function: Tool, limits: ToolLimits) -> Iterator[Finding]:
    name, where = function.name, function.where
    yield from _check_name("The tool's name", name, where, limits)
    if not limits.takes_any_parameter:
        yield from check_flat(function)
    described = [
        (name, function.description, function.description, limits.tool_description, "Give it a docstring.")
    ]
    for parameter, schema in function.properties.items():
        if not limits.takes_any_parameter:
            yield from _check_name(f"A parameter of {name}", parameter, where, limits)
        if (schema.get("items") or schema).get("properties"):
            yield from check_text(f"Parameter {parameter} of {name}", schema, where)
            continue  # its fields say what it is
        subject = f"Parameter {parameter} of {name}"
        fix = 'Describe it in the docstring, or hint it as Annotated[type, "what it is"].'
        described.append(
            (
                subject,
                schema.get("description", ""),
                describe_in_words(schema),
                limits.parameter_description,
                fix,
            )
        )
    for subject, own, full, most, fix in described:
        if not own.strip():
            fix = "Add one." if function.written_out else fix
            yield DESCRIPTION.at(
                where, f"{subject} has no description.", fix, certain=not function.written_out
            )
        yield from check_length(f"{subject}: its description", full or None, most, where)
        yield from check_text(f"{subject}: its description", full, where)


def _check_name(what: str, name: str, where: Location, limits: ToolLimits) -> Iterator[Finding]:
    return check_pattern(what, name, limits.name_pattern, limits.name_fix, where, is_name=True)

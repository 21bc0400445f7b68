"""Tool groups: their names, descriptions and confirmations."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from prompted_agent import _evidence
from prompted_agent._spelling import suggestion
from prompted_agent._tokens import is_token
from prompted_agent.checks import _openapi
from prompted_agent.checks._harness import UNSUPPORTED
from prompted_agent.checks._limits import check_length, check_name
from prompted_agent.checks._losses import check_text
from prompted_agent.findings import Finding, Rule
from prompted_agent.prompts import Target
from prompted_agent.tools import FunctionSchema, ToolGroup

DESCRIPTION = Rule(
    "tool-description",
    "error",
    "The model knows a tool and its parameters only by their descriptions. A warning for a `ToolSpec`.",
    _evidence.ACTION_GROUPS,
)
DUPLICATE = Rule(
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

_HARNESS_BUILT_INS = ("shell", "file_operations", "code_interpreter")


def check(groups: Sequence[ToolGroup], target: Target) -> Iterator[Finding]:
    seen_groups: set[str] = set()
    owners: dict[str, ToolGroup] = {}
    for group in groups:
        yield from _group(group, target)
        if group.name.lower() in seen_groups:
            yield DUPLICATE.at(group.where, f"Two tool groups are named {group.name}.", "Give one name=.")
        seen_groups.add(group.name.lower())
        for name, count in Counter(group.tool_names).items():
            other = owners.setdefault(name, group)
            if count > 1 or other is not group:
                certain = count > 1 or (group.in_caller and other.in_caller)
                yield DUPLICATE.at(
                    group.where, f"Two tools are named {name}.", "Rename one.", certain=certain
                )


def _group(group: ToolGroup, target: Target) -> Iterator[Finding]:
    yield from group.findings
    yield from check_name("The tool group's name", group.name, group.where)
    yield from check_length(f"The description of {group.name}", group.description, 200, group.where)
    yield from check_text(f"The description of {group.name}", group.description, group.where)
    for name in group.confirm:
        if name not in group.tool_names:
            message = f"confirm names {name}, which is not a tool of {group.name}."
            yield CONFIRM.at(group.where, message, suggestion(name, group.tool_names))
    for function in group.functions:
        yield from _function(function)
    if target == "harness":
        yield from _on_harness(group)
    elif group.api:
        yield from _openapi.check(group.api)
    separator = "___" if target == "harness" else "__"
    joined = [(f"{group.name}{separator}{tool.name}", tool.name, tool.where) for tool in group.functions]
    for operation in group.api.operations if group.api else ():
        name = f"{operation.verb.upper()}__{group.name}__{operation.name}"
        if group.api and operation.content.get("operationId") and _unfit(name, operation.name):
            joined.append((name, operation.name, group.api.locate(("paths", operation.path, operation.verb))))
    for name, tool, where in joined:
        if _unfit(name, tool) and not is_token(name):
            message = f"The model sees {tool} as {name}, which has {len(name)} characters."
            fix = (
                "Keep that to 64 letters, digits, - and _, with no __ inside the group's or the tool's name."
            )
            yield JOINED_NAME.at(where, message, fix)


def _unfit(joined: str, tool: str) -> bool:
    return "__" in tool or not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", joined)


def _function(function: FunctionSchema) -> Iterator[Finding]:
    name, where = function.name, function.where
    yield from check_name("The tool's name", name, where)
    described = [(name, function.description, function.description, 1200, "Give it a docstring.")]
    for parameter in function.parameters:
        yield from check_name(f"A parameter of {name}", parameter.name, where)
        subject = f"Parameter {parameter.name} of {name}"
        fix = 'Describe it in the docstring, or hint it as Annotated[type, "what it is"].'
        described.append((subject, parameter.description, parameter.full_description, 500, fix))
    for subject, own, full, most, fix in described:
        if not own.strip():
            fix = "Add one." if function.written_out else fix
            yield DESCRIPTION.at(
                where, f"{subject} has no description.", fix, certain=not function.written_out
            )
        yield from check_length(f"{subject}: its description", full or None, most, where)
        yield from check_text(f"{subject}: its description", full, where)


def _on_harness(group: ToolGroup) -> Iterator[Finding]:
    if group.api:
        message = (
            f"{group.name} has an OpenAPI schema, and a gateway calls a Lambda with function schemas only."
        )
        yield UNSUPPORTED.at(group.where, message, "Describe its operations with functions= or ToolSpec.")
    if group.confirm:
        message = f"A harness cannot ask for confirmation of {', '.join(group.confirm)}."
        fix = "Make it a ClientTools function that asks the user before it acts, and remove confirm=."
        yield UNSUPPORTED.at(group.where, message, fix)
    for function in group.functions if group.in_caller else ():
        if function.name in _HARNESS_BUILT_INS:
            message = f"Allowing {function.name} would also allow the harness's built-in tool of that name."
            yield UNSUPPORTED.at(function.where, message, "Rename the function.")

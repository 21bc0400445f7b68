"""The tools that a harness cannot have."""

from collections.abc import Iterator

from prompted_agent import _evidence
from prompted_agent.checks import DUPLICATE_TOOL, check_groups, check_joined_name
from prompted_agent.findings import Finding, Rule
from prompted_agent.targets.harness._arguments import HarnessArguments
from prompted_agent.targets.harness._tools import list_gateway_targets
from prompted_agent.tools import ToolGroup

UNSUPPORTED = Rule(
    "harness-unsupported",
    "error",
    "A harness cannot do this, and going on without it would remove a tool or a safeguard.",
    _evidence.HARNESS_TOOLS,
)
KNOWLEDGE_BASE_KIND = Rule(
    "harness-knowledge-base",
    "error",
    "A gateway's connector takes only a managed knowledge base. A warning where the type is unknown.",
    _evidence.GATEWAY_CONNECTORS,
)

_BUILT_INS = ("shell", "file_operations", "code_interpreter")


def check_harness_tools(arguments: HarnessArguments) -> Iterator[Finding]:
    yield from check_groups(arguments.groups)
    names: set[str] = set()
    for target in list_gateway_targets(arguments):
        if target.name in names:
            yield DUPLICATE_TOOL.at(
                target.where, f"Two tool groups are named {target.label}.", "Give one name=."
            )
        names.add(target.name)
    for group in arguments.groups:
        yield from _check_group(group)
        if names and not group.function_arn and "gateway" in group.tool_names:
            yield DUPLICATE_TOOL.at(group.where, "Two tools are named gateway.", "Rename one.")
    for base in (base for base in arguments.knowledge_bases if base.type != "MANAGED"):
        message = "A harness can search only a managed knowledge base, and this one "
        message += f"is of type {base.type}." if base.type else "may be of another type."
        fix = "For any other type, give the harness a Lambda tool that calls Retrieve."
        yield KNOWLEDGE_BASE_KIND.at(base.where, message, fix, certain=base.type is not None)


def _check_group(group: ToolGroup) -> Iterator[Finding]:
    if group.api:
        message = (
            f"{group.name} has an OpenAPI schema, and a gateway calls a Lambda with function schemas only."
        )
        yield UNSUPPORTED.at(group.where, message, "Describe its operations with functions= or ToolSpec.")
    if group.confirm:
        message = f"A harness cannot ask for confirmation of {', '.join(group.confirm)}."
        fix = "Make it a ClientTools function that asks the user before it acts, and remove confirm=."
        yield UNSUPPORTED.at(group.where, message, fix)
    for function in group.functions:
        yield from check_joined_name(f"{group.name}___{function.name}", function.name, function.where)
        if function.name in _BUILT_INS and not group.function_arn:
            message = f"Allowing {function.name} would also allow the harness's built-in tool of that name."
            yield UNSUPPORTED.at(function.where, message, "Rename the function.")

"""The tools that a harness cannot have."""

from collections.abc import Iterator, Sequence

from prompted_agent import _evidence
from prompted_agent._tokens import is_token
from prompted_agent.checks import DUPLICATE_TOOL, check_groups, check_hyphens, check_joined_name
from prompted_agent.findings import Finding, Rule
from prompted_agent.models import ModelRef
from prompted_agent.targets._arguments import KnowledgeBaseValues
from prompted_agent.targets.harness._arguments import HarnessArguments
from prompted_agent.targets.harness._tools import list_gateway_targets
from prompted_agent.tools import Tool, ToolGroup

UNSUPPORTED = Rule(
    "harness-unsupported",
    "error",
    "A harness cannot do this, and going on without it would remove a tool or a safeguard.",
    _evidence.HARNESS_TOOLS,
)
UNNAMED = Rule(
    "knowledge-base-unnamed",
    "warning",
    "A gateway has no versions, so a target that changes its knowledge base does so for every endpoint.",
    "harness.md",
)
KNOWLEDGE_BASE_KIND = Rule(
    "harness-knowledge-base",
    "error",
    "A gateway's connector takes only a managed knowledge base. A warning where the type is unknown.",
    _evidence.GATEWAY_CONNECTORS,
)

BUILT_INS = ("shell", "web_fetch", "todo_write", "read", "write", "edit", "retrieve_context", "subagent")
# As a pattern, `@builtin` is every built-in tool.
_RESERVED = ("shell", "file_operations", "code_interpreter", "builtin")


def check_harness_tools(arguments: HarnessArguments, model: ModelRef | None) -> Iterator[Finding]:
    yield from check_groups(arguments.groups)
    names: set[str] = set()
    for target in list_gateway_targets(arguments):
        name = target.name_for(model)
        if {name, target.id} & names:
            yield DUPLICATE_TOOL.at(
                target.where,
                f"Two tool groups or knowledge bases are named {target.label}.",
                "Give one name=.",
            )
        names |= {name, target.id}
        for tool in target.tools:
            yield from check_joined_name(f"{name}___{tool}", tool, target.where)
            yield from check_hyphens(tool, model, target.where)
    for group in arguments.groups:
        yield from _check_group(group)
        for function in () if group.function_arn else group.functions:
            yield from _check_inline_function(function, model)
            if names and function.name == "gateway":
                yield DUPLICATE_TOOL.at(group.where, "Two tools are named gateway.", "Rename one.")
    yield from _check_knowledge_bases(arguments.knowledge_bases)


def _check_inline_function(function: Tool, model: ModelRef | None) -> Iterator[Finding]:
    yield from check_joined_name(function.name, function.name, function.where)
    yield from check_hyphens(function.name, model, function.where)
    if function.name in (*_RESERVED, *BUILT_INS):
        message = (
            f"The harness has a built-in tool or a pattern called {function.name}, and may confuse the two."
        )
        yield UNSUPPORTED.at(
            function.where, message, "Rename the function.", certain=function.name in _RESERVED
        )


def _check_knowledge_bases(bases: Sequence[KnowledgeBaseValues]) -> Iterator[Finding]:
    by_place = [base for base in bases if is_token(base.id) and not (base.name or base.construct_id)]
    for base in by_place if len(by_place) > 1 else ():
        message = (
            "This knowledge base's tool is named by its place in the list, so reordering swaps the tools."
        )
        yield UNNAMED.at(base.where, message, "Give it name=.")
    for base in (base for base in bases if base.type != "MANAGED"):
        message = "A harness can search only a managed knowledge base, and this one "
        message += f"is of type {base.type}." if base.type else "may be of another type."
        fix = "For any other type, give the harness a Lambda tool that calls Retrieve."
        yield KNOWLEDGE_BASE_KIND.at(base.where, message, fix, certain=base.type is not None)


def _check_group(group: ToolGroup) -> Iterator[Finding]:
    if group.api or group.in_s3:
        message = (
            f"{group.name} has an OpenAPI schema, and a gateway calls a Lambda with function schemas only."
        )
        yield UNSUPPORTED.at(group.where, message, "Describe its operations with functions= or ToolSpec.")
    if group.confirm:
        message = f"A harness cannot ask for confirmation of {', '.join(group.confirm)}."
        fix = "Make it a ClientTools function that asks the user before it acts, and remove confirm=."
        yield UNSUPPORTED.at(group.where, message, fix)

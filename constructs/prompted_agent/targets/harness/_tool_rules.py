"""The tools that a harness cannot have."""

from collections import Counter
from collections.abc import Iterator, Sequence

from prompted_agent import _evidence
from prompted_agent._tokens import is_token
from prompted_agent.checks import (
    DUPLICATE_TOOL,
    ToolLimits,
    check_groups,
    check_hyphens,
    check_joined_name,
    check_length,
    check_pattern,
    check_schema_text,
    check_text,
)
from prompted_agent.findings import Finding, Location, Rule
from prompted_agent.models import ModelRef
from prompted_agent.targets._arguments import CollaboratorValues, KnowledgeBaseValues
from prompted_agent.targets._plain_prompt import DROPPED
from prompted_agent.targets.harness._arguments import SETTING, UNSUPPORTED, check_agentcore_arn, check_choice
from prompted_agent.targets.harness._credentials import check_credentials
from prompted_agent.targets.harness._gateway import GatewayTarget, list_gateway_targets
from prompted_agent.targets.harness._secrets import check_address, check_secrets, is_own_machine
from prompted_agent.targets.harness._values import HarnessArguments, ServerValues
from prompted_agent.tools import Tool, ToolGroup

UNNAMED = Rule(
    "knowledge-base-unnamed",
    "warning",
    "A gateway has no versions, so a target that changes its knowledge base does so for every endpoint.",
    "harness.md",
)
KNOWLEDGE_BASE_KIND = Rule(
    "harness-knowledge-base",
    "warning",
    "A managed knowledge base is reached by a connector, and any other by a function, "
    "so its type must be known.",
    _evidence.GATEWAY_CONNECTORS,
)

_LIMITS = ToolLimits(
    r"[a-zA-Z0-9_-]{1,100}", "Use letters, digits, - and _.", 4096, 100_000, takes_any_parameter=True
)
BUILT_INS = ("shell", "web_fetch", "todo_write", "read", "write", "edit", "retrieve_context", "subagent")
# As a pattern, `@builtin` is every built-in tool.
_RESERVED = ("shell", "file_operations", "code_interpreter", "builtin")


def check_harness_tools(arguments: HarnessArguments, model: ModelRef | None) -> Iterator[Finding]:
    for group in arguments.groups:
        yield from _check_group(group)
        if not group.function_arn:
            for function in group.functions:
                yield from _check_inline_function(function, model)
    yield from check_groups(arguments.groups, _LIMITS)
    yield from _check_targets(list_gateway_targets(arguments), model)
    yield from _check_names(arguments)
    yield from _check_knowledge_bases(arguments.knowledge_bases)
    for server in arguments.servers:
        yield from _check_server(server)
        yield from check_credentials(server, has_jwt_callers=arguments.authorizer is not None)
    for collaborator in arguments.collaborators:
        yield from _check_collaborator(collaborator, arguments.timeout)
    for name in arguments.built_ins:
        yield from check_choice("A built-in tool", name, (*BUILT_INS, "file_operations"), arguments.where)
    for pattern in arguments.allowed_tools:
        yield from _check_allowed(pattern, arguments.where)
    for name, arn in arguments.sandboxes.items():
        if arn:
            yield from check_agentcore_arn(name, arn, name.replace("_", "-"), arguments.where)


def _check_targets(targets: Sequence[GatewayTarget], model: ModelRef | None) -> Iterator[Finding]:
    names: set[str] = set()
    for target in targets:
        name = target.name_for(model)
        if {name, target.id} & names:
            message = f"Two tool groups, knowledge bases or collaborators are named {target.label}."
            yield DUPLICATE_TOOL.at(target.where, message, "Give one name=.")
        names |= {name, target.id}
        for tool, count in Counter([tool.name for tool in target.tools] or ["Retrieve"]).items():
            yield from check_joined_name(f"{name}___{tool}", tool, target.where)
            yield from check_hyphens(tool, model, target.where)
            if count > 1:
                yield DUPLICATE_TOOL.at(target.where, f"Two tools are named {tool}.", "Rename one.")


def _check_names(arguments: HarnessArguments) -> Iterator[Finding]:
    """Functions, servers and sandboxes share one list."""
    taken = {*arguments.sandboxes, *(["gateway"] if arguments.has_gateway else [])}
    inline = {
        tool.name: group.where
        for group in arguments.groups
        if not group.function_arn
        for tool in group.functions
    }
    for name, where in (*inline.items(), *((server.name, server.where) for server in arguments.servers)):
        if name in taken and name != "code_interpreter":
            yield DUPLICATE_TOOL.at(where, f"Two tools are named {name}.", "Rename one.")
        taken.add(name)


def _check_allowed(pattern: str, where: Location) -> Iterator[Finding]:
    fix = "Keep it to 64 characters with the server's name, and to one /."
    return check_pattern("A pattern of allowed tools", pattern, r"(?=.{1,64}$)[^/]+(/[^/]+)?", fix, where)


def _check_server(server: ServerValues) -> Iterator[Finding]:
    where, fix = server.where, "Use 1 to 61 letters, digits, - and _. `builtin` is taken."
    yield from check_pattern(
        "The server's name", server.name, r"(?!builtin$|code_interpreter$)[a-zA-Z0-9_-]{1,61}", fix, where
    )
    for tool in server.allow:
        yield from _check_allowed(f"@{server.name}/{tool}", where)
    if server.type == "agentcore_gateway":
        yield from check_agentcore_arn("The gateway", server.address, "gateway", where)
        return
    yield from check_pattern(
        "The server's URL",
        server.address,
        r"https?://\S+",
        "Give its HTTPS address. A harness cannot start a command.",
        where,
    )
    if is_own_machine(server.address):
        message = f"{server.address} is the session's own machine on AWS, not yours."
        yield SETTING.at(where, message, "Deploy the server, and give that address.", certain=False)
    elif server.address.startswith("http://") and not server.keys:
        yield SETTING.at(
            where, f"{server.name} is reached without encryption.", "Use https://.", certain=False
        )
    yield from check_text("A header", dict(server.headers), where)
    fix = "Give it in a header, as ApiKey(provider)."
    yield from check_secrets("header", server.headers, fix, where)
    yield from check_address(server.address, fix, where, gets_a_key=bool(server.keys))


def _check_collaborator(collaborator: CollaboratorValues, timeout: float) -> Iterator[Finding]:
    where = collaborator.where
    pattern = r"arn:[\w-]+:bedrock(:.*:agent-alias/\w+/\w+|-agentcore:.*:harness/[\w-]+/harness-endpoint/\w+)"
    yield from check_pattern(
        "The collaborator's ARN", collaborator.arn, pattern, "Give that of an alias or an endpoint.", where
    )
    yield from check_length(
        f"The instruction for {collaborator.name}", collaborator.instruction or "", 4000, where
    )
    yield from check_text(f"The instruction for {collaborator.name}", collaborator.instruction, where)
    if collaborator.relays_history:
        message = "A gateway passes on only the tool's arguments, so the conversation is not relayed."
        yield DROPPED.at(where, message, "Say in the instruction what the message must hold.")
    if collaborator.has_client_tools:
        message = f"Nobody is there to run the ClientTools of {collaborator.name}, or to approve its calls."
        yield SETTING.at(where, message, "Give it LambdaTools.", certain=False)
    if not is_token(timeout) and (collaborator.timeout_seconds or 0) > min(timeout, 900):
        waited = min(timeout, 900)
        message = f"{collaborator.name} may take longer than the {waited:g} seconds that it is waited for."
        yield SETTING.at(where, message, "Lower its timeout, or raise this harness's.", certain=False)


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
    for base in (base for base in bases if base.type is None):
        message = "This knowledge base is taken for a managed one, and the gateway refuses any other."
        yield KNOWLEDGE_BASE_KIND.at(
            base.where, message, "Say which it is, with managed=True or False.", certain=False
        )


def _check_group(group: ToolGroup) -> Iterator[Finding]:
    operations = group.api.operations if group.api else []
    if group.in_s3 or (group.api and not (group.function_arn and operations)):
        message = (
            f"A harness can use the OpenAPI schema of {group.name} only with a Lambda function, "
            "and by reading its operations."
        )
        yield UNSUPPORTED.at(
            group.where, message, "Give LambdaTools the schema's file, or describe the tools with functions=."
        )
    if group.api:
        yield from check_schema_text(group.api)
    marked = [each.name for each in operations if each.content.get("x-requireConfirmation") == "ENABLED"]
    can_wait = [] if group.function_arn else [tool.name for tool in group.functions if tool.needs_approval]
    if confirmed := [name for name in (*group.confirm, *marked) if name not in can_wait]:
        message = f"A harness cannot ask for confirmation of {', '.join(confirmed)}."
        fix = (
            "Mark its Python function with @needs_approval, and give that to ClientTools and to AgentClient."
        )
        yield UNSUPPORTED.at(group.where, message, fix)

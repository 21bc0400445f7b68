"""A harness's tools, and the list that allows them and nothing else."""

from collections.abc import Mapping, Sequence

from prompted_agent.files import drop_empty
from prompted_agent.targets._spec import Properties
from prompted_agent.targets.harness._credentials import build_oauth
from prompted_agent.targets.harness._schemas import build_inline_schema
from prompted_agent.targets.harness._values import HarnessArguments, ServerValues
from prompted_agent.tools import OAuth

# No source says what an empty allow-list means, and an absent one allows the shell.
_NO_TOOLS = "@no_tools"


def build_harness_tools(arguments: HarnessArguments, gateway_arn: str | None) -> list[Properties]:
    tools: dict[str, tuple[str, Properties]] = {}
    if "code_interpreter" in arguments.sandboxes:
        custom = drop_empty(codeInterpreterArn=arguments.sandboxes["code_interpreter"])
        tools["code_interpreter"] = "agentcore_code_interpreter", {"agentCoreCodeInterpreter": custom}
    if "browser" in arguments.sandboxes:
        tools["browser"] = (
            "agentcore_browser",
            {"agentCoreBrowser": drop_empty(browserArn=arguments.sandboxes["browser"])},
        )
    for tool in (tool for group in arguments.groups if not group.function_arn for tool in group.functions):
        schema = {"description": tool.description, "inputSchema": build_inline_schema(tool)}
        tools[tool.name] = "inline_function", {"inlineFunction": schema}
    for server in (server for server in arguments.servers if server.type != "target"):
        remote = {"remoteMcp": drop_empty(url=server.address, headers=dict(server.headers))}
        tools[server.name] = (
            server.type,
            remote if server.type == "remote_mcp" else _build_gateway(server.address, server.oauth),
        )
    if gateway_arn:
        tools["gateway"] = "agentcore_gateway", _build_gateway(gateway_arn)
    return [{"name": name, "type": tools[name][0], "config": tools[name][1]} for name in sorted(tools)]


def _build_gateway(arn: str, oauth: OAuth | None = None) -> Properties:
    auth = {"oauth": build_oauth(oauth)} if oauth else {"awsIam": {}}
    return {"agentCoreGateway": {"gatewayArn": arn, "outboundAuth": auth}}


def list_patterns(name: str, kind: str, servers: Sequence[ServerValues] = ()) -> list[str]:
    """The entries of AllowedTools for a tool. A miss is silent, so each spelling that is reported to work."""
    if kind in ("agentcore_gateway", "remote_mcp"):
        chosen = [f"@{name}/{tool}" for server in servers if server.name == name for tool in server.allow]
        return chosen or [f"@{name}", f"@{name}/*"]
    # A bare name means a built-in, so a function never gets one.
    return [f"@{name}"] if kind == "inline_function" else [f"@{name}", name]


def build_allowed_tools(arguments: HarnessArguments, kinds: Mapping[str, str], has_skills: bool) -> list[str]:
    """`kinds` has the type of each tool by its name, also of those that were set through the L1."""
    allowed = {*arguments.built_ins, *arguments.allowed_tools}
    allowed.update(
        each for name, kind in kinds.items() for each in list_patterns(name, kind, arguments.servers)
    )
    if has_skills:
        allowed |= {"skills", "@builtin/skills"}
    # A long result is moved out of the context, and only this tool reads it back.
    return sorted({*allowed, "@builtin/retrieve_context"}) if allowed else [_NO_TOOLS]

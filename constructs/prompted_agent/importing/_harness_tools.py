"""Writes the keywords for a harness's tools, and for the list that allows them."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from prompted_agent.cloudformation import Node
from prompted_agent.files import walk_values
from prompted_agent.findings import Location
from prompted_agent.importing._agents import Loss
from prompted_agent.importing._call import ConstructCall
from prompted_agent.importing._writers import Code, PythonCall
from prompted_agent.targets.harness import BUILT_INS, check_address, check_secrets

_SANDBOXES = {
    "agentcore_browser": ("browser", "AgentCoreBrowser", "BrowserArn"),
    "agentcore_code_interpreter": ("code_interpreter", "AgentCoreCodeInterpreter", "CodeInterpreterArn"),
}
_MOVE_SECRET = "Move it to a credential provider or a secret."
# The construct writes these by itself wherever they are needed.
_IMPLIED = ("@no_tools", "@builtin/retrieve_context", "skills", "@builtin/skills")


class HarnessTools(ConstructCall):
    def _list_tool_keywords(self) -> dict[str, Any]:
        properties = self._agent.properties
        patterns = [word for each in properties["AllowedTools"].items() if (word := each.word())]
        if not patterns or "*" in patterns:
            patterns = ["*"]
            self._notes.append(
                "AllowedTools: as in the source, every tool is allowed, the shell too. Remove allowed_tools "
                "to allow only what the call names."
            )
        self._notes.append("AllowedTools also names each tool as @NAME, and @builtin/retrieve_context.")
        keywords: dict[str, Any] = {"tools": []}
        functions, used = [], set(_IMPLIED)
        for tool in properties["Tools"].tables():
            kind = tool["Type"].required().shown()
            name = tool["Name"].shown() or _SANDBOXES.get(kind, [kind])[0]
            own = [each for each in patterns if each.partition("/")[0] in (name, f"@{name}")]
            wider = [each for each in patterns if each not in own and _selects(each, name)]
            used.update(own)
            if not (own or wider):
                self._leave(tool, f"The tool {name}, which AllowedTools hides.")
            elif kind == "inline_function":
                functions.append(self._function(name, tool["Config"]["InlineFunction"]))
            elif kind in _SANDBOXES:
                keyword, member, arn = _SANDBOXES[kind]
                keywords[keyword] = self._text(tool["Config"][member][arn]) or True
                if name != keyword:
                    self._notes.append(f"The tool {name} is renamed {keyword}.")
            elif server := self._server(name, kind, tool, _list_allowed(own + wider)):
                keywords["tools"].append(server)
        if functions:
            keywords["tools"].append(self._ours("ClientTools", functions=functions))
        rest = [each for each in patterns if each not in used]
        built_ins = [each for each in rest if each in (*BUILT_INS, "file_operations")]
        return keywords | {"built_ins": built_ins, "allowed_tools": [e for e in rest if e not in built_ins]}

    def _function(self, name: str, function: Node) -> PythonCall:
        schema = function["InputSchema"]
        schema.finish()
        if not isinstance(schema.value, dict | None):
            raise schema.wrong("a JSON Schema")
        if any(isinstance(each, int | float) for _, each in walk_values(schema.value, ())):
            self._notes.append(
                f"The schema of {name} is deployed without numbers and flags, which CloudFormation may turn "
                "into text. Limits go into the descriptions."
            )
        parameters = [{"type": "object", **schema.value}] if schema.value else []
        return self._ours("ToolSpec", name, self._text(function["Description"]) or "", *parameters)

    def _server(self, name: str, kind: str, tool: Node, allow: list[str]) -> PythonCall | None:
        if kind == "remote_mcp":
            server = tool["Config"]["RemoteMcp"]
            signing = server["OutboundAuth"]["AwsIam"]
            url, headers = self._text(server["Url"].required()), self._read_table("header", server["Headers"])
            self._check_address(url, gets_a_key="${arn:" in str(headers))
            return self._ours(
                "McpServer",
                name,
                url,
                allow=allow,
                headers=headers,
                iam_service=self._text(signing["Service"]),
                iam_region=self._text(signing["Region"]),
            )
        if kind != "agentcore_gateway":
            self._leave(tool, Loss(f"The tool {name}, whose type {kind} is unknown."))
            return None
        gateway = tool["Config"]["AgentCoreGateway"]
        if {key.lower() for key in gateway["OutboundAuth"].entries()} - {"awsiam", "oauth"}:
            self._leave(
                gateway["OutboundAuth"],
                Loss(f"How the gateway {name} is called: the harness signs with IAM."),
            )
        return self._ours(
            "GatewayTools",
            self._text(gateway["GatewayArn"].required()),
            name=name,
            allow=allow,
            oauth=self._oauth(gateway["OutboundAuth"]["Oauth"]),
        )

    def _oauth(self, oauth: Node) -> PythonCall | None:
        if not oauth:
            return None
        grant = oauth["GrantType"].word()
        return self._ours(
            "OAuth",
            self._text(oauth["ProviderArn"].required()),
            scopes=[self._text(scope) for scope in oauth["Scopes"].items()],
            grant_type=None if grant == "CLIENT_CREDENTIALS" else grant,
            custom_parameters=self._read_table("custom parameter", oauth["CustomParameters"]),
        )

    def _read_table(self, what: str, node: Node) -> dict[str, str | Code]:
        table = {key: self._text(value) or "" for key, value in node.entries().items()}
        literal = {key: value for key, value in table.items() if isinstance(value, str)}
        self.findings += check_secrets(what, literal, _MOVE_SECRET, Location())
        return table

    def _check_address(self, url: str | Code | None, *, gets_a_key: bool) -> None:
        if isinstance(url, str):
            self.findings += check_address(url, _MOVE_SECRET, Location(), gets_a_key=gets_a_key)


def _selects(pattern: str, name: str) -> bool:
    server = pattern.partition("/")[0]
    return server == "*" or (server.startswith("@") and fnmatchcase(name, server[1:]))


def _list_allowed(patterns: Sequence[str]) -> list[str]:
    """The tools of a server that these patterns select. Empty for all."""
    tools = [pattern.partition("/")[2] or "*" for pattern in patterns]
    return [] if "*" in tools else tools

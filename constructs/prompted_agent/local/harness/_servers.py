"""The MCP servers of a local run. Each is connected once, at the first question."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from typing import Any

from prompted_agent.runtime import AgentConnectionError
from prompted_agent.tools import McpServer


class Servers:
    def __init__(self, servers: Sequence[McpServer]) -> None:
        self._servers, self._lock, self._open = servers, threading.Lock(), ExitStack()
        self._tools: list[tuple[str, Any]] | None = None  # each with its server's name

    def list_names(self) -> dict[str, str]:
        """Each tool's name, by that and by what a deployed harness calls it."""
        return {
            spelling: tool.tool_name
            for server, tool in self.list_tools()
            for spelling in (tool.tool_name, f"{server}_{tool.tool_name}")
        }

    def list_tools(self) -> list[tuple[str, Any]]:
        with self._lock:
            if self._tools is None:
                self._tools = [(each.name, tool) for each in self._servers for tool in self._connect(each)]
            return self._tools

    def close(self) -> None:
        with self._lock:
            self._tools = None
            self._open.close()

    def _connect(self, server: McpServer) -> list[Any]:
        from strands.tools.mcp import MCPClient  # a second to load, so only for those who have a server

        headers = {name: str(value) for name, value in (server.headers or {}).items()}
        try:
            client = self._open.enter_context(MCPClient(url=server.url, headers=headers))
            tools = [*(page := client.list_tools_sync())]
            while page.pagination_token:
                tools += (page := client.list_tools_sync(page.pagination_token))
        except Exception as error:
            raise AgentConnectionError(
                f"The MCP server {server.name} at {server.url} cannot be used. Check that it is up, and "
                "its headers."
            ) from error
        patterns = [server.allow] if isinstance(server.allow, str) else server.allow or ["*"]
        return [tool for tool in tools if any(fnmatchcase(tool.tool_name, pattern) for pattern in patterns)]

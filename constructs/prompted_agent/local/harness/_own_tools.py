"""The tools that a local harness runs by itself, in the place of its gateway."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from prompted_agent.local.documents import LocalBase
from prompted_agent.local.model import ToolDefinition
from prompted_agent.models import ModelRef
from prompted_agent.prompts import DocumentSet
from prompted_agent.runtime import ConfigurationError
from prompted_agent.runtime.adapters import answer_search
from prompted_agent.targets import KnowledgeBaseValues
from prompted_agent.targets.harness import build_inline_schema, describe_base
from prompted_agent.tools import Tool


@dataclass(frozen=True)
class OwnTool:
    definition: ToolDefinition
    run: Callable[[Any], Any]  # from the arguments to the result

    async def give_result(self, use: Any, **_: Any) -> Any:
        result = await asyncio.to_thread(self.run, use["input"] if isinstance(use["input"], dict) else {})
        text = (
            result if isinstance(result, str) and result.strip() else json.dumps(result, ensure_ascii=False)
        )
        return {"toolUseId": use["toolUseId"], "status": "success", "content": [{"text": text}]}


def define(tool: Tool, prefix: str = "") -> ToolDefinition:
    name = prefix + tool.name
    return {"name": name, "description": tool.description or name, "schema": build_inline_schema(tool)}


def describe_search(documents: DocumentSet, model: ModelRef | None) -> OwnTool:
    base = LocalBase(documents)
    values = KnowledgeBaseValues(
        base.id, "", base.description, documents.where, documents.name, type="VECTOR"
    )
    target = describe_base(values, 1)
    [tool] = target.tools

    def retrieve(query: str) -> list[dict[str, Any]]:
        return [passage.as_reference() for passage in base.search(query)]

    return OwnTool(define(tool, f"{target.name_for(model)}___"), lambda given: answer_search(given, retrieve))


def describe_function(tool: Tool, handler: Callable[[Any, Any], Any]) -> OwnTool:
    if tool.needs_approval:
        raise ConfigurationError(
            f"{tool.name} needs approval, which a gateway cannot ask for. Give it with --client-tools."
        )
    context = SimpleNamespace(client_context=SimpleNamespace(custom={"bedrockAgentCoreToolName": tool.name}))
    return OwnTool(define(tool), lambda given: handler(given, context))

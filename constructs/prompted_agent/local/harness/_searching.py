"""A set of documents as the tool that a harness's gateway would offer."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from prompted_agent.local.documents import LocalBase
from prompted_agent.models import ModelRef
from prompted_agent.prompts import DocumentSet
from prompted_agent.runtime.adapters import answer_search
from prompted_agent.targets import KnowledgeBaseValues
from prompted_agent.targets.harness import describe_base


class SearchTool:
    def __init__(self, documents: DocumentSet, model: ModelRef | None) -> None:
        self._base = base = LocalBase(documents)
        values = KnowledgeBaseValues(
            base.id, "", base.description, documents.where, documents.name, type="VECTOR"
        )
        target = describe_base(values, 1)
        [self._tool] = target.tools
        self.name = f"{target.name_for(model)}___{self._tool.name}"

    def declare(self) -> Any:
        from strands.tools import PythonAgentTool

        schema = {"json": json.loads(json.dumps(self._tool.parameters))}  # a copy, since Strands edits it
        described: Any = {"name": self.name, "description": self._tool.description, "inputSchema": schema}
        return PythonAgentTool(self.name, described, self._run)

    async def _run(self, use: Any, **_: Any) -> Any:
        arguments = use["input"] if isinstance(use["input"], dict) else {}
        result = await asyncio.to_thread(answer_search, arguments, self._retrieve)
        text = json.dumps(result, ensure_ascii=False)
        return {"toolUseId": use["toolUseId"], "status": "success", "content": [{"text": text}]}

    def _retrieve(self, query: str) -> list[dict[str, Any]]:
        return [passage.as_reference() for passage in self._base.search(query)]

"""Runs questions on Strands, which is what a harness runs on. A Python tool's call interrupts it."""

from __future__ import annotations

import asyncio
import copy
import json
import logging
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, cast

from opentelemetry import trace
from strands import Agent, AgentSkills, Skill
from strands.agent.conversation_manager import SlidingWindowConversationManager
from strands.hooks import BeforeToolCallEvent
from strands.tools import PythonAgentTool
from strands.tools.executors import SequentialToolExecutor
from strands.types.exceptions import ContextWindowOverflowException, MaxTokensReachedException

from prompted_agent.local._models import MOST_AT_ONCE, Models, explain_failure
from prompted_agent.local._plan import LocalPlan
from prompted_agent.local._servers import Servers
from prompted_agent.runtime import ConfigurationError, TraceStep
from prompted_agent.runtime.backends import read_usage
from prompted_agent.runtime.conversation import Call, Result
from prompted_agent.runtime.tools import Outcome
from prompted_agent.targets.harness import build_inline_schema
from prompted_agent.tools import Tool

_MOST_SESSIONS = 1000
_MOST_MESSAGES = 150  # as on the harness
# Strands' own spans hold every message. Under a parent that is not sampled, they are dropped.
_UNSAMPLED = trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=False))
# We raise each failure, and Python would print Strands' log of it too.
logging.getLogger("strands").addHandler(logging.NullHandler())
_Tell = Callable[[dict[str, Any]], object]


class Engine:
    """All questions share one event loop in a thread, since the model's client is tied to its loop."""

    def __init__(self, plan: LocalPlan, session: Any) -> None:
        self._models, self._servers = Models(plan, session), Servers(plan.servers)
        self._histories: dict[str, list[Any]] = {}
        self._waiting: dict[str, _Question] = {}
        self._is_closed = False
        self._loop = asyncio.new_event_loop()
        # Strands calls Bedrock in the loop's threads.
        self._loop.set_default_executor(ThreadPoolExecutor(MOST_AT_ONCE))
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def stream(
        self, plan: LocalPlan, session: str, system: str, message: str | Result, has_tools: bool
    ) -> Generator[dict[str, Any], None, None]:
        if self._is_closed:
            raise ConfigurationError("This LocalAgent is closed. Make another.")
        question = self._waiting.pop(session, None)
        if isinstance(message, str):
            history = copy.deepcopy(self._histories.get(session, []))
            question = _Question(
                plan, self._models.find(plan), system, history, self._servers.list_tools(), has_tools
            )
        elif question is None or not question.waits_for(message.call):
            raise ConfigurationError(
                "A local run can be resumed only once, by its own LocalAgent, before the next question."
            )
        events: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        future = asyncio.run_coroutine_threadsafe(question.advance(message, events.put), self._loop)
        future.add_done_callback(lambda _: events.put(None))
        try:
            yield from iter(events.get, None)
        finally:
            future.cancel()
        if error := future.exception():
            _keep(self._waiting, session, question)
            raise explain_failure(error, plan) from error
        reason, calls = future.result()
        if calls:
            _keep(self._waiting, session, question)
        elif question.messages[-1]["role"] == "assistant":
            _keep(self._histories, session, question.messages)
        yield {"stop": reason, "waiting": calls}

    def list_server_tools(self) -> list[str]:
        return [tool.tool_name for tool in self._servers.list_tools()]

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        self._servers.close()
        if self._models.server:
            asyncio.run_coroutine_threadsafe(self._models.server.close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)


def _keep(table: dict[str, Any], session: str, value: object) -> None:
    table.pop(session, None)
    table[session] = value
    for oldest in list(table)[:-_MOST_SESSIONS]:
        table.pop(oldest, None)


class _Question:
    """One question, through all of its interruptions. The limits count for the whole of it."""

    def __init__(
        self, plan: LocalPlan, model: Any, system: str, history: list[Any], served: list[Any], has_tools: bool
    ) -> None:
        self._has_tools, self._own = has_tools, {tool.name for tool in plan.tools}
        self._turns, self._tokens, self._seconds = plan.max_iterations, plan.max_tokens, plan.timeout
        self._names: dict[str, str] = {}  # of the calls that Strands runs, by their id
        self._interrupts: dict[str, str] = {}  # by the call's id
        self._outcome = Outcome("")
        if clashes := self._own.intersection(tool.tool_name for tool in served):
            raise ConfigurationError(
                f"A function and an MCP server both have the tool {min(clashes)}. Rename one."
            )
        self._agent = Agent(
            model,
            history,
            [*map(self._declare, plan.tools), *served],
            system,
            callback_handler=None,
            plugins=[AgentSkills([*map(Skill.from_content, plan.skills)])] if plan.skills else None,
            tool_executor=SequentialToolExecutor(),
            retry_strategy=None,
        )
        cast(SlidingWindowConversationManager, self._agent.conversation_manager).window_size = _MOST_MESSAGES
        self._agent.hooks.add_callback(BeforeToolCallEvent, self._hand_over)

    @property
    def messages(self) -> list[Any]:
        return self._agent.messages

    def waits_for(self, call: Call) -> bool:
        return call.id in self._interrupts

    async def advance(self, message: str | Result, tell: _Tell) -> tuple[str, list[Call]]:
        """The stop reason, and the call that waits for the caller."""
        prompt: Any = message
        if not isinstance(message, str):
            self._outcome = message.outcome or Outcome("")
            response = {"interruptId": self._interrupts[message.call.id], "response": True}
            # After the model failed, the result is in the history already.
            prompt = None if self.messages[-1]["role"] == "user" else [{"interruptResponse": response}]
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds):
                with trace.use_span(_UNSAMPLED):
                    return await self._listen(prompt, tell)
        except TimeoutError:
            return "timeout_exceeded", []
        except MaxTokensReachedException:
            return "max_tokens", []
        except ContextWindowOverflowException:
            return "model_context_window_exceeded", []
        finally:
            self._seconds -= time.monotonic() - started

    async def _listen(self, prompt: Any, tell: _Tell) -> tuple[str, list[Call]]:
        # Strands counts a turn that it resumes again.
        turns = (self._turns if self._tokens > 0 else 0) + isinstance(prompt, list)
        limits: Any = {"turns": max(turns, 1), "output_tokens": max(self._tokens, 1)}
        async for event in self._agent.stream_async(prompt, limits=limits):
            for each in self._translate(event):
                tell(each)
        result = event["result"]
        uses = {each.id: each.reason for each in result.interrupts or ()}
        self._interrupts = {use["toolUseId"]: id for id, use in uses.items()}
        calls = [Call(use["name"], use["input"], {}, id=use["toolUseId"]) for use in uses.values()]
        if result.stop_reason.startswith("limit_"):
            return "max_iterations_exceeded" if self._tokens > 0 else "max_output_tokens_exceeded", []
        return "tool_use" if calls else result.stop_reason, calls

    def _translate(self, event: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        match event:
            case {"data": str(text)}:
                yield {"text": text}
            case {"event": {"messageStart": _}}:
                self._turns -= 1
                yield {"start": True}
            case {"event": {"metadata": metadata}} if usage := read_usage(metadata):
                self._tokens -= usage.output_tokens
                yield {
                    "step": TraceStep(
                        "reply",
                        usage=usage,
                        milliseconds=metadata.get("metrics", {}).get("latencyMs") or None,
                    )
                }
            case {"message": {"content": list(blocks)}}:
                yield from ({"step": step} for block in blocks if (step := self._read_block(block)))

    def _read_block(self, block: Mapping[str, Any]) -> TraceStep | None:
        match block:
            case {"reasoningContent": {"reasoningText": {"text": str(text)}}}:
                return TraceStep("reasoning", text)
            case {"toolUse": {"toolUseId": id, "name": name, "input": given}}:
                if name not in self._own:
                    self._names[id] = name
                return TraceStep(
                    "tool_call",
                    name=name,
                    details=given if isinstance(given, dict) else {"input": given},
                    call_id=id,
                )
            case {"toolResult": {"toolUseId": id, "content": parts} as result} if id in self._names:
                text = "".join(
                    part.get("text") or json.dumps(part.get("json", ""), default=str) for part in parts
                )
                details = {"failed": True} if result.get("status") == "error" else {}
                return TraceStep("tool_result", text, name=self._names.pop(id), details=details, call_id=id)
        return None

    def _hand_over(self, event: BeforeToolCallEvent) -> None:
        if event.tool_use["name"] in self._own:
            event.interrupt("result", dict(event.tool_use))
        elif not self._has_tools:
            event.cancel_tool = "No tool is run now. Give the answer from what you have."

    def _declare(self, tool: Tool) -> PythonAgentTool:
        async def give_result(use: Any, **_: Any) -> Any:
            text, failed, _is_json = self._outcome
            content = [{"text": text if text.strip() else json.dumps(text)}]
            return {
                "toolUseId": use["toolUseId"],
                "status": "error" if failed else "success",
                "content": content,
            }

        schema = copy.deepcopy(build_inline_schema(tool))  # Strands edits it
        return PythonAgentTool(
            tool.name,
            {
                "name": tool.name,
                "description": tool.description or tool.name,
                "inputSchema": {"json": schema},
            },
            give_result,
        )

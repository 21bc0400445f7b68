"""Runs a question on Strands, which is what a harness runs on. A Python tool's call interrupts it."""

from __future__ import annotations

import asyncio
import contextvars
import copy
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, cast

from opentelemetry import trace
from strands import Agent, AgentSkills, Skill
from strands.agent.conversation_manager import SlidingWindowConversationManager
from strands.hooks import BeforeToolCallEvent
from strands.tools import PythonAgentTool
from strands.tools.executors import SequentialToolExecutor
from strands.types.exceptions import (
    ContextWindowOverflowException,
    EventLoopException,
    MaxTokensReachedException,
)

from prompted_agent.local.harness import _events
from prompted_agent.local.harness._deployment import Deployment
from prompted_agent.local.harness._events import Event
from prompted_agent.local.harness._strands_model import StrandsModel
from prompted_agent.local.model import Budget, Message, ModelRequest, OutOfBudget, Reply, ToolDefinition
from prompted_agent.runtime import AgentError, ConfigurationError, ServiceError
from prompted_agent.runtime.cases import NoVerdict
from prompted_agent.targets.harness import DEFAULT_MESSAGES_COUNT

# Strands' own spans hold every message. Under a parent that is not sampled, they are dropped.
_UNSAMPLED = trace.NonRecordingSpan(trace.SpanContext(1, 1, is_remote=False))
# We raise each failure, and Python would print Strands' log of it too.
logging.getLogger("strands").addHandler(logging.NullHandler())


class _Abandoned(Exception):
    """Nobody reads the events any more."""


class Question:
    """One question, through all of its interruptions."""

    def __init__(
        self,
        harness: Deployment,
        budget: Budget,
        messages: list[Message],
        served: list[Any],
        has_tools: bool,
    ) -> None:
        self._budget, self._seconds = budget, harness.limits.seconds
        self._has_tools, self._own = has_tools, {tool["name"] for tool in harness.tools}
        if clashes := self._own.intersection(tool.tool_name for tool in served):
            raise ConfigurationError(
                f"A function and an MCP server both have the tool {min(clashes)}. Rename one."
            )
        self._unannounced: deque[Mapping[str, Any]] = deque()  # calls of the model's latest message
        self._results: dict[str, Mapping[str, Any]] = {}  # that the caller sent for them, by the call's id
        self._interrupts: dict[str, str] = {}  # by the call's id
        self._outbox: queue.SimpleQueue[Event | BaseException | None] = queue.SimpleQueue()
        self._is_read = threading.Event()
        history: Any = copy.deepcopy(messages)
        self._agent = Agent(
            StrandsModel(harness.request, self._call_model),
            history,
            [
                *(_declare(each, self._give_callers_result) for each in harness.tools),
                *served,
                *(_declare(each.definition, each.give_result) for each in harness.own_tools),
            ],
            harness.system,
            callback_handler=None,
            plugins=[AgentSkills([*map(Skill.from_content, harness.skills)])] if harness.skills else None,
            tool_executor=SequentialToolExecutor(),
            retry_strategy=None,
        )
        cast(
            SlidingWindowConversationManager, self._agent.conversation_manager
        ).window_size = DEFAULT_MESSAGES_COUNT
        self._agent.hooks.add_callback(BeforeToolCallEvent, self._hand_over)

    def take_results(self, results: Sequence[Mapping[str, Any]], has_tools: bool) -> bool:
        """False unless they are what it waits for."""
        given = {result["toolUseId"]: {"status": "success", **result} for result in results}
        if not (self._interrupts and self._interrupts.keys() <= given.keys()):
            return False
        self._results |= given
        self._has_tools = has_tools
        return True

    def find_open_call(self) -> str | None:
        return next((id for id in self._interrupts if id not in self._results), None)

    def advance(self) -> Generator[Event, None, list[Message] | None]:
        """Go on up to the answer, and return the history then, or up to calls that the caller has to run."""
        if self._unannounced:
            yield _events.start_message("assistant")
            yield from self._announce()
            yield _events.stop_message("tool_use")
        # In a thread, since the caller's may have an event loop of its own.
        self._is_read.set()
        threading.Thread(target=contextvars.copy_context().run, args=(self._work,), daemon=True).start()
        try:
            for event in iter(self._outbox.get, None):
                if isinstance(event, BaseException):
                    raise event
                yield event
        finally:
            self._is_read.clear()
        if self._interrupts:
            yield _events.stop_message("tool_use")
            return None
        return [
            {"role": each["role"], "content": list(map(dict, each["content"]))}
            for each in self._agent.messages
        ]

    def _work(self) -> None:
        try:
            with trace.use_span(_UNSAMPLED):
                asyncio.run(self._listen())
        except MaxTokensReachedException:
            self._interrupts = {}
            self._outbox.put(None)  # the events have said so
        except BaseException as error:
            self._outbox.put(_explain(error))
        else:
            self._outbox.put(None)

    async def _listen(self) -> None:
        prompt: Any = None  # after a failure of the model, the results are in the history already
        if self._agent.messages[-1]["role"] == "assistant":
            prompt = [
                {"interruptResponse": {"interruptId": id, "response": True}}
                for id in self._interrupts.values()
            ]
        async with asyncio.timeout(self._seconds):
            async for event in self._agent.stream_async(prompt):
                if event.get("message", {}).get("role") == "user":
                    self._tell(self._report_results(event["message"]["content"]))
        self._interrupts = {each.reason: each.id for each in event["result"].interrupts or ()}

    def _call_model(self, request: ModelRequest) -> Reply:
        reply: Reply = self._tell(_events.relay_text(self._budget.send(request)))
        self._results = {}
        self._unannounced = deque(reply.calls if reply.stop_reason == "tool_use" else ())
        self._tell(self._announce())
        self._tell(_events.end_reply(reply))
        return reply

    def _tell(self, events: Iterator[Event]) -> Any:
        """Pass the events to the thread that reads them. Returns what their generator returns."""
        while self._is_read.is_set():
            try:
                self._outbox.put(next(events))
            except StopIteration as end:
                return end.value
        raise _Abandoned

    def _announce(self) -> Iterator[Event]:
        """The calls up to the next hand-over. Those that have to wait for it are announced after it."""
        index, is_handing_over = 2, False
        while self._unannounced:
            is_own = self._unannounced[0]["name"] in self._own
            if is_handing_over and not is_own:
                return
            yield from _events.announce_call(index, self._unannounced.popleft(), is_own)
            index, is_handing_over = index + 1, is_own

    def _report_results(self, blocks: Sequence[Mapping[str, Any]]) -> Iterator[Event]:
        results = [block["toolResult"] for block in blocks if "toolResult" in block]
        if served := [result for result in results if result["toolUseId"] not in self._results]:
            yield _events.start_message("user")
            for index, result in enumerate(served):
                yield from _events.report_result(index, result)
            yield _events.stop_message("tool_result")

    def _hand_over(self, event: BeforeToolCallEvent) -> None:
        name, id = event.tool_use["name"], event.tool_use["toolUseId"]
        if name in self._own and id not in self._results:
            event.interrupt("result", id)
        elif name not in self._own and not self._has_tools:
            event.cancel_tool = "No tool is run now. Give the answer from what you have."

    async def _give_callers_result(self, use: Any, **_: Any) -> Any:
        return self._results[use["toolUseId"]]


def _declare(tool: ToolDefinition, give_result: Callable[..., Any]) -> PythonAgentTool:
    schema = {"json": copy.deepcopy(tool["schema"])}  # Strands edits it
    described: Any = {"name": tool["name"], "description": tool["description"], "inputSchema": schema}
    return PythonAgentTool(tool["name"], described, give_result)


def _explain(error: BaseException) -> BaseException:
    while isinstance(error, EventLoopException):
        error = error.original_exception
    if isinstance(error, TimeoutError):
        return OutOfBudget("timeout_exceeded", "")
    if isinstance(error, ContextWindowOverflowException):
        return OutOfBudget("model_context_window_exceeded", "")
    if isinstance(error, AgentError | NoVerdict | OutOfBudget):
        return error
    failure = ServiceError(f"The run failed with {type(error).__name__}: {' '.join(str(error).split()):.300}")
    failure.__cause__ = error
    return failure

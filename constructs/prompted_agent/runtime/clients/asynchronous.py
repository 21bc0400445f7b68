"""The client for an event loop. The package does not load it, since asyncio is slow to load."""

from __future__ import annotations

import inspect
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Self, cast

from prompted_agent.runtime._values import Answer, Event, Finished, Output
from prompted_agent.runtime.clients._base import Client
from prompted_agent.runtime.clients._files import FileSource, FileUse
from prompted_agent.runtime.conversation import AsyncConfirm, Request
from prompted_agent.runtime.conversation.async_driver import converse_async
from prompted_agent.runtime.prompts import added_text

_MOST_THREADS = 64


class AsyncAgentClient(Client):
    """`AgentClient` for an event loop, with no thread for a stream. It needs the extra `async`.

    Async tools, `confirm` and `dynamic_prompt` run on the caller's loop. Plain tools and a plain `confirm`
    run in threads. Cancelling a question closes its connection.
    """

    async def ask(
        self,
        question: str,
        *,
        context: Any = None,
        session: str | None = None,
        memory_id: str | None = None,
        session_attributes: Mapping[str, str] | None = None,
        prompt_session_attributes: Mapping[str, str] | None = None,
        output: type[Output] | None = None,
        files: Sequence[FileSource] | None = None,
        files_for: FileUse = "chat",
        knowledge_base_filter: Mapping[str, Mapping[str, Any]] | None = None,
        history: Iterable[tuple[str, str]] | None = None,
    ) -> Answer[Output]:
        """See `AgentClient.ask`."""
        request = self._read_question(
            question, context, session, memory_id, session_attributes, prompt_session_attributes,
            output, files, files_for, knowledge_base_filter, history, streaming=False,
        )  # fmt: skip
        return await _wait_for_answer(self._converse(request))

    def stream(
        self,
        question: str,
        *,
        context: Any = None,
        session: str | None = None,
        memory_id: str | None = None,
        session_attributes: Mapping[str, str] | None = None,
        prompt_session_attributes: Mapping[str, str] | None = None,
        output: type[Any] | None = None,
        files: Sequence[FileSource] | None = None,
        files_for: FileUse = "chat",
        knowledge_base_filter: Mapping[str, Mapping[str, Any]] | None = None,
        history: Iterable[tuple[str, str]] | None = None,
    ) -> AsyncGenerator[Event, None]:
        """Like `ask`, but for `async for`. The last event is `Finished`, which has the answer."""
        request = self._read_question(
            question, context, session, memory_id, session_attributes, prompt_session_attributes,
            output, files, files_for, knowledge_base_filter, history, streaming=True,
        )  # fmt: skip
        return self._converse(request)

    async def resume(
        self,
        pending: str,
        *,
        approve: bool | AsyncConfirm = False,
        context: Any = None,
        output: type[Output] | None = None,
    ) -> Answer[Output]:
        """See `AgentClient.resume`."""
        resumed = self._read_resumption(pending, approve, context, output, streaming=False)
        return await _wait_for_answer(converse_async(self._caller, *resumed, self._threads))

    def stream_resume(
        self,
        pending: str,
        *,
        approve: bool | AsyncConfirm = False,
        context: Any = None,
        output: type[Any] | None = None,
    ) -> AsyncGenerator[Event, None]:
        """Like `resume`, but for `async for`."""
        resumed = self._read_resumption(pending, approve, context, output, streaming=True)
        return converse_async(self._caller, *resumed, self._threads)

    async def end_session(self, session: str, *, memory_id: str | None = None) -> None:
        """See `AgentClient.end_session`."""
        with self._end_session(session, memory_id) as parameters:
            if parameters:
                async with self._caller.backend.open_async_stream(parameters) as batches:
                    async for batch in batches:
                        deque(batch, maxlen=0)

    async def close(self) -> None:
        """Drop the connections. A question that waits on one raises `AgentConnectionError`."""
        await self._caller.backend.close_async()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    def _finish_setting_up(self) -> None:
        self._caller.backend.use_event_loop()
        # Not the loop's own few threads, which also look up host names.
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "prompted-agent-tool")

    def _write_dynamic_prompt(self, context: Any) -> object:
        return (
            None
            if inspect.iscoroutinefunction(self._dynamic_prompt)
            else super()._write_dynamic_prompt(context)
        )

    def _converse(self, request: Request) -> AsyncGenerator[Event, None]:
        if inspect.iscoroutinefunction(self._dynamic_prompt):
            return self._converse_after(self._dynamic_prompt, request)
        return converse_async(self._caller, request, None, None, self._threads)

    async def _converse_after(
        self, dynamic_prompt: Callable[[Any], Any], request: Request
    ) -> AsyncGenerator[Event, None]:
        dynamic = await dynamic_prompt({} if request.context is None else request.context)
        request = replace(
            request, added_text=added_text(self._caller.prompts.variants, request.variants, dynamic)
        )
        async with aclosing(converse_async(self._caller, request, None, None, self._threads)) as events:
            async for event in events:
                yield event


async def _wait_for_answer(events: AsyncIterable[Event]) -> Answer:
    async for event in events:
        last = event
    return cast(Finished, last).answer

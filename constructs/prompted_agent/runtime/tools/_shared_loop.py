"""Runs async tools for callers that are not async.

All of them share one event loop, because an async client that is made once is tied to its loop. The loop
has no thread of its own: whichever caller is waiting turns it. So with one caller, as in Lambda, a tool
runs in that caller's thread, and several callers still overlap.
"""

from __future__ import annotations

import asyncio
import atexit
import contextvars
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any


class _SharedLoop:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._turn = threading.Condition()
        self._is_turning = False
        atexit.register(lambda: self._is_turning or self.loop.close())

    def run(self, awaitable: Awaitable[Any]) -> Any:
        future = asyncio.run_coroutine_threadsafe(_as_coroutine(awaitable), self.loop)
        future.add_done_callback(self._wake_callers)
        with self._turn:
            self._turn.wait_for(lambda: future.done() or not self._is_turning)
            if future.done():
                return future.result()
            self._is_turning = True
        try:
            return self.loop.run_until_complete(asyncio.wrap_future(future, loop=self.loop))
        finally:
            self._is_turning = False
            self._wake_callers(future)

    def _wake_callers(self, _: Future[Any]) -> None:
        with self._turn:
            self._turn.notify_all()


_SHARED: dict[int, _SharedLoop] = {}  # by process: a loop does not survive a fork


def wait_for(awaitable: Awaitable[Any]) -> Any:
    shared = _SHARED.get(os.getpid()) or _SHARED.setdefault(os.getpid(), _SharedLoop())
    try:
        running = asyncio.get_running_loop()
    except RuntimeError:
        running = None
    if running is None:
        return _unwrap(shared.run(awaitable))
    # This thread's loop is blocked on us. If it is the shared one, the tool needs a loop of its own.
    run = (
        partial(asyncio.run, _as_coroutine(awaitable))
        if running is shared.loop
        else partial(shared.run, awaitable)
    )
    with ThreadPoolExecutor(1) as pool:
        return _unwrap(pool.submit(contextvars.copy_context().run, run).result())


async def _as_coroutine(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except SystemExit as exit:  # raised here, it would end the loop in whichever caller is turning it
        return exit


def _unwrap(result: Any) -> Any:
    if isinstance(result, SystemExit):
        raise result
    return result

"""An async client behind plain methods, so that one set of tests serves both clients."""

import asyncio
import inspect


class Blocking:
    def __init__(self, client, loop):
        self._client, self._loop = client, loop

    def __getattr__(self, name):
        member = getattr(self._client, name)
        if name.startswith("stream"):
            return lambda *arguments, **keywords: self._iterate(member(*arguments, **keywords))
        if inspect.iscoroutinefunction(member):
            return lambda *arguments, **keywords: self._wait(member(*arguments, **keywords))
        return member

    def _wait(self, awaitable):
        async def wait():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(wait(), self._loop).result(60)

    def _iterate(self, events):
        try:
            while event := self._wait(anext(events, None)):
                yield event
        finally:
            self._wait(events.aclose())

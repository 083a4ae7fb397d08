"""Runs one job per key, never twice at once, and again if it was asked for meanwhile or failed."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from ...host.rpc import log_failure

_LONGEST_RETRY_SECONDS = 15


class Locks:
    """A first-come, first-served lock per key, forgotten when nobody uses it."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def __getitem__(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())


class Workers:
    def __init__(self, job: Callable[[str], Awaitable[None]]) -> None:
        self.failures: Counter[str] = Counter()
        self._job = job
        self._wanted: set[str] = set()
        self._running: dict[str, asyncio.Task[None]] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._closed = False

    @property
    def deferred(self) -> int:
        """How many jobs wait for their time."""
        return len(self._timers)

    def poke(self, key: str, delay: float = 0) -> None:
        """Run the job within `delay`. Only the earliest wish is kept, so the job must renew later ones."""
        if self._closed:
            return
        loop = asyncio.get_running_loop()
        if timer := self._timers.get(key):
            if delay > 0 and timer.when() <= loop.time() + delay:
                return
            self._timers.pop(key).cancel()
        if delay > 0:
            self._timers[key] = loop.call_later(delay, self.poke, key)
            return
        self._wanted.add(key)
        if key not in self._running:
            self._running[key] = loop.create_task(self._run(key))

    async def close(self) -> None:
        self._closed = True
        for timer in self._timers.values():
            timer.cancel()
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _run(self, key: str) -> None:
        try:
            while key in self._wanted:
                self._wanted.discard(key)
                try:
                    await self._job(key)
                    del self.failures[key]
                except Exception as error:
                    log_failure(f"session {key} will be tried again", error)
                    self.failures[key] += 1
                    await asyncio.sleep(min(0.25 * 2 ** min(self.failures[key], 8), _LONGEST_RETRY_SECONDS))
                    self._wanted.add(key)
        finally:
            del self._running[key]

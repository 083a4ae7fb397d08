"""The line of merges onto one branch. Each is made and checked on top of those ahead of it, before they have landed."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterator
from typing import Any, TypeVar

T = TypeVar("T")


class Overtaken(Exception):
    """What is ahead in the line has changed, so the commit that was made on top of it is of no use."""


class Place:
    """One merge's place in the line."""

    def __init__(self, line: list["Place"]) -> None:
        self._line = line
        ahead = line[-1]._promise if line else _promise_of(None)
        self._base: asyncio.Future[str | None] = ahead
        """The commit that the merges ahead will leave the branch on. None is for its tip as it is."""
        self._promise: asyncio.Future[str | None] = asyncio.Future()
        self._overtaken, self._first = asyncio.Event(), asyncio.Event()
        if not line:
            self._first.set()
        line.append(self)

    async def base(self) -> str | None:
        """Wait until all ahead have made their commits. Call `promise` next."""
        while True:
            self._overtaken.clear()
            with contextlib.suppress(Overtaken):
                return await self.unless_overtaken(_result(self._base))

    def promise(self, commit: str | None) -> None:
        """Say where this merge will leave the branch."""
        if self._overtaken.is_set():
            raise Overtaken
        if not self._promise.done():
            self._promise.set_result(commit)
        elif self._promise.result() != commit:
            self._pass_on(_promise_of(commit))

    def start_over(self) -> None:
        """For the first in line, whose commit no longer fits the branch or its own files."""
        self._rebase(_promise_of(None))

    async def until_first(self) -> None:
        await self.unless_overtaken(self._first.wait())

    async def unless_overtaken(self, work: Coroutine[Any, Any, T]) -> T:
        """The result of `work`, which is cancelled if that turns out to be of no use."""
        task, overtaken = asyncio.create_task(work), asyncio.create_task(self._overtaken.wait())
        try:
            await asyncio.wait([task, overtaken], return_when=asyncio.FIRST_COMPLETED)
        finally:
            overtaken.cancel()
            task.cancel()
            await asyncio.gather(task, overtaken, return_exceptions=True)
        if self._overtaken.is_set():
            raise Overtaken
        return task.result()

    def leave(self, *, kept_promise: bool) -> None:
        if not kept_promise:
            self._pass_on(self._base)
        self._line.remove(self)
        if self._line:
            self._line[0]._first.set()

    def _pass_on(self, promise: asyncio.Future[str | None]) -> None:
        self._promise = promise
        for behind in self._line[self._line.index(self) + 1 :][:1]:
            behind._rebase(promise)

    def _rebase(self, base: asyncio.Future[str | None]) -> None:
        old, self._base = self._base, base
        if not (old.done() and base.done() and old.result() == base.result() is not None):
            self._overtaken.set()
            if self._promise.done():
                self._pass_on(asyncio.Future())


class BranchQueues:
    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], list[Place]] = {}

    @contextlib.contextmanager
    def join(self, repository: str, branch: str) -> Iterator[Place]:
        """A block that ends with no error has left the branch where it promised to."""
        place = Place(self._lines.setdefault((repository, branch), []))
        try:
            yield place
        except BaseException:
            place.leave(kept_promise=False)
            raise
        place.leave(kept_promise=True)


def _promise_of(commit: str | None) -> asyncio.Future[str | None]:
    promise = asyncio.Future[str | None]()
    promise.set_result(commit)
    return promise


async def _result(promise: asyncio.Future[T]) -> T:
    return await asyncio.shield(promise)

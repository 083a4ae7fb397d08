"""The same API for code without an event loop."""

import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any, Generic, Self, TypeVar, overload

from ..core.changes import Merge, Undo
from ..core.config.models import Template
from ..core.errors import CallError
from ..core.life.states import Status
from .answers import Answer, T_co
from .backlog.reading import Tasks
from .backlog.results import BacklogResult, TaskResult
from .batch import Batch, Ended
from .batch_input import BatchInput
from .events import Event
from .subagent import Subagent
from .subagents import Folder, K, Keyed, M, Subagents
from .totals import Totals

T = TypeVar("T")


class BlockingSubagents:
    """Runs a `Subagents` on a thread of its own, for a `with` block. Any thread may call its methods."""

    def __init__(self, subagents: Subagents) -> None:
        self._subagents = subagents
        self._loop: asyncio.AbstractEventLoop | None = None

    def __enter__(self) -> Self:
        running: Future[asyncio.AbstractEventLoop] = Future()
        self._done = asyncio.Event()

        async def serve() -> None:
            running.set_result(asyncio.get_running_loop())
            await self._done.wait()

        self._thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
        self._thread.start()
        self._loop = running.result()
        try:
            self._call(self._subagents.__aenter__)
        except BaseException:
            self._end_loop()
            raise
        return self

    def __exit__(self, raised: type[BaseException] | None = None, *_: object) -> None:
        try:
            self._call(lambda: self._subagents.__aexit__(raised))
        finally:
            self._end_loop()

    @property
    def totals(self) -> Totals:
        return self._subagents.totals

    def run(self, task: str) -> Answer[str]:
        return self._call(lambda: self._subagents.run(task))

    @overload
    def spawn(
        self,
        template: str | Template,
        prompt: str,
        *,
        name: str | None = None,
        cwd: Folder | None = None,
        start_from: "str | BlockingSubagent[Any] | None" = None,
    ) -> "BlockingSubagent[Any]": ...

    @overload
    def spawn(
        self,
        template: str | Template,
        prompt: str,
        *,
        name: str | None = None,
        cwd: Folder | None = None,
        start_from: "str | BlockingSubagent[Any] | None" = None,
        output: type[M],
    ) -> "BlockingSubagent[M]": ...

    def spawn(self, template: str | Template, prompt: str, **options: Any) -> "BlockingSubagent[Any]":
        return BlockingSubagent(self, self._call(lambda: self._subagents.spawn(template, prompt, **options)))

    @overload
    def map(  # type: ignore[overload-overlap]  # a mapping is also an iterable of its keys
        self, template: str | Template, prompts: Keyed[K], *, output: type[M], retries: int = 0, progress: bool = True
    ) -> Generator[tuple[K, Answer[M]], None, None]: ...

    @overload
    def map(
        self,
        template: str | Template,
        prompts: Iterable[str],
        *,
        output: type[M],
        retries: int = 0,
        progress: bool = True,
    ) -> Generator[tuple[int, Answer[M]], None, None]: ...

    @overload
    def map(
        self, template: str | Template, prompts: Keyed[Any] | Iterable[str], *, retries: int = 0, progress: bool = True
    ) -> Generator[tuple[Any, Answer[Any]], None, None]: ...

    def map(
        self, template: str | Template, prompts: Keyed[Any] | Iterable[str], **options: Any
    ) -> Generator[Ended, None, None]:
        """`prompts` is read on the thread that iterates."""

        async def begin() -> tuple[Batch, BatchInput]:
            return self._subagents._batch(template, prompts, **options)

        return self._answers(*self._call(begin))

    def work(
        self,
        tasks: Tasks,
        *,
        branch: str | None = None,
        template: str | Template = "coder",
        retry: bool = False,
        dry_run: bool = False,
        checks: int | None = None,
        on_task: Callable[[TaskResult], object] | None = None,
    ) -> BacklogResult:
        """`on_task` is called on the thread of the event loop."""
        work = partial(self._subagents.work, tasks, branch=branch, template=template, retry=retry, dry_run=dry_run)
        return self._call(partial(work, checks=checks, on_task=on_task))

    def events(self) -> Iterator[Event]:
        """It can still be read after the block has ended."""
        inbox: queue.Queue[Event | None] = queue.Queue()

        async def subscribe() -> None:
            self._subagents._runtime.events.subscribe(inbox)

        self._call(subscribe)
        return iter(inbox.get, None)

    def _answers(self, batch: Batch, source: BatchInput) -> Generator[Ended, None, None]:
        try:
            while ended := self._call(partial(batch.next, source.take(batch.room))):
                yield ended[0], self._blocking(ended[1])
            source.finish()
        finally:
            source.close()
            # A loop that was left may be collected after the block, or on any thread.
            if self._loop and threading.current_thread() is not self._thread:
                self._call(batch.close)

    def _blocking(self, answer: Answer[T]) -> Answer[T]:
        return replace(answer, _subagent=answer.subagent and BlockingSubagent(self, answer.subagent))

    def _call(self, start: Callable[[], Awaitable[T]]) -> T:
        async def work() -> T:
            return await start()

        if (loop := self._loop) is None:
            raise CallError("DSH is not running: use `BlockingSubagents` in a `with` block.")
        if threading.current_thread() is self._thread:
            raise CallError("A provider runs on the event loop, so it must use the `Subagents` itself.")
        future = asyncio.run_coroutine_threadsafe(work(), loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after a Ctrl-C

    def _end_loop(self) -> None:
        loop, self._loop = self._loop, None
        assert loop
        loop.call_soon_threadsafe(self._done.set)
        self._thread.join()


class BlockingSubagent(Generic[T_co]):
    """Made by `BlockingSubagents.spawn`. Its methods are those of `Subagent`."""

    def __init__(self, owner: BlockingSubagents, child: Subagent[T_co]) -> None:
        self.name = child.name
        self._call = owner._call
        self._child = child

    @property
    def session_id(self) -> str:
        return self._child.session_id

    def status(self) -> Status:
        return self._call(self._child.status)

    def result(self, timeout: float | None = None) -> Answer[T_co]:
        """Raises `TimeoutError` after `timeout` seconds, and the child works on."""
        return replace(self._call(lambda: asyncio.wait_for(self._child.result(), timeout)), _subagent=self)

    def message(self, text: str) -> None:
        self._call(lambda: self._child.message(text))

    def interrupt(self) -> None:
        self._call(self._child.interrupt)

    def diff(self) -> str:
        return self._call(self._child.diff)

    def merge(self, *, commit: bool = False, branch: str | None = None, force: bool = False) -> Merge:
        return self._call(lambda: self._child.merge(commit=commit, branch=branch, force=force))

    def undo(self, *, force: bool = False) -> Undo:
        return self._call(lambda: self._child.undo(force=force))

    def delete(self) -> tuple[str, ...]:
        return self._call(self._child.delete)

"""Starts each task once those in its `after` are done, a few at a time and in the order of the list."""

import asyncio
import graphlib
import heapq
from collections.abc import Awaitable, Callable, Sequence

from ...core.backlog.records import DONE
from ...core.backlog.tasks import Task
from ...core.wording import quote
from .book import Book
from .task_run import Ending

_OBSTACLES = {"failed": "which failed", "blocked": "which is blocked", "review": "which waits for review"}


def obstacle(book: Book, task: Task) -> str | None:
    """Why the task cannot start until a person acts."""
    for id_ in task.after:
        if reason := _OBSTACLES.get(book.records[id_].status):
            return f"it comes after {quote(id_)}, {reason}"
    return None


def in_order(tasks: Sequence[Task]) -> list[Task]:
    """Each after those that it waits for."""
    by_id = {task.id: task for task in tasks}
    return [by_id[id_] for id_ in _sorter(tasks).static_order()]


async def work_through(
    book: Book, tasks: Sequence[Task], width: int, run: Callable[[Task], Awaitable[Ending]]
) -> str | None:
    """A task holds its place until it has landed, so work never piles up before the branch. Returns why it halted."""
    (sorter := _sorter(tasks)).prepare()
    by_id, ready, halt = {task.id: task for task in tasks}, list[tuple[bool, int, str]](), None
    running: dict[asyncio.Future[Ending], str] = {}
    try:
        while True:
            while released := sorter.get_ready():
                for id_ in released:
                    record, task = book.records[id_], by_id[id_]
                    if record.status == "pending" and (cause := obstacle(book, task)):
                        await book.note(id_, status="blocked", cause=cause)
                    elif record.status == "pending" and all(book.records[it].status in DONE for it in task.after):
                        heapq.heappush(ready, (book.child(record) is None, record.position or 0, id_))
                        continue
                    sorter.done(id_)
            # A task that has a child may need no more than a merge, which no cap forbids.
            while ready and len(running) < width and not (halt and ready[0][0]):
                id_ = heapq.heappop(ready)[2]
                running[asyncio.ensure_future(run(by_id[id_]))] = id_
            if not running:
                return halt
            for ended in (await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED))[0]:
                sorter.done(running.pop(ended))
                halt = halt or (ended.result().cause if ended.result().halts else None)
    finally:
        for left in running:
            left.cancel()
        await asyncio.gather(*running, return_exceptions=True)


def _sorter(tasks: Sequence[Task]) -> graphlib.TopologicalSorter[str]:
    return graphlib.TopologicalSorter({task.id: task.after for task in tasks})

"""The only way to write. An import rule keeps it to the store itself and to the service's ledger."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from .connection import Connection, LockedError

LOCK_WAIT_SECONDS = 5


@asynccontextmanager
async def atomically(sql: Connection, *, durable: bool = True) -> AsyncIterator[None]:
    """Its body must not await.

    Without `durable` it still survives any crash of a process, but not a power cut. That suits what
    can be read from the logs again.
    """

    def begin() -> None:
        sql.all(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        sql.all("BEGIN IMMEDIATE")

    await when_unlocked(begin)
    sql.may_write = True
    try:
        yield
        sql.all("COMMIT")
    except BaseException:
        sql.rollback()
        raise
    finally:
        sql.may_write = False


async def when_unlocked(attempt: Callable[[], int | None]) -> int:
    loop = asyncio.get_running_loop()
    deadline, pause = loop.time() + LOCK_WAIT_SECONDS, 0.001
    while True:
        try:
            return attempt() or 0
        except LockedError:
            if loop.time() > deadline:
                raise
        await asyncio.sleep(pause)
        pause = min(pause * 2, 0.05)

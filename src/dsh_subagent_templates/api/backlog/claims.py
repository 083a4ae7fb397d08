"""Gives a task that has to resolve a conflict the right of way in those files.

Otherwise ten tasks that change the same lines would each be paid to resolve them, nine would conflict again, and so on.
"""

import asyncio
import itertools
from collections.abc import Iterable


class Claims:
    def __init__(self) -> None:
        self._files: dict[str, set[str]] = {}
        """By the task's id, in the order of the claims."""
        self._released = asyncio.Event()

    def claim(self, id_: str, files: Iterable[str]) -> None:
        self._files.setdefault(id_, set()).update(files)

    def release(self, id_: str) -> None:
        if self._files.pop(id_, None) is not None:
            self._released.set()
            self._released = asyncio.Event()

    async def until_clear(self, id_: str, files: set[str]) -> None:
        """Until no task with an earlier claim has one of these files."""
        while any(files & self._files[other] for other in itertools.takewhile(lambda it: it != id_, self._files)):
            await self._released.wait()

"""Tells whether the process that a row names still lives: each keeps a file locked, which its death unlocks.

The process also writes its clocks into that file, so that others can tell when it died.
"""

import asyncio
import contextlib
import fcntl
import os
import struct
from collections.abc import AsyncIterator, Collection
from pathlib import Path
from typing import BinaryIO

from ..core.errors import StoreError

_STALE_SECONDS = 24 * 3600
_RETRY_SECONDS = 0.05
_BEAT = struct.Struct("dd")


class Leases:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: tuple[str, BinaryIO] | None = None

    def hold(self, holder: str) -> None:
        try:
            self._folder.mkdir(exist_ok=True)
            self._held = holder, (self._folder / holder).open("wb", buffering=0)
            # Shared, since a Python process that DSH is replacing may still be on its way out.
            fcntl.flock(self._held[1], fcntl.LOCK_SH)
        except OSError as error:
            raise StoreError(f"A file in {self._folder} cannot be locked: {error}") from error

    def release(self) -> None:
        held, self._held = self._held, None
        if held:
            held[1].close()

    def lives(self, holder: str | None) -> bool:
        if holder is None or (self._held and holder == self._held[0]):
            return holder is not None
        try:
            with contextlib.ExitStack() as stack:
                # One probe at a time: a second would take the lock of the first for a sign of life.
                stack.callback(os.close, folder := os.open(self._folder, os.O_RDONLY))
                fcntl.flock(folder, fcntl.LOCK_EX)
                fcntl.flock(stack.enter_context((self._folder / holder).open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def beat(self, wall: float, steady: float) -> None:
        if self._held:
            with contextlib.suppress(OSError):  # a full disk costs only some working time
                os.pwrite(self._held[1].fileno(), _BEAT.pack(wall, steady), 0)

    def last_beat(self, holder: str | None) -> tuple[float, float]:
        """The time of day and the monotonic clock. Both are 0 if the process left none."""
        with contextlib.suppress(OSError, struct.error):
            return _BEAT.unpack((self._folder / str(holder)).read_bytes())
        return 0, 0

    @contextlib.asynccontextmanager
    async def reserve(self, name: str) -> AsyncIterator[None]:
        """A lock among all processes of the home."""
        self._folder.mkdir(exist_ok=True)
        with (self._folder / name).open("wb") as file:
            while True:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                await asyncio.sleep(_RETRY_SECONDS)
            yield

    def prune(self, now: float, needed: Collection[str | None]) -> None:
        for path in self._folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if (
                    path.name not in needed
                    and path.stat().st_mtime < now - _STALE_SECONDS
                    and not self.lives(path.name)
                ):
                    path.unlink()

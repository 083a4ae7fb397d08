"""Tells whether the process that a row names still lives: each keeps a file locked, which its death unlocks."""

import contextlib
import fcntl
from pathlib import Path
from typing import BinaryIO

from ..core.errors import StoreError

_STALE_SECONDS = 24 * 3600


class Leases:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: tuple[str, BinaryIO] | None = None

    def hold(self, holder: str) -> None:
        try:
            self._folder.mkdir(exist_ok=True)
            self._held = holder, (self._folder / holder).open("wb")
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
            with (self._folder / holder).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def prune(self, now: float) -> None:
        for path in self._folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if path.stat().st_mtime < now - _STALE_SECONDS and not self.lives(path.name):
                    path.unlink()

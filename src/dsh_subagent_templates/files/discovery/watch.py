"""Tells, from `stat` alone, that what was read has not changed since."""

import os
import time
from typing import NamedTuple

# The coarsest timestamp in use (FAT). Within one tick a file can change without its stamp changing.
TICK_NS = 2_000_000_000


class Stamp(NamedTuple):
    mode: int
    device: int
    inode: int
    size: int
    modified: int
    changed: int

    @property
    def settled(self) -> bool:
        """Whether any further change is sure to give another stamp."""
        now = time.time_ns()
        return abs(now - self.modified) > TICK_NS and abs(now - self.changed) > TICK_NS


def stamp(path: str) -> Stamp | str:
    """The stamp of what `path` leads to, or the reason why there is no stamp."""
    try:
        stat = os.stat(path)  # noqa: PTH116 - called for every file before every request
    except OSError as error:
        return error.strerror or str(error)
    except ValueError as error:
        return str(error)
    return Stamp(stat.st_mode, stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


class Watch:
    """The stamps of everything that one scan looked at."""

    def __init__(self) -> None:
        self._stamps: dict[str, Stamp | str] = {}
        self._sure = True

    def add(self, path: str) -> Stamp | str:
        """Watches `path`. Call this before reading the file, so that a change during the read is seen next time."""
        found = stamp(path)
        self._stamps.setdefault(path, found)
        if isinstance(found, Stamp) and not found.settled:
            self.mark_stale()
        return found

    def mark_stale(self) -> None:
        """Make `unchanged` false, so that the files are scanned again."""
        self._sure = False

    def unchanged(self) -> bool:
        return self._sure and all(stamp(path) == known for path, known in self._stamps.items())

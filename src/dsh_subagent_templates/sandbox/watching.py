"""Finds out which files in some folders were used, by any process and through any mount. Linux only."""

import os
import struct
from collections.abc import Mapping

from .keeper import linux

_MODIFY, _ATTRIBUTES, _OPEN, _MOVED_AWAY, _DELETE = 0x2, 0x4, 0x20, 0x40, 0x200
_OVERFLOW, _NO_FOLLOW = 0x4000, 0x2000000
_USES = _MODIFY | _ATTRIBUTES | _OPEN | _MOVED_AWAY | _DELETE | _NO_FOLLOW
_EVENT = struct.Struct("iIII")


class Watch:
    """Notes each file that is opened, changed, moved or deleted, from now until it is closed."""

    def __init__(self, folders: Mapping[str, str]) -> None:
        """`folders` gives, for each path, what to put before the names in it. The folders in them are not watched."""
        self._queue: int | None = None
        try:
            self._queue = linux.call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
            self._prefixes = {
                linux.call("inotify_add_watch", self._queue, os.fsencode(folder), _USES): prefix
                for folder, prefix in folders.items()
            }
        except OSError:  # the system allows no more watches
            self.close()

    def used(self) -> set[str] | None:
        """None if some use may have been missed."""
        found = set[str]()
        while self._queue is not None:
            try:
                events, offset = os.read(self._queue, 1 << 16), 0
            except BlockingIOError:
                return found
            while offset < len(events):
                watch, kinds, _, length = _EVENT.unpack_from(events, offset)
                offset += _EVENT.size + length
                if kinds & _OVERFLOW:
                    return None
                found.add(self._prefixes[watch] + os.fsdecode(events[offset - length : offset].rstrip(b"\0")))
        return None

    def close(self) -> None:
        if self._queue is not None:
            os.close(self._queue)
            self._queue = None

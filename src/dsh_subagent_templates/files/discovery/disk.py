"""The disk as one scan sees it. Every path that is touched is watched, and a bad file raises nothing."""

import os
import stat
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from ...core import limits
from ...core.errors import Problem
from ...core.text import well_formed
from ..formats.definition import Reading
from ..syntax.document import Unreadable
from .cache import FileCache, Loaded, read_bytes
from .places import Place
from .walk import Walk
from .watch import Stamp, Watch

T = TypeVar("T")

MAX_PLACE_BYTES = 256 * 1024 * 1024
_TOO_BIG = f"is over the limit of {limits.TEMPLATE_FILE_BYTES >> 20} MiB: shorten it"


class Disk:
    def __init__(self, cache: FileCache) -> None:
        self.watch = Watch()
        self._cache = cache
        self._held: dict[str, Loaded[Any]] = {}
        self._listed: dict[Hashable, list[tuple[str, Stamp] | Problem]] = {}
        self._included = 0

    def files(self, place: Place) -> list[tuple[str, Stamp] | Problem]:
        key = (place.path, place.format, place.expected)
        if key not in self._listed:
            self._listed[key] = list(self._list(place))
        return self._listed[key]

    def load(self, path: str, stamp: Stamp, terms: Hashable, parse: Callable[[bytes], T]) -> T | Reading:
        """What `parse` makes of a file, or a reading that says why the file cannot be parsed."""

        def guarded(content: bytes) -> T | Reading:
            try:
                return parse(content)
            except Exception as error:  # One file must never cost a session its other templates.
                return Reading.crashed(well_formed(path), error)

        if stamp.size > limits.TEMPLATE_FILE_BYTES:
            return Reading.failed(well_formed(path), _TOO_BIG)
        try:
            loaded = self._cache.load(path, stamp, terms, guarded)
        except OSError as error:
            self.watch.mark_stale()
            return Reading.failed(well_formed(path), f"cannot be read: {error.strerror}")
        self._held[path] = loaded
        return loaded.value

    def digest(self, path: str) -> bytes:
        """The digest of a file that `load` has read. Empty if it could not."""
        return self._held[path].digest if path in self._held else b""

    def include(self, path: str, within: Path | None) -> bytes:
        """Reads a file that a definition names. Raises `Unreadable`, also for a file outside `within`."""
        found = self.watch.add(path)
        if not isinstance(found, Stamp):
            raise Unreadable(f"cannot be read ({found}): correct the path")
        if within and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(within)):
            raise Unreadable("is outside the project, where a project's settings may not reach: move it in")
        if not stat.S_ISREG(found.mode):
            raise Unreadable("is not a file: correct the path")
        if found.size > limits.TEMPLATE_FILE_BYTES:
            raise Unreadable(_TOO_BIG)
        self._included += found.size
        if self._included > MAX_PLACE_BYTES:
            raise Unreadable(f"is not read past {MAX_PLACE_BYTES >> 20} MiB of such files: name fewer")
        try:
            return read_bytes(path)
        except OSError as error:
            self.watch.mark_stale()
            raise Unreadable(f"cannot be read: {error.strerror}") from None

    def _list(self, place: Place) -> Iterator[tuple[str, Stamp] | Problem]:
        size = 0
        for found in Walk(place, self.watch):
            if not isinstance(found, Problem) and found[1].size <= limits.TEMPLATE_FILE_BYTES:
                size += found[1].size
            if size > MAX_PLACE_BYTES:
                message = f"is not read past {MAX_PLACE_BYTES >> 20} MiB: move out what is not an agent"
                yield Problem(message, file=well_formed(place.path))
                return
            yield found

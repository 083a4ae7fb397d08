"""Reads every place and merges what it finds with the row's own templates."""

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from weakref import WeakValueDictionary

from ...core import limits
from ...core.config.catalog import ROW, STARTER, Catalog, Entry, row_entries, starter_entries
from ...core.config.models import Config
from ...core.errors import Problem
from .places import Place
from .walk import Walk, shown
from .watch import Stamp, Watch

MAX_PLACE_BYTES = 256 * 1024 * 1024


@dataclass(frozen=True)
class Loaded:
    """One file as last read. `stamp` is None if the file was so new that it could change and keep its stamp."""

    entry: Entry | None
    problems: tuple[Problem, ...]
    stamp: Stamp | None = None
    digest: bytes = b""


class FileCache:
    """Shares parsed files between scans, for as long as some scan holds them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._files: WeakValueDictionary[object, Loaded] = WeakValueDictionary()

    def load(self, path: str, stamp: Stamp, place: Place, config: Config) -> Loaded:
        key = (path, place.format, place.trusted, config.tool_name, tuple(config.model_aliases.items()))
        with self._lock:
            known = self._files.get(key)
        if known and known.stamp == stamp:
            return known
        settled = stamp if stamp.settled else None
        content = _read_bytes(path)
        digest = hashlib.blake2b(content).digest()
        if known and known.digest == digest:
            loaded = Loaded(known.entry, known.problems, settled, digest)
        else:
            loaded = Loaded(*_parse(content, shown(path), place, config), settled, digest)
        with self._lock:
            self._files[key] = loaded
        return loaded


class Scan:
    """The catalog that some places give, and the means to tell whether it still holds."""

    def __init__(
        self,
        config: Config,
        places: Iterable[Place],
        cache: FileCache,
        *,
        row: bool = True,
        in_repository: bool = False,
    ) -> None:
        self.config = config
        self.places = tuple(places)
        self.in_repository = in_repository
        self.watch = Watch()
        self._cache = cache
        self._held: list[Loaded] = []
        self._entries: dict[str, Entry] = {}
        self._problems: list[Problem] = []
        for entry in row_entries(config) if row else []:
            self._add(entry)
        self._read_places()
        for entry in starter_entries(config, in_repository=in_repository) if row else []:
            self._add(entry)
        self.catalog = Catalog(self._entries, tuple(dict.fromkeys(self._problems)))

    def _read_places(self) -> None:
        for place in self.places:
            for path, stamp in self._files(place):
                if len(self._entries) >= limits.TEMPLATES:
                    message = f"not read, nor any later file: the limit is {limits.TEMPLATES:,} templates"
                    self._problems.append(Problem(f"{message}, so remove some", file=shown(path)))
                    return
                self._read_file(path, stamp, place)

    def _files(self, place: Place) -> Iterator[tuple[str, Stamp]]:
        size = 0
        for found in Walk(place, self.watch):
            if isinstance(found, Problem):
                self._problems.append(found)
            elif found[1].size > limits.TEMPLATE_FILE_BYTES:
                message = f"is over the limit of {limits.TEMPLATE_FILE_BYTES >> 20} MiB: shorten it"
                self._problems.append(Problem(message, file=shown(found[0])))
            elif (size := size + found[1].size) > MAX_PLACE_BYTES:
                message = f"is not read past {MAX_PLACE_BYTES >> 20} MiB: move out what is not an agent"
                self._problems.append(Problem(message, file=shown(place.path)))
                return
            else:
                yield found

    def _read_file(self, path: str, stamp: Stamp, place: Place) -> None:
        try:
            loaded = self._cache.load(path, stamp, place, self.config)
        except OSError as error:
            self.watch.mark_stale()
            self._problems.append(Problem(f"cannot be read: {error.strerror}", file=shown(path)))
            return
        self._held.append(loaded)
        self._problems += loaded.problems
        if loaded.entry:
            self._add(loaded.entry)

    def _add(self, entry: Entry) -> None:
        id_ = entry.template.id
        if entry.source == STARTER and id_ not in self._entries and len(self._entries) >= limits.TEMPLATES:
            return
        winner = self._entries.setdefault(id_, entry)
        if winner.source == entry.source:
            return
        if entry.source == STARTER:
            if winner.from_file:
                self._problems.append(Problem(f"replaces the starter template `{id_}`", "info", file=winner.source))
        else:
            owner = "the configuration" if winner.source == ROW else winner.source
            message = f"not used, because {owner} also has the id `{id_}`: rename one to use both"
            self._problems.append(Problem(message, "warning", file=entry.source, line=1))


def _read_bytes(path: str) -> bytes:
    # Without blocking and with a bound, in case the file was swapped or has grown since its stamp.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))) as file:
        return file.read(limits.TEMPLATE_FILE_BYTES) or b""


def _parse(content: bytes, file: str, place: Place, config: Config) -> tuple[Entry | None, tuple[Problem, ...]]:
    # Imported here, so that a start with no files does not pay for the parsers.
    from ..formats.read_template import read

    try:
        reading = read(content, file, place.format, config, trusted=place.trusted)
    except Exception as error:  # One file must never cost a session its other templates.
        return None, (Problem(f"could not be read ({type(error).__name__}): simplify it", file=file),)
    return reading.entry, reading.problems

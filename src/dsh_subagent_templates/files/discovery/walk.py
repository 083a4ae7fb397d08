"""Lists the definition files of a folder that may hold anything: link loops, pipes, a whole disk."""

import os
import stat
from collections.abc import Iterator

from ...core.errors import Problem
from ...core.text import well_formed
from .places import Place
from .watch import Stamp, Watch

MAX_NAMES = 20_000
MAX_DEPTH = 16

_SUFFIXES = {"codex": (".toml",), None: (".md", ".toml")}
_LOOKALIKES = (".md", ".markdown", ".toml", ".yaml", ".yml", ".json", ".md.txt", ".toml.txt")


class Walk:
    """One pass over one place."""

    def __init__(self, place: Place, watch: Watch) -> None:
        self._place = place
        self._watch = watch
        self._suffixes = _SUFFIXES.get(place.format, (".md",))
        self._names = 0
        self._folders: dict[tuple[int, int], str] = {}

    def __iter__(self) -> Iterator[tuple[str, Stamp] | Problem]:
        path = self._place.path
        found = self._watch.add(path)
        if isinstance(found, Stamp):
            yield from self._visit(path, found, 0)
        elif self._place.expected or os.path.lexists(path):
            yield Problem(f"cannot be read ({found}): create it, or correct the path", file=well_formed(path))

    def _visit(self, path: str, found: Stamp, depth: int) -> Iterator[tuple[str, Stamp] | Problem]:
        if stat.S_ISDIR(found.mode):
            yield from self._folder(path, found, depth)
        elif not path.lower().endswith(self._suffixes):
            yield from self._other_file(path, named=depth == 0)
        elif stat.S_ISREG(found.mode):
            yield path, found
        else:
            yield Problem("is a pipe or a device, not a file: remove it", file=well_formed(path))

    def _folder(self, path: str, found: Stamp, depth: int) -> Iterator[tuple[str, Stamp] | Problem]:
        first = self._folders.setdefault((found.device, found.inode), path)
        if first != path and found.inode:
            message = f"not followed: it leads to {well_formed(first)} again, by a link or a loop of links"
            yield Problem(message, "warning", file=well_formed(path))
            return
        if depth > MAX_DEPTH:
            yield Problem(f"is more than {MAX_DEPTH} folders deep: move its files up", file=well_formed(path))
            return
        try:
            entries = self._list(path)
        except OSError as error:
            self._watch.mark_stale()
            yield Problem(f"cannot be listed: {error.strerror}", file=well_formed(path))
            return
        if self._names > MAX_NAMES:
            message = f"is not read past {MAX_NAMES:,} files and folders: move out what is not an agent"
            yield Problem(message, file=well_formed(self._place.path))
            return
        for entry in entries:
            if self._names <= MAX_NAMES:
                yield from self._entry(entry, depth + 1)

    def _list(self, path: str) -> list[os.DirEntry[str]]:
        entries = []
        with os.scandir(path) as listing:
            for entry in listing:
                self._names += 1
                if self._names > MAX_NAMES:
                    break
                # Editors keep their locks and backups in hidden files.
                if not entry.name.startswith(".") and entry.name != "node_modules":
                    entries.append(entry)
        # Links come last, so that a folder is known by its real name.
        return sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name))

    def _entry(self, entry: os.DirEntry[str], depth: int) -> Iterator[tuple[str, Stamp] | Problem]:
        if entry.is_file(follow_symlinks=False) and not entry.name.lower().endswith(self._suffixes):
            yield from self._other_file(entry.path, named=False)
        elif isinstance(found := self._watch.add(entry.path), Stamp):
            yield from self._visit(entry.path, found, depth)
        else:
            yield Problem(f"cannot be read ({found}): mend or remove it", file=well_formed(entry.path))

    def _other_file(self, path: str, *, named: bool) -> Iterator[Problem]:
        message = f"not read: an agent's file name ends in {' or '.join(self._suffixes)}"
        if named:
            yield Problem(message, file=well_formed(path))
        elif path.lower().endswith(_LOOKALIKES):
            readme = os.path.split(path)[1].lower().startswith("readme")
            yield Problem(message, "info" if readme else "warning", file=well_formed(path))

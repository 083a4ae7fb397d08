"""The catalog of each project, checked for changes with one `stat` for each file and folder."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ..core.config.catalog import Catalog
from ..core.config.models import Config
from ..core.config.trust import Ask
from .discovery.cache import FileCache
from .discovery.places import in_repository, places
from .discovery.scan import Scan
from .trust import change_trust

_MAX_PROJECTS = 64


@dataclass
class _Project:
    """A project's last scan. It has its own lock, so that a slow folder does not hold up other projects."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    scan: Scan | None = None


class Library:
    """All templates: the row's, the project's, the user's and the starters. Safe to share between threads."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._files = FileCache()
        self._lock = threading.Lock()
        self._project = lru_cache(_MAX_PROJECTS)(lambda _cwd: _Project())

    def catalog(self, config: Config, cwd: Path | None) -> Catalog:
        """The templates that a session in `cwd` can use now. The same object is returned until they change."""
        return self._scan(config, cwd).catalog

    def hold_guards(self, config: Config, cwd: Path) -> None:
        """Records the project's guards before a child starts that could edit them away."""
        scan = self._scan(config, cwd)
        if scan.trust.holding(_to_hold(scan.catalog)) != list(scan.trust.records):
            # The files are read again under the lock, so that a `trust` in between is not undone.
            change_trust(self._home, scan.trust.site, lambda it: it.holding(_to_hold(self.catalog(config, cwd))))

    def _scan(self, config: Config, cwd: Path | None) -> Scan:
        with self._lock:  # or two threads could each make the project
            project = self._project(cwd)
        with project.lock:
            last, where = project.scan, places(self._home, config, cwd)
            same_sources = last and last.places == where and (last.config is config or last.config == config)
            tracked = in_repository(cwd)
            if last and same_sources and last.in_repository == tracked and last.watch.unchanged():
                return last
            scan = project.scan = Scan(self._home, config, cwd, where, self._files, in_repository=tracked)
            if last and same_sources and _same(last.catalog, scan.catalog):
                scan.catalog = last.catalog
            return scan


def _to_hold(catalog: Catalog) -> list[Ask]:
    return [*catalog.project.asks, *catalog.project.holds]


def _same(old: Catalog, new: Catalog) -> bool:
    same_entries = list(old.entries.values()) == list(new.entries.values())
    return same_entries and (old.problems, old.blocked, old.project) == (new.problems, new.blocked, new.project)

"""Observes one run of `setup`, and stores what it made. All here blocks."""

import stat
import time
from dataclasses import dataclass, field
from pathlib import Path

from ...sandbox.watching import Watch
from . import writes
from .site import CHECKOUT, Site, content, listing

_SECONDS = 3600
"""What lies outside the project, such as a compiler or a registry, is taken to stay the same for this long."""


@dataclass(eq=False)
class Result:
    folder: Path
    root: Path
    """The clean copy in which it was made."""
    outline: str
    borrowed: str
    deciding: dict[str, bytes]
    """The digest of each file that the command used, from before it ran."""
    paths: dict[str, list[str]]
    """What it wrote, in each area."""
    to_move: list[tuple[str, str]] | None
    """The area and the path of each file that names `root`. None if it works only there."""
    made: float = field(default_factory=time.monotonic)
    readers: int = 0

    @property
    def is_old(self) -> bool:
        return time.monotonic() - self.made > _SECONDS

    def put(self, site: Site) -> None:
        for area, paths in self.paths.items():
            writes.carry(paths, self.folder / area, site.areas[area])
        for area, path in self.to_move if self.to_move and site.root != self.root else ():
            writes.move(site.areas[area] / path, self.root, site.root)


class Recording:
    """Make it just before the command starts."""

    def __init__(self, site: Site) -> None:
        self._site, files = site, site.files()
        self._outline, self._borrowed = site.outline(files), site.borrowed()
        self._contents = {path: content(site.root / path) for path, it in files.items() if stat.S_ISREG(it.st_mode)}
        self._before = {area: listing(folder) for area, folder in site.areas.items()}
        folders = (path for path, it in files.items() if stat.S_ISDIR(it.st_mode) and path not in site.view.copied)
        self._watch = Watch({str(site.root): "", **{f"{site.root}/{path}": f"{path}/" for path in folders}})

    def close(self) -> None:
        self._watch.close()

    def store(self, folder: Path) -> Result | None:
        """Once the command has passed, and all its processes are gone. None if there is nothing to reuse."""
        site, used = self._site, self._watch.used()
        after = {area: listing(top) for area, top in site.areas.items()}
        paths = {area: writes.changed(self._before[area], after[area]) for area in after}
        # A command that leaves nothing in the checkout is there for what it does elsewhere, as in a database.
        left = (site.areas[area] / path for area in site.project_areas for path in paths[area])
        if all("__pycache__" in it.parts or it.is_dir() for it in left) or site.borrowed() != self._borrowed:
            return None
        # A file that was moved or linked to may have been read under its other name.
        touched = writes.differing(self._before[CHECKOUT], after[CHECKOUT])
        deciding = {path: it for path, it in self._contents.items() if used is None or path in used or path in touched}
        for area, top in site.areas.items():
            (folder / area).mkdir(parents=True)
            writes.carry(paths[area], top, folder / area)
        return Result(folder, site.root, self._outline, self._borrowed, deciding, paths, self._to_move(paths))

    def _to_move(self, paths: dict[str, list[str]]) -> list[tuple[str, str]] | None:
        """A tool that keeps the checkout's path in a cache, as Poetry does, may look for its files by that path."""
        site, found = self._site, []
        label, inside = site.root.parent.name, site.project_areas
        for area, top in site.areas.items():
            for path in (path for path in paths[area] if area in inside or not path.endswith(".log")):
                if label in path:
                    return None
                if writes.mentions(top / path, label):
                    if not (area in inside and writes.can_move(top / path, site.root)):
                        return None
                    found.append((area, path))
        return found

"""Finds what a child has edited by hand inside its installed packages, which no merge takes and a removal would drop.

What it installed is left out, since that can be installed again. All here blocks.
"""

import contextlib
import filecmp
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from ..sandbox import views
from ..sandbox.keeper.view import FILE
from . import ignored
from .workbench import Layout

_WRITTEN_BY_TOOLS = (".pyc", ".pth", ".package-lock.json", ".yarn-integrity", ".modules.yaml", "pyvenv.cfg")
_RECORD_BYTES = 16 << 20


def find(layout: Layout) -> dict[str, Path]:
    """Where each such file is stored, by its path in the checkout."""
    view, found = views.stored_view(layout.view), {}
    if view is None or not view.dependencies:
        return {}
    uppers = {target: Path(view.upper(number)) for number, (_, target) in enumerate(view.layers)}
    made = (layout.view / FILE).stat().st_mtime_ns
    for path in view.dependencies:
        folder = uppers.get(f"{view.root}/{path}", layout.root / path)
        if folder.resolve() != folder or not (folder in uppers.values() or path in view.copied):
            continue
        written = set(_written(folder, made))
        for inner in written - _installed(folder, written):
            with contextlib.suppress(OSError):  # it is a new file
                if not filecmp.cmp(folder / inner, Path(view.parents[0], path, inner), shallow=False):
                    found[f"{path}/{inner}"] = folder / inner
    return found


def keep(layout: Layout) -> None:
    """Copy those files out of the packages, which are about to be deleted."""
    for path, file in find(layout).items():
        (copy := layout.package_edits / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy, follow_symlinks=False)


def _written(top: Path, since: int) -> Iterator[str]:
    """The plain files that were written after that moment, apart from caches."""
    for folder, inner, names in os.walk(top):
        inner[:] = [
            name for name in inner if name[0] != "." or name == ".pnpm" if not ignored.is_cache(Path(folder, name))
        ]
        for name in (name for name in names if not name.endswith(_WRITTEN_BY_TOOLS)):
            with contextlib.suppress(OSError):
                status = os.lstat(f"{folder}/{name}")
                if stat.S_ISREG(status.st_mode) and status.st_ctime_ns > since:
                    yield os.path.relpath(f"{folder}/{name}", top)


def _installed(top: Path, written: set[str]) -> set[str]:
    """An installer writes a package's own description along with its files."""
    packages = {str(Path(path).parent) for path in written if path.endswith("/package.json")}
    found = {path for path in written if not packages.isdisjoint(map(str, Path(path).parents))}
    for record in (Path(path) for path in written if path.endswith(".dist-info/RECORD")):
        with contextlib.suppress(OSError), (top / record).open(encoding="utf-8", errors="replace") as lines:
            names = (line.rsplit(",", 2)[0] for line in lines.readlines(_RECORD_BYTES))
            found.update(os.path.normpath(record.parents[1] / name) for name in names)
    return found

"""The files of a checkout that are in no snapshot: copies of the user's, and what the child left on ignored paths."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from . import instructions
from .beneath import UNREACHABLE, spot
from .disk import in_thread, is_folder, write_durably
from .git import printable
from .workbench import Workbench

INCLUDE_FILE = ".worktreeinclude"
Copies = Mapping[str, str]
"""The `stamp` of each file that was copied from the user's, by its path."""
_SETTINGS_READ = 1000
_FILES_NAMED = 20
"""A folder with more is named in their place."""
# These lists only decide what is worth naming. Such files are kept like any others.
_TOOL_FOLDERS = {"node_modules", ".venv", ".tox", ".nox", ".cache", ".gradle", ".hypothesis", ".next", ".turbo"}
_TOOL_SUFFIXES = (".pyc", ".o", ".class", ".egg-info", ".tsbuildinfo", ".DS_Store", ".coverage", ".eslintcache")
_BUILD_FOLDERS = {"build", "dist", "target", "coverage", "htmlcov"}


async def of_parent(bench: Workbench) -> list[str]:
    """The parent's ignored files, and its ignored folders with a final `/`."""
    return await bench.parent.git.fields("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")


async def copy_included(bench: Workbench, entries: list[str] | None = None) -> None:
    """Give the child the ignored files that it needs, such as `.env`. Those that it has stay as they are.

    `entries` is what `of_parent` has just said.
    """
    await copy(bench, await _wanted(bench, entries))


async def copy(bench: Workbench, paths: list[str]) -> None:
    """Copy these ignored files of the parent's, and note that they are not the child's work."""
    if paths:
        copies = _stored(bench) | await in_thread(_copy, bench.origin.top, paths, bench.layout.root)
        write_durably(bench.layout.included, json.dumps(copies))


async def included(bench: Workbench) -> Copies:
    """The user's ignored files. They are never the child's work, whatever it does to `.gitignore` or its index."""
    if not bench.record.pin and not bench.layout.included.exists():  # stored by a release that kept no list
        write_durably(bench.layout.included, json.dumps(dict.fromkeys(await _wanted(bench), "")))
    return _stored(bench)


async def included_settings(bench: Workbench) -> list[str]:
    """Those of the included files that are not installed packages or built."""
    bulk, root = _TOOL_FOLDERS | _BUILD_FOLDERS, bench.layout.root
    paths = [path for path in await included(bench) if bulk.isdisjoint(path.split("/"))]
    return [path for path in paths[:_SETTINGS_READ] if not (root / path).is_symlink()]


async def left_by_child(bench: Workbench) -> tuple[str, ...]:
    """What the last snapshot lacks and a person might miss. Build folders come last, and caches not at all."""
    paths = await bench.child.git.fields("ls-files", "--others", "--directory")
    found = await in_thread(_name, bench.layout.root, paths, await included(bench))
    return tuple(map(printable, sorted(found, key=lambda path: (PurePosixPath(path).name in _BUILD_FOLDERS, path))))


def stamp(status: os.stat_result) -> str:
    """Differs once a file has been written."""
    return f"{status.st_size} {status.st_mtime_ns}"


def is_cache(folder: Path) -> bool:
    """Whether the program that made this folder says that it can make it again."""
    return folder.name == "__pycache__" or os.path.lexists(folder / "CACHEDIR.TAG")


def _stored(bench: Workbench) -> dict[str, str]:
    file = bench.layout.included
    return dict(json.loads(file.read_bytes())) if file.exists() else {}


async def _wanted(bench: Workbench, entries: list[str] | None = None) -> list[str]:
    top, paths = bench.origin.top, instructions.among(await of_parent(bench) if entries is None else entries)
    if (top / INCLUDE_FILE).is_file():
        paths += await bench.parent.git.fields("ls-files", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    return await in_thread(lambda: list(_files_among(top, paths, bench.layout.journals)))


def _files_among(top: Path, paths: Iterable[str], checkouts: Path) -> Iterator[str]:
    closed = checkouts if checkouts.is_relative_to(top) else None
    for path in paths:
        # Git does not list the files of a repository, such as a package that was installed from one.
        for file in (top / path).rglob("*") if path.endswith("/") else [top / path]:
            inner = file.relative_to(top)
            if (file.is_symlink() or file.is_file()) and ".git" not in inner.parts and closed not in file.parents:
                yield str(inner)


def _copy(top: Path, paths: Iterable[str], root: Path) -> dict[str, str]:
    copies = {}
    for path in paths:
        skipped = contextlib.suppress(*UNREACHABLE, FileExistsError)  # it changed since the snapshot
        with skipped, spot(root, path, make_folders=True) as copy:
            copy.fill(top / path)
            copies[path] = stamp((root / path).lstat())
    return copies


def _name(root: Path, paths: Iterable[str], copies: Copies) -> list[str]:
    found = []
    for path in paths:
        files = list(itertools.islice(_written(root, path.removesuffix("/"), copies), _FILES_NAMED + 1))
        is_bulk = len(files) > _FILES_NAMED or (path.endswith("/") and PurePosixPath(path).name in _BUILD_FOLDERS)
        found += [path] if files and is_bulk else files
    return found


def _written(root: Path, path: str, copies: Copies) -> Iterator[str]:
    file = root / path
    if file.name in _TOOL_FOLDERS or file.name.endswith(_TOOL_SUFFIXES):
        return
    with contextlib.suppress(FileNotFoundError):  # a background job removed it
        if not is_folder(file):
            if copies.get(path) != stamp(file.lstat()):
                yield path
        elif not os.access(file, os.R_OK | os.X_OK):
            yield f"{path}/"
        elif not (is_cache(file) or (file / "pyvenv.cfg").exists() or file.name == ".git"):
            for inner in file.iterdir():
                yield from _written(root, f"{path}/{inner.name}", copies)

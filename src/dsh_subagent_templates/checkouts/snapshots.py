"""Turns a folder of working files into a Git tree, through an index of our own."""

import contextlib
import os
import shutil
import stat
from collections.abc import Collection, Iterable
from pathlib import Path

from .disk import in_thread
from .git import GitFailed, joined
from .shadow import Shadow, set_entries

_SUBMODULE = "160000"


class Files:
    """The parent's working files or the child's.

    A repository inside them, submodule or not, counts as a plain folder. Git would otherwise run in it, with its
    configuration, and would leave out its files.
    """

    def __init__(self, shadow: Shadow, top: Path, index: str, id_length: int) -> None:
        self.top = top
        self.git = shadow.on(top, index)
        self._index = shadow.index(index)
        self._id_length = id_length

    async def adopt_index(self, git_dir: Path) -> None:
        """Start from the user's index, which spares us reading every file that it knows to be unchanged."""
        for file in (git_dir / "index", *git_dir.glob("sharedindex.*")):
            with contextlib.suppress(FileNotFoundError):
                copy = self._index if file.name == "index" else self._index.with_name(file.name)
                await in_thread(_copy_with_time, file, copy)
        # We run no filter, so a file that has one, as with LFS, is taken as it is on disk.
        filtered = set(await self.git.fields("ls-files", "--", ":(exclude,attr:!filter)"))
        doubtful: dict[str, str | None] = {}
        for line in await self.git.fields("ls-files", "--stage", "-v"):
            summary, path = line.split("\t", 1)
            # Any tag but H is a conflict, or a file that Git was told not to look at.
            if not summary.startswith("H 1") or _SUBMODULE in summary[:8] or path in filtered:
                _, mode, id_, _ = summary.split()
                doubtful[path] = None if mode == _SUBMODULE else f"{mode} {id_}"
        await set_entries(self.git, doubtful, self._id_length)

    async def snapshot(self, base: str | None = None) -> str:
        """All that is tracked or not ignored. What `base` has counts as tracked."""
        paths = await self.git.fields("diff-files", "--name-only")
        if base:
            paths += await self.git.fields("diff-index", "--cached", "--name-only", "--diff-filter=D", base)
            paths += await self._added_by_force()
        await self._read(paths)
        await self._read(await self._untracked())
        return await self.git.text("write-tree")

    async def reread(self, paths: Collection[str]) -> str:
        """The last snapshot with these paths read again, even if they are ignored or look unchanged."""
        entries = (line.split("\t", 1) for line in await self.git.fields("ls-files", "--stage"))
        # An entry that is set anew has no timestamps to go by.
        await set_entries(self.git, {path: entry for entry, path in entries if path in paths}, self._id_length)
        await self._read(paths)
        return await self.git.text("write-tree")

    async def _added_by_force(self) -> list[str]:
        """Ignored files in the folder's own index. Only their names are taken from it."""
        index = self.top / ".git" / "index"
        if index.is_file():
            with contextlib.suppress(GitFailed):
                theirs = self.git.with_env(GIT_INDEX_FILE=index)
                return await theirs.fields("ls-files", "--cached", "--ignored", "--exclude-standard")
        return []

    async def _untracked(self) -> list[str]:
        entered: set[str] = set()
        while True:
            paths = await self.git.fields("ls-files", "--others", "--exclude-standard")
            # Git lists a repository as `name/`, but looks into any folder in which the index has an entry.
            decoys = {f"{path}.subagent-decoy" for path in paths if path.endswith("/")} - entered
            if not decoys:
                return [*entered, *(path for path in paths if not path.endswith("/"))]
            empty = await self.git.text("hash-object", "--stdin")
            await set_entries(self.git, dict.fromkeys(decoys, f"100644 {empty}"), self._id_length)
            entered |= decoys

    async def _read(self, paths: Collection[str]) -> None:
        if not paths:
            return
        present = await in_thread(_plain_files, self.top, paths)
        await set_entries(self.git, dict.fromkeys(set(paths) - present), self._id_length)
        if present:
            options = ("--add", "--remove", "--replace", "-z", "--stdin")
            await self.git.run("update-index", *options, stdin=joined(sorted(present)))


def _copy_with_time(file: Path, copy: Path) -> None:
    """By an index's own time Git knows which of its timestamps are too recent to trust."""
    written = file.stat().st_mtime_ns
    shutil.copyfile(file, copy)
    os.utime(copy, ns=(written, written))


def _plain_files(top: Path, paths: Iterable[str]) -> set[str]:
    """Those that are files or links, and are not reached through a link."""
    real: dict[Path, bool] = {}
    found = set()
    for path in paths:
        file = top / path
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            if file.parent not in real:
                real[file.parent] = file.is_relative_to(top) and os.path.realpath(file.parent) == str(file.parent)
            if real[file.parent] and stat.S_IFMT(file.lstat().st_mode) in (stat.S_IFREG, stat.S_IFLNK):
                found.add(path)
    return found

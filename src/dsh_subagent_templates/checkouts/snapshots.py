"""Turns a folder of working files into a Git tree, through an index of our own."""

import contextlib
import functools
import hashlib
import os
import shutil
import stat
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from .disk import in_thread
from .git import GitFailed, is_under, joined
from .origin import History
from .overlapping import both
from .shadow import SUBMODULE, Shadow, configured, set_entries

_REMEMBERED = 1000
_last_trees: dict[Path, tuple[bytes | None, str]] = {}
"""For each index, its digest at the last snapshot and the tree that it gave. Most snapshots find nothing new."""


class Files:
    """The parent's working files or the child's.

    A repository inside them, submodule or not, counts as a plain folder. Git would otherwise run in it, with its
    configuration, and would leave out its files. Those that the user had at the start keep their own ignore rules.
    """

    def __init__(self, shadow: Shadow, top: Path, index: str, id_length: int, history: History) -> None:
        self.top = top
        self.git = shadow.on(top, index)
        self.nested = history.nested
        self._shadow, self._index, self._id_length = shadow, shadow.index(index), id_length
        self._folds_case = history.settings.get("core.ignorecase", "").lower() in ("true", "yes", "on", "1")
        self._ignoring = configured(self.git, f"core.ignorecase={self._folds_case}")
        if index == "child":  # what Git cannot list there may be work
            self._ignoring = replace(self._ignoring, fatal_warning=b"could not open directory")

    async def adopt_index(self, git_dir: Path) -> None:
        """Start from the user's index, which spares us reading every file that it knows to be unchanged."""
        for file in (git_dir / "index", *git_dir.glob("sharedindex.*")):
            with contextlib.suppress(FileNotFoundError):
                copy = self._index if file.name == "index" else self._index.with_name(file.name)
                await in_thread(_copy_with_time, file, copy)
        # We run no filter, so a file that has one, as with LFS, is taken as it is on disk.
        listing = both(
            self.git.fields("ls-files", "--", ":(exclude,attr:!filter)"), self.git.fields("ls-files", "--stage", "-v")
        )
        with_filter, lines = await listing
        filtered = set(with_filter)
        doubtful: dict[str, str | None] = {}
        submodules = []
        for line in lines if filtered else (it for it in lines if not it.startswith(("H 100", "H 120"))):
            summary, path = line.split("\t", 1)
            # Any tag but H is a conflict, or a file that Git was told not to look at.
            if not summary.startswith("H 1") or SUBMODULE in summary[:8] or path in filtered:
                _, mode, id_, _ = summary.split()
                doubtful[path] = None if mode == SUBMODULE else f"{mode} {id_}"
                submodules += [path] * (mode == SUBMODULE)
        await set_entries(self.git, doubtful, self._id_length)
        self.nested = await self._find_repositories(submodules)

    async def snapshot(self, base: str | None = None, private: Collection[str] = ()) -> str:
        """All that is tracked or not ignored. What `base` has counts as tracked, and `private` files as ignored."""
        paths = await self.git.fields("diff-files", "--name-only")
        if base:
            paths += await self._lacking(base)
            paths += [path for path in await self._added_by_force() if path not in private]
        await self._read(paths)
        untracked = await self._untracked() + await self._renamed_in_case()
        for folder in self.nested:
            untracked += (await self._inside(folder))[0]
        await self._read([path for path in untracked if path not in private])
        return await self._tree()

    async def reread(self, paths: Collection[str]) -> str:
        """The last snapshot with these paths read again, even if they are ignored or look unchanged."""
        entries = (line.split("\t", 1) for line in await self.git.fields("ls-files", "--stage"))
        # An entry that is set anew has no timestamps to go by.
        await set_entries(self.git, {path: entry for entry, path in entries if path in paths}, self._id_length)
        await self._read(paths)
        return await self.git.text("write-tree")

    async def _tree(self) -> str:
        if tree := await self._known_tree():
            return tree
        tree = await self.git.text("write-tree")
        if len(_last_trees) >= _REMEMBERED:
            _last_trees.clear()
        _last_trees[self._index] = await in_thread(_digest, self._index), tree
        return tree

    async def _known_tree(self) -> str | None:
        digest, tree = _last_trees.get(self._index, (None, None))
        return tree if digest and digest == await in_thread(_digest, self._index) else None

    async def _lacking(self, base: str) -> list[str]:
        """The files of `base` that the index does not have."""
        if tree := await self._known_tree():
            return [it.path for it in await self._shadow.differences(base, tree) if it.new is None]
        return await self.git.fields("diff-index", "--cached", "--name-only", "--diff-filter=D", base)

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
            paths = await self._ignoring.fields("ls-files", "--others", "--exclude-standard")
            paths = [path for path in paths if not is_under(path, self.nested)]
            # Git lists a repository as `name/`, but looks into any folder in which the index has an entry.
            decoys = {f"{path}.subagent-decoy" for path in paths if path.endswith("/")} - entered
            if not decoys:
                return [*entered, *(path for path in paths if not path.endswith("/"))]
            empty = await self.git.text("hash-object", "--stdin")
            await set_entries(self.git, dict.fromkeys(decoys, f"100644 {empty}"), self._id_length)
            entered |= decoys

    async def _renamed_in_case(self) -> list[str]:
        """Both spellings of each such file. A Git that ignores case sees no change."""
        if not self._folds_case:
            return []
        tracked = {path.casefold(): path for path in await self.git.fields("ls-files")}
        others = await self.git.fields("ls-files", "--others", "--exclude-standard")
        return [name for path in others if path.casefold() in tracked for name in (path, tracked[path.casefold()])]

    async def _find_repositories(self, submodules: list[str]) -> tuple[str, ...]:
        others = await self._ignoring.fields("ls-files", "--others", "--exclude-standard")
        waiting, found = {*submodules, *(path[:-1] for path in others if path.endswith("/"))}, set()
        while waiting:
            if (self.top / (folder := waiting.pop()) / ".git").exists():
                found.add(folder)
                waiting.update((await self._inside(folder))[1])
        return tuple(sorted(found))

    async def _inside(self, folder: str) -> tuple[list[str], list[str]]:
        """The files of an inner repository by its own rules, and the repositories in it. Git is not run in it."""
        top = self.top / folder
        if not top.is_dir() or os.path.realpath(top) != str(top):
            return [], []
        git, git_dir = self._shadow.on(top, "empty"), _git_dir(top)
        local_rules = [f"--exclude-from={file}" for file in [git_dir / "info" / "exclude"] if file.is_file()]
        paths = await git.fields("ls-files", "--others", "--exclude-standard", *local_rules)
        if (git_dir / "index").is_file():
            for line in await git.with_env(GIT_INDEX_FILE=git_dir / "index").fields("ls-files", "--stage"):
                paths.append(line.split("\t", 1)[1] + "/" * line.startswith(SUBMODULE))
        deeper = [it for it in self.nested if it.startswith(f"{folder}/")]
        paths = [f"{folder}/{path}" for path in paths]
        files = [path for path in paths if not path.endswith("/") and not is_under(path, deeper)]
        return files, [path[:-1] for path in paths if path.endswith("/")]

    async def _read(self, paths: Collection[str]) -> None:
        if not paths:
            return
        present = await in_thread(_plain_files, self.top, paths)
        if self._folds_case:
            present = await in_thread(_spelled_so, self.top, present)
        await set_entries(self.git, dict.fromkeys(set(paths) - present), self._id_length)
        if present:
            options = ("--add", "--remove", "--replace", "-z", "--stdin")
            await self.git.run("update-index", *options, stdin=joined(sorted(present)))


def _digest(index: Path) -> bytes | None:
    with contextlib.suppress(FileNotFoundError), index.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return None


def _git_dir(top: Path) -> Path:
    """A submodule's `.git` is a file that names the folder."""
    if not (top / ".git").is_file():
        return top / ".git"
    with (top / ".git").open("rb") as file:
        return top / os.fsdecode(file.readline(4096).replace(b"\0", b"").strip().removeprefix(b"gitdir: "))


def _spelled_so(top: Path, paths: Iterable[str]) -> set[str]:
    """Leaves out a name that only opens a file because the file system ignores case."""

    @functools.cache
    def names(folder: str) -> set[str]:
        return {unicodedata.normalize("NFC", entry.name) for entry in (top / folder).iterdir()}

    def is_exact(path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return unicodedata.normalize("NFC", name) in names(folder) and (not folder or is_exact(folder))

    return set(filter(is_exact, paths))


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

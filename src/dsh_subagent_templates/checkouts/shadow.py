"""Our own repository for one checkout. All snapshots, diffs and merges are made in it.

Its configuration is ours alone: neither the child's, the repository's nor the user's is read. So no filter, merge
driver or other program is defined, whatever a `.gitattributes` asks for.
"""

import copy
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Literal, TypeVar

from ..core.changes import Change
from .git import Git, is_under, printable, quoted

SUBMODULE = "160000"
T = TypeVar("T")
_IDS = re.compile("(?:(?:[0-9a-f]{40}|[0-9a-f]{64}) ?)+")
_OUTLINE = re.compile(rf"(?<![^\0])(?={SUBMODULE}|[^\0]*[\t/]\.gitattributes\0)(\d+) \w+ (\w+)\t([^\0]*)")
_REMEMBERED = 1000
_REMEMBERED_DIFFERENCES = 50
_LOOSE_OBJECTS = 100  # as in `git fetch`
_SEALED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    # Names that differ in case are different files. A large file is streamed, and not compressed, which takes long.
    "GIT_CONFIG_PARAMETERS": "'core.ignorecase=false' 'core.bigFileThreshold=32m' 'pack.compression=0'",
    "GIT_DEFAULT_REF_FORMAT": "files",
}
SETTINGS = {
    "core.protectHFS": "true",
    "core.safecrlf": "false",
    "core.splitIndex": "false",
    "core.untrackedCache": "false",
    "core.quotePath": "false",
    "checkout.workers": "0",
}
NOBODY = {"user.name": "Subagent", "user.email": "subagent@localhost"}
_KINDS: dict[str, Literal["added", "deleted", "renamed"]] = {"A": "added", "D": "deleted", "R": "renamed"}


@dataclass(frozen=True, slots=True)
class Difference:
    """One path in two trees. Each side is `<mode> <object>`, or None where the path is absent."""

    path: str
    old: str | None
    new: str | None


@dataclass(frozen=True)
class Outline:
    """What can make a tree's files on disk differ from its blobs."""

    submodules: Mapping[str, str]
    """The commit of each, by its folder."""
    attributes: Mapping[str, str]
    """The blob of each `.gitattributes`, by its path."""


# What an id names is the same in every repository and at any time, and asking Git costs a process.
_trees: dict[str, str] = {}
_outlines: dict[str, Outline] = {}
_differences: dict[str, tuple[Difference, ...]] = {}
_configs: dict[tuple[int, str], bytes] = {}


def _remember(known: dict[str, T], name: str, value: T) -> T:
    if _IDS.fullmatch(name):
        if len(known) >= _REMEMBERED:
            known.clear()
        known[name] = value
    return value


class Shadow:
    def __init__(self, folder: Path, lock: int, date: int) -> None:
        self.folder = folder
        self.objects = folder / "objects"
        dates = {"GIT_AUTHOR_DATE": f"@{date} +0000", "GIT_COMMITTER_DATE": f"@{date} +0000"}
        self._sealed = Git(Path("/"), _SEALED | dates, (lock,))
        self.git = self.on(folder, "scratch")
        """Sees no `.gitattributes`, with which a child could hide its changes from a diff."""

    def on(self, files: Path, index: str) -> Git:
        git = self._sealed.with_env(GIT_DIR=self.folder, GIT_WORK_TREE=files, GIT_INDEX_FILE=self.index(index))
        return replace(git, cwd=files)

    def borrowing(self, objects: Path) -> "Shadow":
        """The same repository, which also sees these objects."""
        other = copy.copy(self)
        stores = filter(None, [self._sealed.env.get("GIT_ALTERNATE_OBJECT_DIRECTORIES"), quoted(str(objects))])
        other._sealed = self._sealed.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=os.pathsep.join(stores))
        other.git = other.on(self.folder, "scratch")
        return other

    def index(self, name: str) -> Path:
        return self.folder / f"{name}.index"

    def clear_stale_locks(self) -> None:
        """Those of a Git that was killed. We hold the checkout's lock, so none is running."""
        for file in (*self.folder.glob("*.lock"), *self.folder.glob("refs/**/*.lock")):
            file.unlink()

    async def init(self, files: Path, object_format: str) -> None:
        """What `git init` finds out about a file system is asked only once."""
        git_dir = files / ".git"
        files.mkdir(parents=True, exist_ok=True)
        if config := _configs.get(kind := (files.stat().st_dev, object_format)):
            for folder in ("objects/info", "objects/pack", "refs/heads", "refs/tags"):
                (git_dir / folder).mkdir(parents=True, exist_ok=True)
            (git_dir / "config").write_bytes(config)
            (git_dir / "HEAD").write_text("ref: refs/heads/master\n")
        else:
            await self._sealed.run("init", "--quiet", "--template=", f"--object-format={object_format}", files)
            _configs[kind] = (git_dir / "config").read_bytes()

    async def commit(self, tree: str, parent: str | None, message: str, **env: str) -> str:
        parents = ("-p", parent) if parent else ()
        text = message.replace("\0", "").encode(errors="replace")
        commit = await self.git.with_env(**env).text("commit-tree", tree, *parents, stdin=text)
        _remember(_trees, commit, tree)
        return commit

    async def tree_of(self, commit: str | None) -> str:
        if commit is None:
            return await self.git.text("mktree")
        return _trees.get(commit) or _remember(_trees, commit, await self.git.text("rev-parse", f"{commit}^{{tree}}"))

    async def edited(self, tree: str, entries: Mapping[str, str | None]) -> str:
        """`tree` with these entries put in, or for None taken out."""
        if not entries:
            return tree
        await self.git.run("read-tree", tree)
        await set_entries(self.git, entries, len(tree))
        return await self.git.text("write-tree", "--missing-ok")

    async def taking(self, tree: str, source: str, paths: Collection[str]) -> str:
        """`tree` with these files or folders as `source` has them."""
        differences = await self.differences(tree, source) if paths else []
        wanted = (it for it in differences if it.path in paths or is_under(it.path, paths))
        return await self.edited(tree, {it.path: it.new for it in wanted})

    async def entries(self, tree: str, paths: Collection[str]) -> dict[str, str]:
        """Those of `paths` that `tree` has."""
        lines = (line.split("\t", 1) for line in (await self.git.fields("ls-tree", "-r", tree) if paths else ()))
        return {path: f"{summary[:6]} {summary.split()[2]}" for summary, path in lines if path in paths}

    async def submodules(self, tree: str) -> dict[str, str]:
        """The commit of each, by its folder."""
        return dict((await self.outline(tree)).submodules)

    async def outline(self, tree: str) -> Outline:
        if known := _outlines.get(tree):
            return known
        found = _OUTLINE.findall(await self.git.text("ls-tree", "-r", "-z", tree))
        submodules = {path: id_ for mode, id_, path in found if mode == SUBMODULE}
        attributes = {path: id_ for mode, id_, path in found if mode != SUBMODULE}
        return _remember(_outlines, tree, Outline(submodules, attributes))

    async def differences(self, old: str, new: str) -> list[Difference]:
        if old == new:
            return []
        if known := _differences.get(pair := f"{old} {new}"):
            return list(known)
        fields = await self.git.fields("diff-tree", "-r", "--no-renames", old, new)
        found = []
        for summary, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, status = summary[1:].split()
            sides = None if status == "A" else f"{old_mode} {old_id}", None if status == "D" else f"{new_mode} {new_id}"
            found.append(Difference(path, *sides))
        if len(found) <= _REMEMBERED_DIFFERENCES:
            _remember(_differences, pair, tuple(found))
        return found

    async def changes(self, old: str, new: str) -> list[Change]:
        fields = iter(await self.git.fields("diff-tree", "-r", "-M", "--raw", "--numstat", old, new))
        statuses, found = [], list[Change]()
        # Git gives every file's status first, then every file's counts. A rename has two names in each.
        for field in fields:
            if field.startswith(":"):
                statuses.append(field.split()[-1][0])
                for _ in range(2 if statuses[-1] == "R" else 1):
                    next(fields)
                continue
            added, removed, path = field.split("\t", 2)
            old_path, path = (None, path) if path else (printable(next(fields)), next(fields))
            counts = (0, 0) if added == "-" else (int(added), int(removed))
            kind = _KINDS.get(statuses[len(found)])
            found.append(Change(printable(path), *counts, kind or "modified", added == "-", old_path))
        return found

    async def patch(self, old: str, new: str, *, binary: bool) -> IO[bytes]:
        """In a file without a name, which the caller closes."""
        file = tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        try:
            await self.git.run("diff-tree", "-p", "-M", *(["--binary"] if binary else []), old, new, into=file)
        except BaseException:
            file.close()
            raise
        file.seek(0)
        return file

    async def objects_beyond(self, head: str | None, tips: Iterable[str]) -> list[str]:
        known = [f"^{head}", f"^{head}^{{tree}}"] if head else []
        options = ("--objects", "--no-object-names", "--missing=allow-any")
        return (await self.git.text("rev-list", *options, *tips, *known)).split()

    async def copy_objects(self, ids: list[str], objects: Path, *, loose: bool = False) -> None:
        """With `loose`, a few objects get no pack of their own: a pack for each commit would slow every Git down."""
        if ids:
            with tempfile.TemporaryFile(dir=self.folder) as pack:
                options = ("--quiet", "--stdout", "--compression=1")
                await self.git.run("pack-objects", *options, stdin=_lines(ids), into=pack)
                pack.seek(0)
                there = configured(self.git.with_env(GIT_OBJECT_DIRECTORY=objects), "core.fsync=loose-object")
                command = ("unpack-objects", "-q") if loose and len(ids) < _LOOSE_OBJECTS else ("index-pack", "--stdin")
                await there.run(*command, stdin=pack)

    async def hold(self, head: str | None, lender: Path, *trees: str) -> None:
        """Only `head` is pinned in the user's repository. Whatever else `trees` borrow there, `git gc` may take."""
        ids = await self.objects_beyond(head, trees)
        if ids := [it for it in ids if not (self.objects / it[:2] / it[2:]).exists()]:
            there = self.git.with_env(GIT_OBJECT_DIRECTORY=lender)
            found = await there.text("cat-file", "--batch-check=%(objectname)", stdin=_lines(ids))
            await self.copy_objects([it for it in found.split("\n") if not it.endswith("missing")], self.objects)


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{id_}\n" for id_ in ids).encode()


def configured(git: Git, setting: str) -> Git:
    """A shadow's Git with one more `key=value`."""
    return git.with_env(GIT_CONFIG_PARAMETERS=f"{git.env['GIT_CONFIG_PARAMETERS']} '{setting}'")


async def set_entries(git: Git, entries: Mapping[str, str | None], id_length: int) -> None:
    """Edit an index without looking at files. Removals go first, as one may make room for a folder."""
    lines = [f"0 {'0' * id_length}\t{path}\0" for path, entry in entries.items() if entry is None]
    lines += [f"{entry}\t{path}\0" for path, entry in entries.items() if entry]
    if lines:
        await git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)))


def furnish(git_dir: Path, source: Path, settings: Mapping[str, str], borrowed: Iterable[Path]) -> None:
    """Give a new repository its settings, the object stores that it borrows, and `source`'s local rules."""
    with (git_dir / "config").open("ab") as config:
        for key, value in settings.items():
            group, _, name = key.rpartition(".")
            section, _, subsection = group.partition(".")
            section += f" {quoted(subsection)}" if subsection else ""
            config.write(os.fsencode(f"[{section}]\n\t{name} = {quoted(value)}\n"))
    (git_dir / "objects/info/alternates").write_bytes(b"".join(os.fsencode(store) + b"\n" for store in borrowed))
    (git_dir / "info").mkdir(exist_ok=True)
    for name in ("info/exclude", "info/attributes", "shallow"):
        if (source / name).is_file():
            shutil.copyfile(source / name, git_dir / name)


def exempt(git_dir: Path, nested: Iterable[str]) -> None:
    """Have the files of these inner repositories taken byte for byte. The outer one's attributes are not theirs."""
    with (git_dir / "info" / "attributes").open("ab") as attributes:
        for folder in nested:
            pattern = quoted("/" + re.sub(r"[*?[\\]", r"\\\g<0>", folder) + "/**")
            attributes.write(os.fsencode(f"\n{pattern} -text -ident !eol !working-tree-encoding\n"))

"""Our own repository for one checkout. All snapshots, diffs and merges are made in it.

Its configuration is ours alone: neither the child's, the repository's nor the user's is read. So no filter, merge
driver or other program is defined, whatever a `.gitattributes` asks for.
"""

import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ..core.changes import Change
from .git import Git, printable

_SEALED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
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


@dataclass(frozen=True)
class Difference:
    """One path in two trees. Each side is `<mode> <object>`, or None where the path is absent."""

    path: str
    old: str | None
    new: str | None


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

    def index(self, name: str) -> Path:
        return self.folder / f"{name}.index"

    def clear_stale_locks(self) -> None:
        """Those of a Git that was killed. We hold the checkout's lock, so none is running."""
        for file in (*self.folder.glob("*.lock"), *self.folder.glob("refs/**/*.lock")):
            file.unlink()

    async def init(self, files: Path, object_format: str) -> None:
        await self._sealed.run("init", "--quiet", "--template=", f"--object-format={object_format}", files)

    async def commit(self, tree: str, parent: str | None, message: str) -> str:
        return await self.git.text("commit-tree", tree, *(("-p", parent) if parent else ()), stdin=os.fsencode(message))

    async def tree_of(self, commit: str | None) -> str:
        return await (self.git.text("rev-parse", f"{commit}^{{tree}}") if commit else self.git.text("mktree"))

    async def edited(self, tree: str, entries: Mapping[str, str | None]) -> str:
        """`tree` with these entries put in, or for None taken out."""
        await self.git.run("read-tree", tree)
        await set_entries(self.git, entries, len(tree))
        return await self.git.text("write-tree", "--missing-ok")

    async def differences(self, old: str, new: str) -> list[Difference]:
        fields = await self.git.fields("diff-tree", "-r", "--no-renames", old, new)
        found = []
        for summary, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, status = summary[1:].split()
            sides = None if status == "A" else f"{old_mode} {old_id}", None if status == "D" else f"{new_mode} {new_id}"
            found.append(Difference(path, *sides))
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

    async def patch(self, old: str, new: str, *, binary: bool) -> bytes:
        return (await self.git.run("diff-tree", "-p", "-M", *(["--binary"] if binary else []), old, new))[1]

    async def objects_beyond(self, head: str | None, tips: Iterable[str]) -> list[str]:
        known = [f"^{head}", f"^{head}^{{tree}}"] if head else []
        options = ("--objects", "--no-object-names", "--missing=allow-any")
        return (await self.git.text("rev-list", *options, *tips, *known)).split()

    async def copy_objects(self, ids: list[str], objects: Path) -> None:
        if ids:
            pack = (await self.git.run("pack-objects", "--quiet", "--stdout", stdin="\n".join([*ids, ""]).encode()))[1]
            await self.git.with_env(GIT_OBJECT_DIRECTORY=objects).run("index-pack", "--stdin", stdin=pack)

    async def hold(self, head: str | None, tree: str) -> None:
        """Only `head` is pinned in the user's repository. Whatever else `tree` borrows there, `git gc` may take."""
        ids = await self.objects_beyond(head, [tree])
        await self.copy_objects([it for it in ids if not (self.objects / it[:2] / it[2:]).exists()], self.objects)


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
            section, name = key.split(".")
            escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            config.write(os.fsencode(f'[{section}]\n\t{name} = "{escaped}"\n'))
    (git_dir / "objects/info/alternates").write_bytes(b"".join(os.fsencode(store) + b"\n" for store in borrowed))
    (git_dir / "info").mkdir(exist_ok=True)
    for name in ("info/exclude", "info/attributes", "shallow"):
        if (source / name).is_file():
            shutil.copyfile(source / name, git_dir / name)

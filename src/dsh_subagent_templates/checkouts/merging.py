"""Brings a child's changes into its parent's working files, or a conflict into the child's."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ..core.changes import Merge
from . import beneath, own_repository
from .disk import delete_tree, in_thread
from .git import CheckoutError, joined, printable
from .record import Record
from .rewrite import Disturbed, Rewrite
from .shadow import Difference
from .snapshots import Files
from .workbench import Workbench

NOTE = "MERGE_CONFLICTS.txt"
"""Stands in for the markers of files that cannot hold any. The child deletes it when it has dealt with them."""
_TRIES = 4


@dataclass(frozen=True)
class _Merged:
    tree: str
    conflicts: list[str]
    messages: list[tuple[list[str], str]]
    """What Git says of each conflict, with the paths that it is about."""


class Merger:
    """Needs the locks of the checkout and of both sides' files."""

    def __init__(self, bench: Workbench, within: Path | None, key: str | None) -> None:
        self._bench, self._shadow, self._within, self._key = bench, bench.shadow, within, key
        # Git labels its markers with these. They are unique, so a file that quotes other markers is not held back.
        suffix = bench.layout.folder.name[:6]
        self._parent, self._child = f"parent-{suffix}", f"subagent-{suffix}"

    async def merge(self) -> Merge:
        for _ in range(_TRIES):
            try:
                return await self._attempt()
            except Disturbed as disturbed:
                path = disturbed.path
        raise CheckoutError(
            f"Nothing was merged: {_listed([path])} keeps changing, or ignored files or a link are in its way. "
            "Clear the way, and merge again."
        )

    async def _attempt(self) -> Merge:
        bench, record = self._bench, self._bench.record
        theirs = await bench.child.snapshot(record.base)
        if theirs == record.base:
            return Merge("nothing")
        if marked := await self._marked(theirs):
            unmarked = record.unmarked if NOTE in marked else ()
            return _conflict([*(path for path in marked if path != NOTE or not unmarked), *unmarked])
        ours = await bench.parent.snapshot(record.base)
        await self._shadow.hold(bench.head, ours)
        await self._name_sides(ours, theirs)
        merged = await self._merge_tree(self._parent, self._child)
        if merged.conflicts or merged.messages:
            return await self._hand_back(ours, theirs)
        differences = await self._shadow.differences(ours, merged.tree)
        await self._check_allowed(differences)
        await self._shadow.hold(bench.head, theirs)
        result = Merge("merged", tuple(printable(it.path) for it in differences)) if differences else Merge("nothing")
        await self._write(bench.parent, ours, merged.tree, self._after(result, base=theirs, unmarked=()))
        return result

    async def _hand_back(self, ours: str, theirs: str) -> Merge:
        """Give the child the merged files. From then on its changes count from the parent's files of now."""
        # Where Git cannot combine two versions it keeps the first side's, and the child's exists nowhere else.
        merged = await self._merge_tree(self._child, self._parent)
        tree, marked = merged.tree, set(await self._marked(merged.tree, since=ours))
        paths = merged.conflicts or [path for paths, _ in merged.messages for path in paths]
        unmarked = tuple(path for path in paths if path not in marked)
        if unmarked:
            note = await self._shadow.git.text("hash-object", "-w", "--stdin", stdin=self._note(merged, unmarked))
            tree = await self._shadow.edited(tree, {NOTE: f"100644 {note}"})
        result = _conflict(paths)
        record = self._after(result, base=ours, unmarked=unmarked, behind=True)
        await self._write(self._bench.child, theirs, tree, record)
        await own_repository.catch_up(self._bench)
        return result

    def _note(self, merged: _Merged, unmarked: tuple[str, ...]) -> bytes:
        said = [message.strip() for paths, message in merged.messages if set(paths) & set(unmarked)]
        lines = [
            f"<<<<<<< {self._child}",
            "These conflicts could not be marked inside their files:",
            *(f"- {line}" for line in said or unmarked),
            f"Your parent's versions are in {self._bench.origin.top}.",
            "Leave each file here as it should be after the merge, then delete this note.",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def _after(self, result: Merge, **changes: object) -> Record:
        return self._bench.record.but(last_merge=(self._key, result) if self._key else None, **changes)

    async def _marked(self, tree: str, since: str | None = None) -> list[str]:
        """The changed files that hold our markers."""
        record = self._bench.record
        if not (since or record.rewrite):
            return []
        changed = {it.path for it in await self._shadow.differences(since or record.base, tree)}
        labels = f"({self._parent}|{self._child})"
        found = await self._shadow.git.fields("grep", "-l", "-a", "-E", f"^(<+|>+) {labels}", tree, ok=(0, 1))
        return [path for name in found if (path := name.removeprefix(f"{tree}:")) in changed]

    async def _name_sides(self, ours: str, theirs: str) -> None:
        base = await self._shadow.commit(self._bench.record.base, None, "base")
        for name, tree in ((self._parent, ours), (self._child, theirs)):
            await self._shadow.git.run("update-ref", f"refs/heads/{name}", await self._shadow.commit(tree, base, name))

    async def _merge_tree(self, first: str, second: str) -> _Merged:
        # Among the parent's files, for their attributes: `merge=union`, `binary` and the like.
        status, output = await self._bench.parent.git.run(
            "merge-tree", "--write-tree", "-z", "--name-only", first, second, ok=(0, 1)
        )
        fields = iter(os.fsdecode(output).split("\0"))
        merged = _Merged(next(fields), list(iter(fields.__next__, "")), [])
        while status and (count := next(fields, "")).isdigit():
            paths, kind, message = [next(fields) for _ in range(int(count))], next(fields), next(fields)
            if kind.startswith("CONFLICT"):
                merged.messages.append((paths, message))
        if status and not (merged.conflicts or merged.messages):
            raise CheckoutError("Nothing was merged: Git found a conflict, but named no file.")
        return merged

    async def _check_allowed(self, differences: list[Difference]) -> None:
        origin = self._bench.origin
        files = {it.path: origin.top / it.path for it in differences}
        # A repository's folder need not be called `.git`, and DSH's home can be among the working files.
        closed = [origin.repository, origin.git_dir, self._bench.layout.journals]
        closed = [folder for folder in closed if folder and folder.is_relative_to(origin.top)]
        if inside := [path for path, file in files.items() if any(it and file.is_relative_to(it) for it in closed)]:
            raise CheckoutError(f"Nothing was merged: {_listed(inside)} would be written outside the working files.")
        if self._within and (beyond := [path for path, it in files.items() if not it.is_relative_to(self._within)]):
            raise CheckoutError(
                f"Nothing was merged: the parent may write only in {self._within}, and the subagent also changed "
                f"{_listed(beyond)}. Have it undo that, or ask the user to run `dsh-subagents merge`."
            )
        if hidden := await origin.left_out() & {it.path for it in differences if it.old is None}:
            raise CheckoutError(
                f"Nothing was merged: the subagent made {_listed(hidden)}, which the repository already has outside "
                "its sparse checkout. Bring that in with `git sparse-checkout add`, and merge again."
            )

    async def _write(self, files: Files, old: str, new: str, record: Record) -> None:
        """Take `files` from the tree `old` to `new`, and commit `record` with that."""
        layout, differences = self._bench.layout, await self._shadow.differences(old, new)
        before = await in_thread(
            lambda: {it.path: beneath.fingerprint(files.top, it.path) if it.old else None for it in differences}
        )
        # Only now is it certain that the fingerprints are of the content that was merged.
        if moved := await self._shadow.differences(old, await files.reread(before.keys())):
            raise Disturbed(moved[0].path)
        await in_thread(delete_tree, layout.new_files)
        layout.new_files.mkdir()
        try:
            git = self._shadow.on(layout.new_files, "scratch")
            await git.run("read-tree", new)
            await git.run("checkout-index", "-z", "--stdin", stdin=joined(it.path for it in differences if it.new))
            keep = self._bench.origin.subfolder
            rewrite = await in_thread(Rewrite.plan, files.top, layout.record, before, layout.new_files, keep=keep)
            await in_thread(rewrite.perform, layout.journals, layout.new_files, record)
            self._bench.record = record.but(rewrite=rewrite.token)
        finally:
            await in_thread(delete_tree, layout.new_files)


def _conflict(paths: Iterable[str]) -> Merge:
    return Merge("conflict", tuple(sorted({printable(path) for path in paths})))


def _listed(paths: Iterable[str]) -> str:
    names = [repr(printable(path)) for path in sorted(paths)]
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")

"""The exact files that a check is about, and the clean copy of them in which it runs."""

import contextlib
import os
import shutil
import time
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.changes import CheckResult
from . import creating
from .counting import Delta
from .disk import delete_tree, in_thread, locked
from .git import CheckoutError, explained, printable
from .origin import Origin
from .record import Record
from .shadow import exempt
from .workbench import Layout, Workbench, opened

_CHECKS_KEPT = 3


@dataclass(frozen=True)
class Specimen:
    """A change in the shadow at `layout`: a child's work, or what a merge of it would give."""

    layout: Layout
    delta: Delta
    origin: Origin
    """Of the files that the change is for."""

    @classmethod
    def of(cls, bench: Workbench, base: str, tree: str) -> "Specimen":
        return cls(bench.layout, Delta(base, tree), bench.origin)

    @property
    def unchanged(self) -> "Specimen":
        """The files without the change."""
        return replace(self, delta=Delta(self.delta.base, self.delta.base))

    async def changed(self) -> list[str]:
        async with self._open() as bench:
            return [it.path for it in await bench.shadow.differences(self.delta.base, self.delta.tree)]

    async def existed(self, paths: Collection[str]) -> set[str]:
        """Those of the paths that were files before the change."""
        async with self._open() as bench:
            return set(await bench.shadow.entries(self.delta.base, paths))

    async def matching(self, patterns: Sequence[str]) -> tuple[set[str], set[str]]:
        """The files that these `.gitignore` patterns match, before the change and after it."""
        async with self._open() as bench:
            (rules := bench.shadow.folder / "scratch.rules").write_bytes(os.fsencode("\n".join([*patterns, ""])))

            async def within(tree: str) -> set[str]:
                git, options = bench.shadow.on(bench.shadow.folder, "empty"), ("-c", "--ignored", f"--with-tree={tree}")
                return set(await git.fields("ls-files", *options, f"--exclude-from={rules}"))

            return await within(self.delta.base), await within(self.delta.tree)

    async def without(self, paths: Collection[str]) -> "Specimen":
        """The same, with these files as they were before the change."""
        async with self._open() as bench:
            tree = await bench.shadow.taking(self.delta.tree, self.delta.base, paths)
        return replace(self, delta=Delta(self.delta.base, tree))

    async def note(self, checked: CheckResult) -> None:
        """Record what the check found in these files."""
        checked = replace(checked, edited=tuple(map(printable, checked.edited)))
        async with self._open() as bench:
            earlier = [(tree, it) for tree, it in bench.record.checks.items() if tree != self.delta.tree]
            bench.save(bench.record.but(checks=dict([*earlier, (self.delta.tree, checked)][-_CHECKS_KEPT:])))

    @contextlib.asynccontextmanager
    async def laid_out(self, copy: Layout, *, own_packages: bool) -> AsyncIterator[None]:
        """Within this, `copy` is a checkout of these files. Its `HEAD` has the change as its last commit.

        It is made from the parent's folder or, with `own_packages`, from the child's, which decides whose
        dependencies it is given.
        """
        await in_thread(delete_tree, copy.folder)  # what a crash left
        try:
            async with self._open() as source:
                copy.folder.mkdir()
                async with locked(copy.folder) as lock:
                    await self._fill(source, copy, lock, own_packages)
            yield
        finally:
            await in_thread(delete_tree, copy.folder)

    async def _fill(self, source: Workbench, copy: Layout, lock: int, own_packages: bool) -> None:
        origin, base, tree = source.origin, self.delta.base, self.delta.tree
        if own_packages:
            origin = replace(origin, top=self.layout.root, git_dir=None, above=origin)
        record = Record(origin=origin, history=source.record.history, created=int(time.time()), pin=source.pin)
        bench = Workbench(copy, record, lock)
        await creating.make_shadow(bench)
        exempt(bench.shadow.folder, record.history.nested)
        await in_thread(_share_objects, source.shadow.objects, bench.shadow.objects)
        await bench.parent.git.run("read-tree", base)

        async def commit() -> str:
            is_head = bench.head and await bench.shadow.tree_of(bench.head) == base
            before = bench.head if is_head else await bench.shadow.commit(base, bench.head, "Before the change\n")
            return await bench.shadow.commit(tree, before, "The change\n")

        bench.save(await creating.write_files(bench, tree, commit()))

    @contextlib.asynccontextmanager
    async def _open(self) -> AsyncIterator[Workbench]:
        with explained("The files to check could not be read"):
            async with opened(self.layout) as bench:
                if bench is None:
                    raise CheckoutError("The files to check are gone: the work was discarded or deleted.")
                yield bench


def _share_objects(source: Path, target: Path) -> None:
    """Give one shadow the objects that another has of its own. Git never changes such a file, so links are safe."""
    for file in (*source.glob("??/*"), *source.glob("pack/pack-*")):
        (copy := target / file.relative_to(source)).parent.mkdir(exist_ok=True)
        try:
            copy.hardlink_to(file)
        except OSError:  # the file system has no hard links
            shutil.copyfile(file, copy)


class Unchecked(Exception):
    """A merge would give files that have not passed the check, so nothing was written."""

    def __init__(self, result: Specimen) -> None:
        self.result = result

"""The checkouts of one home, and what can be done with each. Every operation is safe to repeat after a crash."""

import contextlib
import hashlib
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from pathlib import Path

from ..core.changes import Change, Merge
from . import commit_points, creating, keeping, origin, own_repository
from .disk import delete_tree, in_thread, locked
from .git import CheckoutError, GitFailed
from .merging import Merger
from .origin import Origin
from .record import Record
from .rewrite import exclusive, unsettled
from .workbench import Layout, Workbench


class Checkouts:
    """`folder` should be outside every workspace, so that no sandboxed agent can change our records."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    @classmethod
    def in_home(cls, home: Path) -> "Checkouts":
        return cls(home / "subagent-checkouts")

    def of(self, owner: str) -> "Checkout":
        """The checkout of this child, whether or not it exists. Its path does not give the child's id away."""
        return Checkout(self, Layout(self.folder / hashlib.sha256(owner.encode()).hexdigest()[:12]))

    def around(self, path: Path) -> "Checkout | None":
        """The checkout that `path` is in, if any."""
        if self.folder not in path.parents:
            return None
        return Checkout(self, Layout(self.folder / path.relative_to(self.folder).parts[0]))

    async def origin_of(self, cwd: Path) -> Origin:
        """Raises, with the remedy, if no checkout can be made from this folder. Changes nothing."""
        cwd = cwd.resolve()
        if outer := self.around(cwd):
            record = outer.record
            if not (record and outer.exists and cwd.is_relative_to(outer.root)):
                raise CheckoutError(f"The checkout at {outer.root} is gone.")
            found = replace(record.origin, top=outer.root, subfolder=str(cwd.relative_to(outer.root)), git_dir=None)
        else:
            found = await origin.find(cwd)
        found.require_calm()
        return found

    async def recover(self) -> None:
        """Finish or undo the merges that a crash cut off."""
        with _explained("An interrupted merge could not be undone"):
            for top in unsettled(self.folder):
                await _settle(self.folder, top)


class Checkout:
    def __init__(self, checkouts: Checkouts, layout: Layout) -> None:
        self._checkouts, self._layout = checkouts, layout
        self.root = layout.root

    @property
    def record(self) -> Record | None:
        return Record.read(self._layout.record)

    @property
    def exists(self) -> bool:
        record = self.record
        return record is not None and record.phase == "ready" and _is_folder(self.root)

    def require(self) -> None:
        if not self.exists:
            raise self._gone()

    async def create(self, parent_cwd: Path) -> Path:
        """Returns the folder in it that matches `parent_cwd`. If this raises, nothing is left."""
        with _explained("The checkout could not be made"):
            record = self.record
            if record is None or record.phase != "ready":
                found = await self._checkouts.origin_of(parent_cwd)
                self._checkouts.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                (self._checkouts.folder / ".gitignore").write_text("*\n")
                self._layout.folder.mkdir(exist_ok=True)
                async with locked(self._layout.folder) as lock:
                    record = self.record
                    if record is None or record.phase != "ready":
                        record = await self._create(found, lock)
            self.require()
            return self.root / record.origin.subfolder

    async def changes(self) -> list[Change]:
        """Since the start or the last merge, committed or not."""
        async with self._open("The changes could not be read") as bench:
            return await bench.shadow.changes(bench.record.base, await self._snapshot(bench))

    async def diff(self, *, binary: bool = False) -> bytes:
        """The same as a patch. With `binary`, `git apply` can make every file from it."""
        async with self._open("The changes could not be read") as bench:
            return await bench.shadow.patch(bench.record.base, await self._snapshot(bench), binary=binary)

    async def review(self) -> tuple[list[Change], bytes]:
        """The changes and their patch, of one instant."""
        async with self._open("The changes could not be read") as bench:
            base, now = bench.record.base, await self._snapshot(bench)
            return await bench.shadow.changes(base, now), await bench.shadow.patch(base, now, binary=False)

    async def merge(self, *, within: Path | None = None, key: str | None = None) -> Merge:
        """Refuses to write outside `within`. A repeat with the same `key` gives the same result, and does nothing."""
        async with self._open("Nothing was merged") as bench:
            if bench.record.last_merge and bench.record.last_merge[0] == key:
                await _settle(self._layout.journals, bench.origin.top)
                await _settle(self._layout.journals, self.root)
                return bench.record.last_merge[1]
            if not _is_folder(bench.origin.top):
                raise CheckoutError(f"Nothing was merged: the parent's folder {bench.origin.top} is gone.")
            async with exclusive(self._layout.journals, bench.origin.top), exclusive(self._layout.journals, self.root):
                bench.origin.require_calm()
                within = within and within.resolve()
                return await Merger(bench, within, key).merge()

    async def keep(self, name: str) -> tuple[str, ...]:
        """The first half of `remove`, for a caller that must store the branches' names before they are forgotten."""
        with _explained(f"The work in {self.root} could not be put on a branch, so it stays there"):
            async with self._locked() as bench:
                if bench is None or bench.record.phase != "ready":
                    return bench.record.kept if bench else ()
                await _settle(self._layout.journals, bench.origin.top)
                if not bench.origin.repository.is_dir():
                    raise CheckoutError(
                        f"The repository {bench.origin.repository} is gone, so the work stays in {self.root}."
                    )
                # If someone deleted the files, what we last saw of them can still be saved.
                last_seen = bench.shadow.on(bench.shadow.folder, "child")
                tree = await (self._snapshot(bench) if _is_folder(self.root) else last_seen.text("write-tree"))
                kept = await keeping.keep(bench, tree, name)
                bench.record.but(phase="removing", kept=kept).write(self._layout.record)
                commit_points.reached("removal-recorded")
                return kept

    async def remove(self, name: str) -> tuple[str, ...]:
        """Unmerged work goes to branches that are named after `name`, and returned."""
        kept = await self.keep(name)
        await self.discard()
        return kept

    async def discard(self) -> None:
        """Remove it, with any work that it holds."""
        with _explained(f"The checkout at {self.root} could not be removed"):
            async with self._locked() as bench:
                if bench and bench.record.phase == "ready":
                    await _settle(self._layout.journals, bench.origin.top)
                    bench.record.but(phase="removing").write(self._layout.record)
                    commit_points.reached("removal-recorded")
                await self._erase()

    async def _create(self, found: Origin, lock: int) -> Record:
        try:
            await self._clear()
            outer = self._checkouts.around(found.top)
            inherited = outer and outer.record
            history = inherited.history if inherited else await origin.read_history(found)
            record = Record(origin=found, history=history, created=int(time.time())).write(self._layout.record)
            commit_points.reached("checkout-recorded")
            start, base = await creating.fill(Workbench(self._layout, record, lock))
            commit_points.reached("checkout-filled")
            record = record.but(phase="ready", start=start, base=base).write(self._layout.record)
        except BaseException:
            await self._erase()
            raise
        commit_points.reached("checkout-ready")
        return record

    async def _clear(self) -> None:
        """Remove all but the record, which says what there is to remove."""
        await _settle(self._layout.journals, self.root)
        for folder in (self.root, self._layout.shadow.parent):
            await in_thread(delete_tree, folder)
        if (record := self.record) and record.origin.repository.is_dir():
            with contextlib.suppress(GitFailed):  # a stray ref harms nothing
                await record.origin.git.run("update-ref", "-d", self._layout.pin)

    async def _erase(self) -> None:
        await self._clear()
        commit_points.reached("checkout-deleted")
        await in_thread(delete_tree, self._layout.folder)

    async def _snapshot(self, bench: Workbench) -> str:
        async with exclusive(self._layout.journals, self.root):
            return await bench.child.snapshot(bench.record.base)

    @contextlib.asynccontextmanager
    async def _locked(self) -> AsyncIterator[Workbench | None]:
        async with contextlib.AsyncExitStack() as stack:
            bench = None
            with contextlib.suppress(FileNotFoundError):
                lock = await stack.enter_async_context(locked(self._layout.folder))
                if record := self.record:
                    bench = Workbench(self._layout, record, lock)
                    bench.shadow.clear_stale_locks()
            yield bench

    @contextlib.asynccontextmanager
    async def _open(self, failure: str) -> AsyncIterator[Workbench]:
        with _explained(failure):
            async with self._locked() as bench:
                if bench is None or not self.exists:
                    raise self._gone()
                await own_repository.catch_up(bench)
                yield bench

    def _gone(self) -> CheckoutError:
        return CheckoutError(
            f"The checkout at {self.root} is gone. Delete this subagent, and start another.", code="checkout-gone"
        )


async def _settle(journals: Path, top: Path) -> None:
    if _is_folder(top):
        async with exclusive(journals, top):
            pass


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


@contextlib.contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, GitFailed) as error:
        raise CheckoutError(f"{failure}: {error}") from None

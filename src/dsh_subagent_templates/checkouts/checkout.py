"""One child's checkout, and what can be done with it. Every operation is safe to repeat after a crash."""

import contextlib
import secrets
import time
from collections.abc import AsyncIterator, Collection
from dataclasses import replace
from pathlib import Path
from typing import IO

from ..core.changes import Action, Change, CheckResult, CheckState, Glance, Landed, Merge, Renewal, Undo, Waiting
from . import (
    attic,
    commit_points,
    conflicts,
    counting,
    creating,
    dependencies,
    glances,
    history,
    ignored,
    keeping,
    origin,
    own_repository,
    package_edits,
    proposals,
    renewing,
    shipping,
)
from .counting import Work
from .disk import delete_tree, in_thread, is_folder, locked
from .git import CheckoutError, explained, printable
from .merging import FAILURE, Merger
from .origin import Origin
from .proposals import Proposal
from .record import Record
from .rewrite import exclusive
from .specimens import Specimen
from .workbench import Layout, Workbench, opened

_UNREADABLE = "The changes could not be read"
_PACKAGE_EDITS_NAMED = 20
_PATCH_BYTES = 16 << 20


class Checkout:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.root, self.label, self.view = layout.root, layout.label, layout.view

    @property
    def record(self) -> Record | None:
        return Record.read(self._layout.record)

    @property
    def exists(self) -> bool:
        record = self.record
        return record is not None and record.phase == "ready" and is_folder(self.root)

    @property
    def target(self) -> Path | None:
        """The top of the files that a merge writes: the parent's or, if its checkout is gone, those above it."""
        record = self.record
        return record.origin.nearest.top if record else None

    def require(self) -> None:
        if not self.exists:
            raise self._gone()

    async def create(self, parent_cwd: Path, start: str | None = None) -> Path:
        """Returns the folder in it that matches `parent_cwd`. If this raises, nothing is left.

        It has the parent's files as they are, or else those of `start`: a commit, or the full name of a branch.
        """
        layout = self._layout
        with explained("The checkout could not be made"):
            while (record := self.record) is None or record.phase != "ready":
                found, outer = await origin_of(layout.journals, parent_cwd, calm=start is None)
                layout.journals.mkdir(mode=0o700, parents=True, exist_ok=True)
                (layout.journals / ".gitignore").write_text("*\n")
                (layout.journals / attic.FOLDER).mkdir(exist_ok=True)  # later the disk may be full
                layout.folder.mkdir(exist_ok=True)
                async with contextlib.AsyncExitStack() as stack:
                    try:
                        lock = await stack.enter_async_context(locked(layout.folder))
                    except FileNotFoundError:
                        continue  # the last holder has erased what a kill had left half made
                    if (record := self.record) is None:
                        await self._create(found, outer, lock, start)
                    elif record.phase != "ready":
                        await attic.put_away(Workbench(layout, record, lock))
            self.require()
            return self.root / record.origin.subfolder

    async def provide(self, *, layered: bool) -> None:
        """Give it the dependencies that are installed in its parent's files, unless it has been given them."""
        await dependencies.provide(self._layout, layered=layered)

    async def changes(self) -> list[Change]:
        """Since the start or the last merge, committed or not. Raises if they cannot be known."""
        async with self._reading() as (bench, work):
            return await bench.shadow.changes(work.delta.base, work.delta.tree)

    async def waiting(self) -> Waiting:
        """The changes, with all else that a report or a review list says of them."""
        began = time.time()
        async with self._reading() as (bench, work):
            return await _waiting(bench, work, began)

    def glance(self) -> Glance | None:
        """What `waiting` or `review` last found, without Git. The files may have been edited since its time."""
        return glances.last(self._layout)

    async def specimen(self) -> Specimen:
        """The work as it is now, for a check."""
        async with self._reading() as (bench, work):
            return Specimen.of(bench, work.delta.base, work.delta.tree)

    def holding(self, files: Specimen, *, own_packages: bool) -> contextlib.AbstractAsyncContextManager[None]:
        """Within this, the checkout has just those files. Afterwards nothing is left of it."""
        return files.laid_out(self._layout, own_packages=own_packages)

    async def open_diff(self, *, binary: bool = False) -> IO[bytes]:
        """The changes as a patch, in a file for the caller to close. With `binary`, `git apply` can make every file."""
        async with self._reading() as (bench, work):
            return await bench.shadow.patch(work.delta.base, work.delta.tree, binary=binary)

    async def diff(self, *, binary: bool = False) -> bytes:
        """The patch in memory. One that is only for reading, without `binary`, is cut if it is very long."""
        with await self.open_diff(binary=binary) as patch:
            return patch.read() if binary else _beginning(patch)

    async def review(self) -> tuple[Waiting, bytes]:
        """What waits and its patch, of one instant."""
        began = time.time()
        async with self._reading() as (bench, work):
            with await bench.shadow.patch(work.delta.base, work.delta.tree, binary=False) as patch:
                return await _waiting(bench, work, began), _beginning(patch)

    async def merge(
        self,
        *,
        within: Path | None = None,
        key: str | None = None,
        commit: str | None = None,
        force: bool = False,
        takes: Collection[CheckState] = (),
        snapshot: str | None = None,
    ) -> Merge:
        """Apply the changes to the parent's files. With `commit`, a message, also commit just those changes.

        Refuses to write outside `within`, and without `force` on another branch than the child started from.
        A repeat with the same `key` gives the same result, and does nothing. With `takes`, this raises
        `Unchecked` unless the check has said one of those of the resulting files. With the `snapshot` of a
        `Waiting`, it refuses any other work than that.
        """
        async with self._open(FAILURE) as bench:
            merger = Merger(bench, key, takes, snapshot)
            result = await merger.repeated() or await merger.into_files(
                within and within.resolve(), commit, force=force
            )
            await own_repository.catch_up(bench)
            return result

    async def propose(
        self, branch: str, message: str, *, onto: str | None = None, snapshot: str | None = None
    ) -> Proposal:
        """Make a commit of just the changes for a branch, new or not, that is not checked out. Nothing moves yet."""
        async with self._open(FAILURE) as bench:
            return await proposals.propose(bench, branch, message, onto, snapshot)

    async def land(
        self, proposal: Proposal, *, key: str | None = None, checked: CheckResult | None = None
    ) -> Merge | None:
        """Move the branch to that commit. None if the branch or the work has changed. No working file is touched."""
        async with self._open(FAILURE) as bench:
            result = await proposals.land(bench, proposal, key, checked)
            if not bench.record.follows:  # a backlog's checkout goes next, and any other use of it catches up
                await own_repository.catch_up(bench)
            return result

    async def still_holds(self, proposal: Proposal) -> bool:
        async with self._open(FAILURE) as bench:
            return await proposals.still_holds(bench, proposal)

    async def hand_back(self, proposal: Proposal) -> tuple[str, ...]:
        """Put the work on top of the branch that refused it. Returns the files in which a conflict is marked."""
        async with self._open(FAILURE) as bench:
            return await proposals.hand_back(bench, proposal)

    async def repeated_merge(self, key: str | None) -> Merge | None:
        """The result of the last merge, if that had this key."""
        async with self._open(FAILURE) as bench:
            return await Merger(bench, key, ()).repeated()

    def commits(self) -> list[str]:
        """Those that its merges have made or were about to make, also before it was removed. Oldest first."""
        return history.commits(self._layout.journals, self.label)

    async def refresh(self) -> Renewal:
        """Put the unmerged work on top of the parent's present files."""
        async with self._open(renewing.FAILURE) as bench:
            return await renewing.refresh(bench)

    async def adopt(self, other: "Checkout", *, as_own: bool) -> Renewal:
        """Take the other checkout's unmerged work in place of these files: to go on with it, or only to read it."""
        if not other.exists:
            raise CheckoutError("The work to start from is no longer there: it was discarded or deleted.")
        async with self._open(renewing.FAILURE) as bench, other._reading() as (theirs, work):
            delta = await renewing.lend(theirs, work.delta, bench)
            return await renewing.adopt(bench, delta, as_own=as_own)

    async def conflicts(self) -> tuple[str, ...]:
        """The files in which a conflict is still marked."""
        async with self._reading() as (bench, work):
            return merge.files if (merge := await conflicts.unresolved(bench, work.delta)) else ()

    async def keep(self, name: str) -> tuple[str, ...]:
        """Put unmerged work on branches that are named after `name`. Store what this returns, then `discard`."""
        with explained(f"The work in {self.root} could not be put on a branch, so it stays there"):
            async with opened(self._layout) as bench:
                if bench is None or bench.record.phase != "ready":
                    return bench.record.kept if bench else ()
                await bench.settle()
                if not bench.origin.repository.is_dir():
                    raise CheckoutError(
                        f"The repository {bench.origin.repository} is gone, so the work stays in {self.root}."
                    )
                await shipping.finish_interrupted(bench)
                kept = await keeping.keep(bench, await counting.read(bench), name)
                bench.save(bench.record.but(phase="removing", kept=kept))
                commit_points.reached("removal-recorded")
                return kept

    async def abandon(self) -> None:
        """In place of `keep`, for work that is to leave no branch. `undo` takes a person's own actions first."""
        with explained(f"The checkout at {self.root} could not be removed"):
            async with opened(self._layout) as bench:
                if bench and bench.record.phase == "ready":
                    await bench.settle()
                    bench.save(bench.record.but(phase="removing"))

    async def discard(self) -> None:
        """Remove it. `undo` brings it back, with all that it held, until it is pruned."""
        with explained(f"The checkout at {self.root} could not be removed"):
            async with opened(self._layout) as bench:
                if bench:
                    await attic.put_away(bench)
                else:
                    with contextlib.suppress(OSError):  # a creation that got no further than the folder
                        self._layout.record.with_suffix(".draft").unlink(missing_ok=True)
                        self._layout.folder.rmdir()

    async def erase(self) -> None:
        """Delete it for good, with all that it holds."""
        with explained(f"The checkout at {self.root} could not be removed"):
            async with opened(self._layout) as bench:
                if bench:
                    bench.save(bench.record.but(phase="creating"))  # so that whoever finds a rest of it erases that
                    await attic.erase(bench)

    async def holds_nothing(self) -> bool:
        """Whether it has no changes, no ignored files of the child's, and nothing on another branch or in a stash."""
        with explained(_UNREADABLE):
            async with opened(self._layout) as bench, exclusive(self._layout.journals, self.root):
                if bench is None or await counting.snapshot(bench) != bench.record.base:
                    return False
                return not (await counting.has_side_branches(bench) or await _left_out(bench))

    async def actions(self) -> list[Action]:
        """What can be undone of this child's, in the order in which `undo` takes it."""
        return await in_thread(history.actions, self._layout.journals, self.label)

    async def landed(self, action: Action) -> Landed | None:
        """What one of the merges among `actions` took."""
        return await history.landed(self._layout.journals, action)

    async def undo(self, *, within: Path | None = None, force: bool = False) -> Undo:
        """Take back the first of `actions`, as `Checkouts.undo` does."""
        if not (actions := await self.actions()):
            raise CheckoutError("Nothing was undone: no merge or discard of this subagent's work is on record.")
        return await history.undo(self._layout.journals, actions[0], within, force=force)

    async def _create(self, found: Origin, outer: Record | None, lock: int, start: str | None) -> None:
        try:
            record = Record(
                origin=found,
                history=outer.history if outer and not start else await origin.read_history(found.line[-1], start),
                follows=start or "",
                created=int(time.time()),
                pin=f"refs/subagents/{self.label}-{secrets.token_hex(3)}",
            ).write(self._layout.record)
            commit_points.reached("checkout-recorded")
            record = await creating.fill(Workbench(self._layout, record, lock))
            commit_points.reached("checkout-filled")
            record.write(self._layout.record)
        except BaseException:
            made = self.record
            await (
                attic.erase(Workbench(self._layout, made, lock))
                if made
                else in_thread(delete_tree, self._layout.folder)
            )
            raise
        commit_points.reached("checkout-ready")

    @contextlib.asynccontextmanager
    async def _open(self, failure: str) -> AsyncIterator[Workbench]:
        with explained(failure):
            async with opened(self._layout) as bench:
                if bench is None or not self.exists:
                    raise self._gone()
                await shipping.finish_interrupted(bench)
                await own_repository.catch_up(bench)
                yield bench

    @contextlib.asynccontextmanager
    async def _reading(self) -> AsyncIterator[tuple[Workbench, Work]]:
        async with self._open(_UNREADABLE) as bench:
            async with exclusive(self._layout.journals, self.root):
                work = await counting.read(bench)
            yield bench, work

    def _gone(self) -> CheckoutError:
        return CheckoutError(
            f"The checkout at {self.root} is gone. Delete this subagent, and start another.", code="checkout-gone"
        )


async def origin_of(checkouts: Path, cwd: Path, *, calm: bool = True) -> tuple[Origin, Record | None]:
    """Where a checkout made from `cwd` would come from, with the record of the checkout that `cwd` is in, if any."""
    cwd, record = cwd.resolve(), None
    if checkouts in cwd.parents:
        outer = Checkout(Layout(checkouts / cwd.relative_to(checkouts).parts[0], checkouts))
        record = outer.record
        if not (record and outer.exists and cwd.is_relative_to(outer.root)):
            raise CheckoutError(f"The checkout at {outer.root} is gone.")
        subfolder = str(cwd.relative_to(outer.root))
        found = replace(record.origin, top=outer.root, subfolder=subfolder, git_dir=None, above=record.origin)
    else:
        found = await origin.find(cwd)
    if calm:
        await found.require_calm()
    return found, record


async def _waiting(bench: Workbench, work: Work, began: float) -> Waiting:
    changes = tuple(await bench.shadow.changes(work.delta.base, work.delta.tree))
    branch = bench.record.history.branch and origin.short_name(bench.record.history.branch)
    checked = bench.record.checks.get(work.delta.tree)
    waiting = Waiting(changes, await _left_out(bench), work.messages, branch, work.snapshot, checked)
    glances.note(bench.layout, Glance.of(waiting, began))
    return waiting


async def _left_out(bench: Workbench) -> tuple[str, ...]:
    """What the child wrote that is in no snapshot."""
    edits = sorted(await in_thread(package_edits.find, bench.layout))[:_PACKAGE_EDITS_NAMED]
    return (*await ignored.left_by_child(bench), *map(printable, edits))


def _beginning(patch: IO[bytes]) -> bytes:
    text = patch.read(_PATCH_BYTES)
    return text + b"\n[The patch is cut here. `dsh-subagents diff NAME > FILE` gives all of it.]\n" * bool(
        patch.read(1)
    )

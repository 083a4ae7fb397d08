"""Gives a checkout other files to start a task on: its parent's present ones, or another child's unmerged work."""

from ..core.changes import Renewal
from . import commits, conflicts, counting, ignored, own_repository, writing
from .counting import Delta
from .git import printable
from .rewrite import exclusive
from .workbench import Workbench

FAILURE = "The checkout could not be brought up to date"


async def refresh(bench: Workbench) -> Renewal:
    """Put the child's unmerged work on top of its parent's present files, or its branch's. Conflicts are marked."""
    origin, record = bench.origin, bench.record
    if record.follows:
        tip = await origin.git.resolve(record.follows)
        return await rest_on(bench, record.follows, tip) if tip else Renewal()
    # Work that went to a branch is not among the parent's files, and another branch's files are not the child's base.
    shipped = record.merges and record.merges[-1].into is None
    if shipped or (origin.git_dir and await origin.branch() != record.history.branch):
        return Renewal()
    async with exclusive(bench.layout.journals, origin.top), exclusive(bench.layout.journals, bench.layout.root):
        await origin.require_calm()
        return await writing.until_undisturbed(lambda: _refresh(bench), FAILURE)


async def rest_on(bench: Workbench, ref: str, tip: str | None) -> Renewal:
    """Put the unmerged work on top of the commit `tip`. From then on the checkout follows the branch `ref`."""
    files = await commits.files_of(bench, tip)
    bench.record = bench.record.but(follows=ref)  # it is stored together with the new files
    async with exclusive(bench.layout.journals, bench.layout.root):
        return await writing.until_undisturbed(lambda: _refresh(bench, files.tree), FAILURE)


async def _refresh(bench: Workbench, ours: str | None = None) -> Renewal:
    work = await counting.read(bench)
    ours = ours or await bench.parent.snapshot(work.delta.base)
    if ours == work.delta.base or await conflicts.unresolved(bench, work.delta):
        return Renewal()
    marked = await conflicts.hand_back(bench, work, ours, None)
    await own_repository.catch_up(bench)
    await ignored.copy_included(bench)
    return Renewal(await _changed(bench, work.files, await counting.snapshot(bench)), marked.files)


async def lend(bench: Workbench, delta: Delta, borrower: Workbench) -> Delta:
    """Copy a child's work into another checkout's shadow."""
    delta = await conflicts.without_markers(bench, delta)
    ids = await bench.shadow.objects_beyond(borrower.head, (delta.base, delta.tree))
    await bench.shadow.copy_objects(ids, borrower.shadow.objects)
    return delta


async def adopt(bench: Workbench, delta: Delta, *, as_own: bool) -> Renewal:
    """Make the checkout a copy of the one that `delta` comes from, so that `git diff` in it shows that work.

    The work counts as this child's own changes, or else is only there to be read.
    """
    async with exclusive(bench.layout.journals, bench.layout.root):
        work = await counting.read(bench)
        agreement = await counting.agreement(bench, work, delta.base)
        agreement = agreement if as_own else agreement.model_copy(update={"base": delta.tree})
        await writing.write(bench, bench.child, work.files, delta.tree, bench.record.agreeing(agreement))
    await own_repository.catch_up(bench)
    conflicting = (await refresh(bench)).conflicts if as_own else ()
    await own_repository.show_new_files(bench, await counting.snapshot(bench))
    return Renewal(await _changed(bench, work.files, delta.tree), conflicting)


async def _changed(bench: Workbench, old: str, new: str) -> tuple[str, ...]:
    return tuple(printable(it.path) for it in await bench.shadow.differences(old, new))

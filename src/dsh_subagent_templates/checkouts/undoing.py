"""Takes back one merge. It is a merge itself, from the files after it to those before, so later edits stay."""

from pathlib import Path

from . import shipping, writing
from .combining import Combined, combine
from .disk import is_folder
from .git import CheckoutError, listed, printable
from .record import Merged, Record
from .rewrite import exclusive
from .workbench import Workbench

FAILURE = "Nothing was undone"
_Paths = tuple[str, ...]


async def undo(bench: Workbench, merged: Merged, within: Path | None, *, force: bool) -> tuple[_Paths, _Paths]:
    """Returns the files that were written, and those of them that conflict."""
    record = await _without(bench, merged)
    if merged.into is None:
        if merged.landing:
            await shipping.take_back_from_branch(bench, merged.landing, FAILURE, force=force)
        bench.save(record)
        return (), ()
    if not is_folder(merged.into.top):
        remedy = "" if merged.into.git_dir else " It is another subagent's checkout: undo its removal first."
        raise CheckoutError(f"{FAILURE}: the folder {merged.into.top}, which got the work, is gone.{remedy}")
    there = Workbench(bench.layout, bench.record, bench.lock, merged.into)
    async with exclusive(bench.layout.journals, merged.into.top):
        await merged.into.require_calm()
        if not force:
            await merged.into.require_branch(merged.branch, FAILURE)
        result = await writing.until_undisturbed(lambda: _attempt(there, merged, record, within, force), FAILURE)
    bench.record = there.record
    return result


async def _attempt(
    bench: Workbench, merged: Merged, record: Record, within: Path | None, force: bool
) -> tuple[_Paths, _Paths]:
    before, after = merged.files
    now = await bench.parent.snapshot(after)
    combined = await combine(bench.shadow, after, {"now": now, "before-merge": before}, bench.parent.git)
    if combined.conflicts and not force:
        raise CheckoutError(
            f"{FAILURE}: the merged lines of {listed(combined.conflicts)} have been edited since. "
            "Undo the later merges first, or give --force, which keeps both versions for you to choose from.",
            code="undo-edited",
        )
    tree = await _with_both_versions(bench, combined, now, merged)
    differences = await bench.shadow.differences(now, tree)
    await writing.require_allowed(bench, differences, within, FAILURE)
    paths = tuple(printable(it.path) for it in differences)
    differences.clear()  # there may be 100,000
    if merged.landing:
        await shipping.take_back_from_head(bench, merged.landing)
    await writing.write(bench, bench.parent, now, tree, record)
    return paths, tuple(map(printable, combined.conflicts))


async def _with_both_versions(bench: Workbench, combined: Combined, now: str, merged: Merged) -> str:
    """Where a file cannot hold markers, Git kept today's. The one from before the merge goes beside it."""
    paths, shadow = set(combined.conflicts), bench.shadow
    kept, today, older = [await shadow.entries(tree, paths) for tree in (combined.tree, now, merged.files[0])]
    unmarked = (path for path in older if kept.get(path) == today.get(path) != older[path])
    return await shadow.edited(combined.tree, {f"{path}.before-merge-{merged.id}": older[path] for path in unmarked})


async def _without(bench: Workbench, merged: Merged) -> Record:
    """The record in which the work of that merge waits again."""
    record = bench.record.but(merges=tuple(it for it in bench.record.merges if it != merged), last_merge=None)
    if record.agreement == merged.later:
        return record.but(**dict(merged.earlier), behind=False)
    base, tree = merged.work
    combined = await combine(bench.shadow, tree, {"ours": record.base, "theirs": base})
    base = await bench.shadow.taking(combined.tree, base, combined.involved)
    await bench.hold(base)
    return record.but(base=base)

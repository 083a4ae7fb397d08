"""Lists what can be undone, and undoes it. The records of the checkouts, present and removed, are the only list."""

from collections.abc import Iterator
from pathlib import Path

from ..core.changes import Action, Landed, Undo
from . import attic, counting, origin, shipping, undoing
from .git import CheckoutError, explained
from .record import Record
from .rewrite import exclusive
from .undoing import FAILURE
from .workbench import Layout, opened

_PATCH_BYTES = 4 << 20


def actions(checkouts: Path, label: str = "*") -> list[Action]:
    """Merges and discards, the last one first, and then the removals that came with a delete or with tidying up."""
    found = [action for layout in _layouts(checkouts, label) for action in _actions(layout)]
    return sorted(found, key=lambda action: (action.kind == "removal", -action.time))


def commits(checkouts: Path, label: str) -> list[str]:
    records = filter(None, (Record.read(layout.record) for layout in _layouts(checkouts, label)))
    merges = [it for record in records for it in (*record.merges, *(record.shipping or ())[:1])]
    return [it.landing.commit for it in sorted(merges, key=lambda it: it.time) if it.landing]


async def landed(checkouts: Path, action: Action) -> Landed | None:
    """What that merge took, with the start of its patch. None for any other action, or one that is gone."""
    for layout in _layouts(checkouts, action.label):
        with explained("The merged changes could not be read"):
            async with opened(layout) as bench:
                if bench and (merged := next((it for it in bench.record.merges if it.id == action.id), None)):
                    branch = origin.short_name(merged.landing.ref) if merged.landing else None
                    with await bench.shadow.patch(*merged.work, binary=False) as patch:
                        return Landed(tuple(await bench.shadow.changes(*merged.work)), patch.read(_PATCH_BYTES), branch)
    return None


async def undo(checkouts: Path, action: Action, within: Path | None, *, force: bool) -> Undo:
    gone = CheckoutError(f"{FAILURE}: that {action.kind} has been undone or pruned already.", code="undone")
    layout = next((it for it in _layouts(checkouts, action.label) if _has(it, action)), None)
    if layout is None:
        raise gone
    place, result = Layout(checkouts / action.label, checkouts), Undo(action)
    with explained(FAILURE):
        async with opened(layout) as bench:
            if bench is None or not _has(layout, action):
                raise gone
            await bench.settle()
            await shipping.finish_interrupted(bench)
            if layout != place:
                await _vacate(place, check_only=True)
            if merged := next((it for it in bench.record.merges if it.id == action.id), None):
                result = Undo(action, *await undoing.undo(bench, merged, within and within.resolve(), force=force))
            if layout != place:
                await _vacate(place, check_only=False)
                await attic.bring_back(bench)
            elif bench.record.phase != "ready":
                bench.save(bench.record.but(phase="ready", kept=()))
    return result


async def _vacate(place: Layout, *, check_only: bool) -> None:
    """The child may have been given a new checkout since."""
    async with opened(place) as bench:
        if bench is None:
            return
        if bench.record.phase == "ready":
            async with exclusive(place.journals, place.root):
                delta = (await counting.read(bench)).delta
            if delta.tree != delta.base:
                raise CheckoutError(
                    f"{FAILURE}: the subagent has newer work in {place.root}. Merge or discard that, "
                    "and then undo this by the id that `dsh-subagents undo --list` gives.",
                    code="undo-newer",
                )
        if not check_only:
            if bench.record.phase == "ready":
                bench.save(bench.record.but(phase="removing"))
            await attic.put_away(bench)


def _layouts(checkouts: Path, label: str) -> list[Layout]:
    present = [Layout(file.parent, checkouts) for file in checkouts.glob(f"{label}/record.json")]
    return present + attic.layouts(checkouts, label)


def _has(layout: Layout, action: Action) -> bool:
    return any(it.id == action.id for it in _actions(layout))


def _actions(layout: Layout) -> Iterator[Action]:
    record = Record.read(layout.record)
    if record is None or not layout.shadow.is_dir():
        return
    top = str(record.origin.line[-1].top)
    yield from (Action(it.id, "merge", layout.label, it.time, top) for it in record.merges)
    if layout.folder.parent != layout.journals:
        id_, time = layout.folder.name, attic.removed_at(layout)
        yield Action(id_, "discard" if record.phase == "ready" else "removal", layout.label, time, top)

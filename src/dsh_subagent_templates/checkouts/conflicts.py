"""Hands a conflict back to the child, and knows whether it is resolved."""

import os
from collections.abc import Iterable

from ..core.changes import Merge
from . import counting, writing
from .combining import Combined, combine
from .counting import Delta, Work
from .git import printable
from .workbench import Workbench

NOTE = "MERGE_CONFLICTS.txt"
"""Stands in for the markers of files that cannot hold any. The child deletes it when it has dealt with them."""


async def hand_back(bench: Workbench, work: Work, ours: str, key: str | None) -> Merge:
    """Give the child the merged files. From then on its changes count from `ours`, the parent's files of now."""
    parent, child = _labels(bench)
    # Where Git cannot combine two versions it keeps the first side's, and the child's exists nowhere else.
    combined = await combine(bench.shadow, work.delta.base, {child: work.delta.tree, parent: ours}, bench.parent.git)
    tree, marked = combined.tree, set(await _marked(bench, ours, combined.tree))
    if unmarked := tuple(path for path in combined.conflicts if path not in marked):
        note = await bench.shadow.git.text("hash-object", "-w", "--stdin", stdin=_note(bench, combined, unmarked))
        tree = await bench.shadow.edited(tree, {NOTE: f"100644 {note}"})
    await bench.hold(ours, work.delta.base, work.delta.tree)
    result = conflict_in(combined.conflicts)
    record = bench.record.agreeing(await counting.agreement(bench, work, ours))
    record = record.but(unmarked=unmarked, last_merge=(key, result) if key else None)
    await writing.write(bench, bench.child, work.files, tree, record)
    return result


async def unresolved(bench: Workbench, delta: Delta) -> Merge | None:
    """The conflict that the child's files still show, if any."""
    if not (await _last_conflict(bench) and (marked := await _marked(bench, delta.base, delta.tree))):
        return None
    unmarked = bench.record.unmarked if NOTE in marked else ()
    return conflict_in([*(path for path in marked if path != NOTE or not unmarked), *unmarked])


async def without_markers(bench: Workbench, delta: Delta) -> Delta:
    """The same change, with the files that still conflict as the child had them before the conflict."""
    shadow, before = bench.shadow, await _last_conflict(bench)
    if not (before and (marked := set(await _marked(bench, delta.base, delta.tree)))):
        return delta
    paths = marked | set(bench.record.unmarked if NOTE in marked else ())
    if paths - {NOTE, *await shadow.entries(before.tree, paths), *await shadow.entries(before.base, paths)}:
        return before  # a file has another name by now
    return Delta(
        await shadow.taking(delta.base, before.base, paths), await shadow.taking(delta.tree, before.tree, paths)
    )


async def _last_conflict(bench: Workbench) -> Delta | None:
    """The child's change as it was then. `combine` left it on the branch that gave the markers their label."""
    side = bench.record.rewrite and await bench.shadow.git.resolve(f"refs/heads/{_labels(bench)[1]}")
    return Delta(await bench.shadow.tree_of(f"{side}^"), await bench.shadow.tree_of(side)) if side else None


def _labels(bench: Workbench) -> tuple[str, str]:
    """The parent's and the child's. They are unique, so a file that quotes other markers is not held back."""
    return f"parent-{bench.layout.label[:6]}", f"subagent-{bench.layout.label[:6]}"


async def _marked(bench: Workbench, base: str, tree: str) -> list[str]:
    """The changed files that hold our markers."""
    if not (changed := {it.path for it in await bench.shadow.differences(base, tree)}):
        return []
    pattern = f"^(<+|>+) ({'|'.join(_labels(bench))})"
    found = await bench.shadow.git.fields("grep", "-l", "-a", "-E", pattern, tree, ok=(0, 1))
    return [path for name in found if (path := name.removeprefix(f"{tree}:")) in changed]


def _note(bench: Workbench, combined: Combined, unmarked: tuple[str, ...]) -> bytes:
    said = [message.strip() for paths, message in combined.messages if set(paths) & set(unmarked)]
    lines = [
        f"<<<<<<< {_labels(bench)[1]}",
        "These conflicts could not be marked inside their files:",
        *(f"- {line}" for line in said or unmarked),
        f"Your parent's versions are in {'the commit HEAD' if bench.record.follows else bench.origin.top}.",
        "Leave each file here as it should be after the merge, then delete this note.",
    ]
    return os.fsencode("\n".join(lines) + "\n")


def conflict_in(paths: Iterable[str]) -> Merge:
    return Merge("conflict", tuple(sorted({printable(path) for path in paths})))

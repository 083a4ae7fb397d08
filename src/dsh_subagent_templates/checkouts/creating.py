"""Fills a new checkout with what the parent sees."""

import os
from dataclasses import replace

from . import commit_points, ignored, own_repository
from .disk import in_thread
from .git import quoted
from .record import Record
from .rewrite import exclusive
from .shadow import NOBODY, SETTINGS, exempt, furnish
from .workbench import Workbench


async def fill(bench: Workbench) -> Record:
    """Returns the record of the checkout, now that it is ready.

    The parent's uncommitted work becomes a commit in the checkout. So the child's `git diff` shows its own work alone,
    and its `git reset --hard` does not turn into a change that would wipe out the parent's.
    """
    origin, shadow, head = bench.origin, bench.shadow, bench.head
    history = bench.record.history
    if head:
        await origin.git.run("update-ref", bench.pin, head)
    commit_points.reached("history-pinned")
    await shadow.init(shadow.folder.parent, origin.object_format)
    settings = NOBODY | history.settings | SETTINGS
    furnish(shadow.folder, origin.repository, settings, [origin.repository / "objects"])

    committed = await shadow.tree_of(head)
    async with exclusive(bench.layout.journals, origin.top):
        if origin.git_dir:
            await bench.parent.adopt_index(origin.git_dir)
        else:
            await bench.parent.git.run("read-tree", committed)
        exempt(shadow.folder, bench.parent.nested)
        tree = await bench.parent.snapshot(None if origin.git_dir else committed)
    if origin.git_dir:
        history = replace(history, nested=bench.parent.nested, attributes=await _attributes(bench))
        bench.record = bench.record.but(history=history)
    start = head if head and tree == committed else await shadow.commit(tree, head, own_repository.START_MESSAGE)
    if start != head:
        await bench.hold(tree)

    await shadow.init(bench.layout.root, origin.object_format)
    await bench.child.git.run("read-tree", "--reset", "-u", tree)
    await ignored.copy_included(bench)
    if origin.git_dir:
        bench.record = bench.record.but(history=replace(history, secrets=await _secrets(bench)))
    await in_thread(own_repository.set_up, bench, start)
    (bench.layout.root / origin.subfolder).mkdir(parents=True, exist_ok=True)
    return bench.record.but(phase="ready", start=start, base=tree)


async def _attributes(bench: Workbench) -> dict[str, str]:
    paths = await bench.parent.git.fields("ls-files", "--", ":(glob)**/.gitattributes")
    files = {path: bench.origin.top / path for path in paths}
    return {path: os.fsdecode(file.read_bytes()) for path, file in files.items() if not file.is_symlink()}


async def _secrets(bench: Workbench) -> tuple[str, ...]:
    """LFS has a filter for size, and hides nothing."""
    git, found = bench.child.git, []
    if bench.record.history.attributes:
        lines = await git.fields("ls-files", "--stage", "--", ":(exclude,attr:!filter)", ":(exclude,attr:filter=lfs)")
        found += [line.split()[1] for line in lines if not line.endswith(".gitattributes")]
    if paths := await ignored.included_settings(bench):
        names = os.fsencode("".join(f"{quoted(path)}\n" for path in paths))
        found += (await git.text("hash-object", "--stdin-paths", stdin=names)).split()
    return tuple(sorted(set(found) - {await git.text("hash-object", "--stdin")})) if found else ()

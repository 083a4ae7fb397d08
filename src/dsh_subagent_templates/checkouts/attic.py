"""Where removed checkouts go. Only `prune` deletes what a child wrote.

A removal is one rename, which needs no room on the disk, and takes all along: ignored files, the child's repository,
and the shadow with what undoes each merge. Only then is the folder packed: files that can be made again are deleted.
"""

import contextlib
import os
import time
from collections.abc import Collection
from pathlib import Path

from . import commit_points, counting, dependencies, ignored, own_repository, package_edits
from .beneath import spot
from .disk import delete_tree, in_thread, is_folder
from .git import CheckoutError, GitFailed
from .rewrite import exclusive
from .workbench import Layout, Workbench

FOLDER = "removed"


def layouts(checkouts: Path, label: str = "*") -> list[Layout]:
    folders = (checkouts / FOLDER).glob(f"{label}.*")
    return [Layout(folder, checkouts) for folder in folders if folder.name.partition(".")[2].isdecimal()]


def removed_at(layout: Layout) -> float:
    return int(layout.folder.name.partition(".")[2]) / 1e6


async def put_away(bench: Workbench) -> None:
    """Remove a checkout from its place."""
    layout, record = bench.layout, bench.record
    await bench.settle()
    if record.phase == "creating" or not layout.shadow.is_dir():
        await erase(bench)
        return
    away = Layout(layout.journals / FOLDER / f"{layout.label}.{time.time_ns() // 1000}", layout.journals)
    away.folder.parent.mkdir(exist_ok=True)
    async with contextlib.AsyncExitStack() as stack:
        if is_folder(layout.root):  # a helper may be merging into it
            await stack.enter_async_context(exclusive(layout.journals, layout.root))
        layout.folder.rename(away.folder)
    commit_points.reached("checkout-moved")
    with contextlib.suppress(CheckoutError, OSError):  # on a full disk, say: then it stays whole
        await _pack(Workbench(away, record, bench.lock))


async def bring_back(bench: Workbench) -> None:
    """Put a removed checkout in its place again, which must be free."""
    layout, record = bench.layout, bench.record
    if record.packed:
        layout.root.mkdir(exist_ok=True)
        await bench.child.git.run("read-tree", "--reset", "-u", record.packed)
        await ignored.copy_included(bench)
        (layout.root / record.origin.subfolder).mkdir(parents=True, exist_ok=True)
    bench.save(record.but(phase="ready", packed="", kept=()))
    commit_points.reached("checkout-unpacked")
    layout.folder.rename(layout.journals / layout.label)


async def erase(bench: Workbench) -> None:
    """Delete it for good. The record goes last, since it says what there is to delete."""
    layout = bench.layout
    for part in (layout.shadow.parent, layout.root, layout.new_files, layout.included):
        await in_thread(delete_tree, part)
    if bench.origin.repository.is_dir():
        with contextlib.suppress(GitFailed):  # a stray ref harms nothing
            await bench.origin.git.run("update-ref", "-d", bench.pin)
    commit_points.reached("checkout-deleted")
    await in_thread(delete_tree, layout.folder)


async def _pack(bench: Workbench) -> None:
    root, record = bench.layout.root, bench.record
    tree = await counting.snapshot(bench)
    await bench.hold(tree)
    bench.save(record.but(packed=tree))
    commit_points.reached("checkout-packed")
    await in_thread(package_edits.keep, bench.layout)
    await in_thread(dependencies.drop, bench.layout)
    if is_folder(root):
        tracked = set(await bench.child.git.fields("ls-files"))
        await in_thread(_delete_replaceable, root, tracked, await ignored.included(bench))
    bench.shadow.index("scratch").unlink(missing_ok=True)
    is_bare = not is_folder(root) or all(file.name == ".git" for file in root.iterdir())
    was_used = record.merges or record.rewrite or tree != record.base or own_repository.has_objects(bench)
    # After a discard, `undo` must find that discard, and not what came before it.
    if is_bare and not (was_used or bench.layout.package_edits.exists()) and record.phase == "removing":
        await erase(bench)


def _delete_replaceable(root: Path, tracked: Collection[str], copies: ignored.Copies) -> None:
    """The files that the shadow has, unchanged copies of the user's, and caches. No link is followed."""
    caches, folders = set(), []
    for folder, inner, names, descriptor in os.fwalk(root):
        inner[:] = [name for name in inner if name != ".git"]
        prefix = "" if folder == str(root) else f"{os.path.relpath(folder, root)}/"
        if prefix and (Path(folder).parent in caches or ignored.is_cache(Path(folder))):
            caches.add(Path(folder))
        is_cache = Path(folder) in caches
        folders += [prefix[:-1]] * bool(prefix)
        for name in (*names, *inner):  # a link to a folder is among the folders
            with contextlib.suppress(OSError):
                path, status = prefix + name, os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                if is_cache or path in tracked or copies.get(path) == ignored.stamp(status):
                    os.unlink(name, dir_fd=descriptor)
    for path in reversed(folders):
        with contextlib.suppress(OSError), spot(root, path) as it:
            os.rmdir(it.name, dir_fd=it.folder)

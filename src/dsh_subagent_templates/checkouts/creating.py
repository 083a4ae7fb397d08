"""Fills a new checkout with what the parent sees."""

import os
from collections.abc import Awaitable
from dataclasses import replace

from . import commit_points, commits, dependencies, ignored, own_repository
from .disk import in_thread
from .git import quoted
from .overlapping import both
from .record import Record
from .rewrite import exclusive
from .shadow import NOBODY, SETTINGS, exempt, furnish
from .workbench import Workbench


async def fill(bench: Workbench) -> Record:
    """Returns the record of the checkout, now that it is ready.

    The parent's uncommitted work becomes a commit in the checkout. So the child's `git diff` shows its own work alone,
    and its `git reset --hard` does not turn into a change that would wipe out the parent's.
    """
    if bench.head:
        await bench.origin.git.run("update-ref", bench.pin, bench.head)
    commit_points.reached("history-pinned")
    await make_shadow(bench)
    tree = await (_read_commit(bench) if bench.record.follows else read_parent(bench))
    record = await write_files(bench, tree, _first_commit(bench, tree))
    if bench.origin.git_dir:
        record = record.but(history=replace(record.history, secrets=await _secrets(bench)))
    return record


async def _first_commit(bench: Workbench, tree: str) -> str:
    if bench.head and tree == await bench.shadow.tree_of(bench.head):
        return bench.head
    await bench.hold(tree)
    return await bench.shadow.commit(tree, bench.head, own_repository.START_MESSAGE)


async def make_shadow(bench: Workbench) -> None:
    origin, shadow = bench.origin, bench.shadow
    await shadow.init(shadow.folder.parent, origin.object_format)
    settings = NOBODY | bench.record.history.settings | SETTINGS
    furnish(shadow.folder, origin.repository, settings, [origin.repository / "objects"])


async def read_parent(bench: Workbench) -> str:
    """The first snapshot of the parent's files. It also notes their inner repositories and attributes."""
    origin, shadow = bench.origin, bench.shadow
    committed = None if origin.git_dir else await shadow.tree_of(bench.head)
    async with exclusive(bench.layout.journals, origin.top):
        if origin.git_dir:
            await bench.parent.adopt_index(origin.git_dir)
        elif committed:
            await bench.parent.git.run("read-tree", committed)
        exempt(shadow.folder, bench.parent.nested)
        tree = await bench.parent.snapshot(committed)
    if origin.git_dir:
        history = replace(bench.record.history, nested=bench.parent.nested, attributes=await _attributes(bench))
        bench.record = bench.record.but(history=history)
    return tree


async def _read_commit(bench: Workbench) -> str:
    """The same for a checkout that starts from a commit. Of the user's files, only their attributes count."""
    await bench.parent.git.run("read-tree", await bench.shadow.tree_of(bench.head))
    history = replace(bench.record.history, attributes=await _attributes(bench, "--others", "--exclude-standard"))
    bench.record = bench.record.but(history=history)
    files = await commits.files_of(bench, bench.head)
    exempt(bench.shadow.folder, files.submodules)
    bench.record = bench.record.but(history=replace(history, nested=files.submodules))
    return files.tree


async def write_files(bench: Workbench, tree: str, committing: Awaitable[str]) -> Record:
    """Make the checkout's files and repository. `committing` gives its commit while the files are written."""

    async def write() -> list[str]:
        await bench.shadow.init(bench.layout.root, bench.origin.object_format)
        await bench.child.git.run("read-tree", "--reset", "-u", tree)
        return [file.name for file in bench.layout.root.iterdir()]

    code, (start, entries) = await both(write(), both(committing, ignored.of_parent(bench)))
    await ignored.copy_included(bench, entries)
    dependencies.note_survey(bench.layout, code, entries)
    await in_thread(own_repository.set_up, bench, start)
    (bench.layout.root / bench.origin.subfolder).mkdir(parents=True, exist_ok=True)
    return bench.record.but(phase="ready", start=start, base=tree)


async def _attributes(bench: Workbench, *options: str) -> dict[str, str]:
    paths = await bench.parent.git.fields("ls-files", "--cached", *options, "--", ":(glob)**/.gitattributes")
    files = {path: bench.origin.top / path for path in paths}
    return {
        path: os.fsdecode(file.read_bytes()) for path, file in files.items() if file.is_file() and not file.is_symlink()
    }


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

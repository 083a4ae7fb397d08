"""Fills a new checkout with what the parent sees."""

import contextlib
from pathlib import Path

from . import commit_points, own_repository
from .beneath import UNREACHABLE, spot
from .disk import in_thread
from .rewrite import exclusive
from .shadow import NOBODY, SETTINGS, furnish
from .workbench import Workbench

INCLUDE_FILE = ".worktreeinclude"
_START_MESSAGE = "The parent's files as it saw them, with its uncommitted work\n"


async def fill(bench: Workbench) -> tuple[str, str]:
    """Returns the commit that the child starts on, and its tree.

    The parent's uncommitted work becomes a commit in the checkout. So the child's `git diff` shows its own work alone,
    and its `git reset --hard` does not turn into a change that would wipe out the parent's.
    """
    origin, shadow, head = bench.origin, bench.shadow, bench.head
    if head:
        await origin.git.run("update-ref", bench.layout.pin, head)
    commit_points.reached("history-pinned")
    await shadow.init(shadow.folder.parent, origin.object_format)
    settings = NOBODY | bench.record.history.settings | SETTINGS
    furnish(shadow.folder, origin.repository, settings, [origin.repository / "objects"])

    committed = await shadow.tree_of(head)
    async with exclusive(bench.layout.journals, origin.top):
        if origin.git_dir:
            await bench.parent.adopt_index(origin.git_dir)
        else:
            await bench.parent.git.run("read-tree", committed)
        tree = await bench.parent.snapshot(None if origin.git_dir else committed)
    start = head if head and tree == committed else await shadow.commit(tree, head, _START_MESSAGE)
    if start != head:
        await shadow.hold(head, tree)

    await shadow.init(bench.layout.root, origin.object_format)
    await bench.child.git.run("read-tree", "--reset", "-u", tree)
    await _copy_included(bench)
    await in_thread(own_repository.set_up, bench, start)
    (bench.layout.root / origin.subfolder).mkdir(parents=True, exist_ok=True)
    return start, tree


async def _copy_included(bench: Workbench) -> None:
    """Ignored files that the child needs, such as `.env`. They stay ignored, so they are never merged back."""
    top = bench.origin.top
    if (top / INCLUDE_FILE).is_file():
        paths = await bench.parent.git.fields("ls-files", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
        await in_thread(_copy, top, paths, bench.layout.root, bench.layout.journals)


def _copy(top: Path, paths: list[str], root: Path, checkouts: Path) -> None:
    for path in paths:
        # Git does not list the files of a repository, such as a package that was installed from one.
        for file in (top / path).rglob("*") if path.endswith("/") else [top / path]:
            inner = file.relative_to(top)
            if (file.is_symlink() or file.is_file()) and ".git" not in inner.parts and checkouts not in file.parents:
                skipped = contextlib.suppress(*UNREACHABLE, FileExistsError)  # it changed since the snapshot
                with skipped, spot(root, str(inner), make_folders=True) as copy:
                    copy.fill(file)

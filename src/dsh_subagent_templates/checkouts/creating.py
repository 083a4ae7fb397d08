"""Fills a new checkout with what the parent sees."""

import contextlib
import os
import shutil
from pathlib import Path

from . import commit_points
from .beneath import UNREACHABLE, spot
from .disk import in_thread
from .rewrite import exclusive
from .shadow import NOBODY, SETTINGS, furnish
from .workbench import Workbench

INCLUDE_FILE = ".worktreeinclude"
_START_MESSAGE = "The parent's files as it saw them, with its uncommitted work\n"
_CHILD_SETTINGS = {
    # A sandbox reaches no key agent, and ends whatever Git leaves running.
    "commit.gpgSign": "false",
    "tag.gpgSign": "false",
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "core.splitIndex": "false",
}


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
    await in_thread(_make_repository, bench, start)
    (bench.layout.root / origin.subfolder).mkdir(parents=True, exist_ok=True)
    return start, tree


def _make_repository(bench: Workbench, start: str) -> None:
    """The child's own `.git`, which we never read again as a repository."""
    git_dir, history = bench.layout.root / ".git", bench.record.history
    borrowed = []
    for store in (bench.origin.repository / "objects", bench.shadow.objects):
        # DSH's sandbox has an empty /tmp of its own, so what is there cannot be borrowed.
        if store.is_relative_to("/tmp"):
            _copy_store(store, git_dir / "objects")
            borrowed += _lenders(store) if store != bench.shadow.objects else []
        else:
            borrowed.append(store)
    furnish(git_dir, bench.origin.repository, NOBODY | history.settings | _CHILD_SETTINGS, borrowed)
    with (git_dir / "info" / "attributes").open("a") as attributes:
        attributes.write("\n* -filter\n")
    refs = history.refs | ({history.branch: start} if history.branch else {})
    (git_dir / "packed-refs").write_bytes(os.fsencode("".join(f"{id_} {name}\n" for name, id_ in refs.items())))
    (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: {history.branch}\n" if history.branch else f"{start}\n"))
    shutil.copy2(bench.shadow.index("child"), git_dir / "index")


def _copy_store(store: Path, to: Path) -> None:
    for file in (*store.glob("pack/pack-*"), *store.glob("??/*")):
        copy = to / file.relative_to(store)
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            with contextlib.suppress(FileNotFoundError):  # a temporary file of a running Git
                shutil.copyfile(file, copy)


def _lenders(store: Path) -> list[Path]:
    file = store / "info" / "alternates"
    return [store / os.fsdecode(line) for line in file.read_bytes().splitlines()] if file.exists() else []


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

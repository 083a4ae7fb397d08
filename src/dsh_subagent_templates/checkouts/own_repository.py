"""The child's own `.git`. We write plain files into it and fetch from it, but never run Git in it."""

import contextlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .beneath import spot
from .disk import in_thread
from .git import Git, GitFailed, joined
from .origin import History
from .shadow import NOBODY, configured, exempt, furnish
from .workbench import Workbench

_SETTINGS = {
    # A sandbox reaches no key agent, and ends whatever Git leaves running.
    "commit.gpgSign": "false",
    "tag.gpgSign": "false",
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "core.splitIndex": "false",
}
_OBJECT_FILES = ("pack/pack-*", "??/*")
START_MESSAGE = "The parent's files as it saw them, with its uncommitted work\n"
MARK_MESSAGE = "The files as they stood at a merge with the parent's\n"


@dataclass(frozen=True)
class Refs:
    head: str | None
    """None on a branch that has no commit yet."""
    branch: str | None
    others: dict[str, str]
    """Its branches and its latest stash."""


def set_up(bench: Workbench, start: str) -> None:
    git_dir, history = bench.layout.root / ".git", bench.record.history
    source, shadow = bench.origin.repository / "objects", bench.shadow.objects
    borrowed = [store for store in (source, shadow) if not _copy_if_hidden(store, git_dir)]
    if source not in borrowed and (lenders := source / "info" / "alternates").exists():
        borrowed += [source / os.fsdecode(line) for line in lenders.read_bytes().splitlines()]
    furnish(git_dir, bench.origin.repository, NOBODY | history.settings | history.remotes | _SETTINGS, borrowed)
    with (git_dir / "info" / "attributes").open("a") as attributes:
        attributes.write("\n* -filter\n")
    exempt(git_dir, history.nested)
    for name, content in _ref_files(history, start).items():
        (git_dir / name).write_bytes(content)
    shutil.copy2(bench.shadow.index("child"), git_dir / "index")


def _first_refs(history: History, start: str) -> dict[str, str]:
    return history.refs | ({history.branch: start} if history.branch else {})


def _ref_files(history: History, start: str) -> dict[str, bytes]:
    packed = "".join(f"{id_} {name}\n" for name, id_ in _first_refs(history, start).items())
    head = f"ref: {history.branch}\n" if history.branch else f"{start}\n"
    return {"packed-refs": os.fsencode(packed), "HEAD": os.fsencode(head)}


def _as_set_up(bench: Workbench) -> Refs | None:
    """The refs of a child that has moved none, which most never do. Asking Git takes three processes."""
    git_dir, history, start = bench.layout.root / ".git", bench.record.history, bench.record.start
    with contextlib.suppress(OSError):
        folders = [git_dir / "refs" / name for name in ("heads", "tags")]
        if sorted((git_dir / "refs").iterdir()) != folders or any(any(it.iterdir()) for it in folders):
            return None
        for name, content in _ref_files(history, start).items():
            # Opening a pipe that the child has put there must not wait for a writer.
            with os.fdopen(
                os.open(git_dir / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0
            ) as file:
                if file.read(len(content) + 1) != content:
                    return None
        branches = {ref: id_ for ref, id_ in _first_refs(history, start).items() if ref.startswith("refs/heads/")}
        return Refs(start, history.branch, branches)
    return None


async def mark(bench: Workbench, head: str, tree: str) -> str:
    """A commit of `tree` for the child's history, which `catch_up` puts there."""
    is_there = await bench.shadow.tree_of(head) == tree
    return head if is_there else await bench.shadow.commit(tree, head, MARK_MESSAGE)


async def catch_up(bench: Workbench) -> None:
    """After a merge or a conflict, commit in the checkout what its changes now count from, as we did at the start.

    The parent's files would otherwise look like the child's own work, and a `git restore` of them would be merged.
    """
    record, shadow, git_dir = bench.record, bench.shadow, bench.layout.root / ".git"
    if not record.behind:
        return
    # A child that broke its repository cannot restore anything from it.
    with contextlib.suppress(GitFailed, OSError):
        refs = await list_refs(bench)
        if refs and refs.head and not record.anchor:  # stored by a release that had no marks
            await fetch(bench, refs.head)
            commit = await mark(bench, refs.head, record.base)
            record = record.but(marks=(commit,), anchor=commit).write(bench.layout.record)
        # A child that has moved on since keeps its history as it is.
        if refs and refs.head and refs.head in (record.anchor, await shadow.git.resolve(f"{record.anchor}^")):
            await shadow.git.run("read-tree", record.anchor)
            await in_thread(_copy_if_hidden, shadow.objects, git_dir)
            (ref := shadow.folder / "scratch.ref").write_text(f"{record.anchor}\n")
            _put(ref, git_dir, refs.branch or "HEAD")
            _put(shadow.index("scratch"), git_dir, "index")
    bench.record = record.but(behind=False).write(bench.layout.record)


async def show_new_files(bench: Workbench, files: str) -> None:
    """Mark the files that `HEAD` lacks as to be added, since `git diff` leaves out untracked ones."""
    if added := [it.path for it in await bench.shadow.differences(bench.record.anchor, files) if not it.old]:
        git = bench.shadow.on(bench.layout.root, "scratch").with_env(GIT_LITERAL_PATHSPECS="1")
        await git.run("read-tree", bench.record.anchor)
        await git.run("add", "-N", "--force", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=joined(added))
        await in_thread(_copy_if_hidden, bench.shadow.objects, bench.layout.root / ".git")
        _put(bench.shadow.index("scratch"), bench.layout.root / ".git", "index")


def has_objects(bench: Workbench) -> bool:
    """Whether the child has stored anything there, even if no ref leads to it."""
    objects, lenders = (
        bench.layout.root / ".git" / "objects",
        (bench.origin.repository / "objects", bench.shadow.objects),
    )
    names = (file.relative_to(objects) for pattern in _OBJECT_FILES for file in objects.glob(pattern))
    return any(not any((lender / name).exists() for lender in lenders) for name in names)


def _client(bench: Workbench) -> Git:
    """Serving a fetch is the one thing that Git makes safe in a repository that is not trusted."""
    return configured(bench.shadow.git, "fetch.fsckObjects=true").with_env(GIT_ALLOW_PROTOCOL="file")


async def list_refs(bench: Workbench) -> Refs | None:
    """None if the child has wrecked its repository."""
    git_dir = bench.layout.root / ".git"
    if git_dir.is_symlink() or not ((git_dir / "HEAD").is_file() and (git_dir / "config").is_file()):
        return None
    if unmoved := _as_set_up(bench):
        return unmoved
    try:
        listing = await _client(bench).text("ls-remote", "--symref", git_dir, "HEAD", "refs/heads/*", "refs/stash")
    except GitFailed:
        return None
    pairs = [line.split("\t") for line in listing.split("\n") if line]
    branches = (value.removeprefix("ref: ") for value, ref in pairs if ref == "HEAD" and value.startswith("ref: "))
    refs = {ref: value for value, ref in pairs if not value.startswith("ref: ")}
    head = refs.pop("HEAD", None)
    return Refs(head, next(branches, None), {ref: id_ for ref, id_ in refs.items() if not ref.endswith("/HEAD")})


async def fetch(bench: Workbench, *commits: str) -> None:
    options = ("--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules", "--no-write-fetch-head")
    await _client(bench).run("fetch", *options, bench.layout.root / ".git", *commits)


def _copy_if_hidden(store: Path, git_dir: Path) -> bool:
    """DSH's sandbox has an empty /tmp of its own, so objects that are there cannot be borrowed."""
    if not store.is_relative_to("/tmp"):
        return False
    for file in (file for pattern in _OBJECT_FILES for file in store.glob(pattern)):
        # It is there already, or was the temporary file of a running Git.
        skipped = contextlib.suppress(FileExistsError, FileNotFoundError)
        with skipped, spot(git_dir, f"objects/{file.relative_to(store)}", make_folders=True) as copy:
            copy.fill(file)
    return True


def _put(file: Path, git_dir: Path, path: str) -> None:
    with spot(git_dir, "subagent-draft") as draft, spot(git_dir, path, make_folders=True) as final:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft.name, dir_fd=draft.folder)
        draft.fill(file)
        draft.move(final)
